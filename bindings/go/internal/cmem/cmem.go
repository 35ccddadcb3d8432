// Package cmem holds the arguments of a C call in C's memory, since C may not keep or follow
// pointers to Go's.
package cmem

// #include <stdlib.h>
import "C"

import (
	"math"
	"strings"
	"time"
	"unsafe"
)

// An Arena owns C memory until Free. Its zero value is ready to use.
type Arena struct {
	blocks []unsafe.Pointer

	// SawNUL tells that C would see only the start of one of the strings.
	SawNUL bool
}

// Make returns count zero values, and one more that ends a list.
func Make[T any](arena *Arena, count int) []T {
	var zero T
	block := C.CBytes(make([]byte, (count+1)*int(unsafe.Sizeof(zero))))
	arena.blocks = append(arena.blocks, block)
	return unsafe.Slice((*T)(block), count+1)[:count]
}

// String returns a copy of text with a final NUL.
func (arena *Arena) String(text string) unsafe.Pointer {
	arena.SawNUL = arena.SawNUL || strings.ContainsRune(text, 0)
	block := unsafe.Pointer(C.CString(text))
	arena.blocks = append(arena.blocks, block)
	return block
}

// Optional is like String, but gives nil for "".
func (arena *Arena) Optional(text string) unsafe.Pointer {
	if text == "" {
		return nil
	}
	return arena.String(text)
}

// List returns an array of strings that ends with NULL, or nil if there are none.
func (arena *Arena) List(texts []string) unsafe.Pointer {
	if len(texts) == 0 {
		return nil
	}
	list := Make[unsafe.Pointer](arena, len(texts))
	for i, text := range texts {
		list[i] = arena.String(text)
	}
	return unsafe.Pointer(&list[0])
}

// Free releases all of the memory.
func (arena *Arena) Free() {
	for _, block := range arena.blocks {
		C.free(block)
	}
	arena.blocks = nil
}

// Milliseconds converts a timeout. Only zero gives 0, which means the default.
func Milliseconds(timeout time.Duration) uint32 {
	switch count := timeout.Milliseconds(); {
	case timeout == 0:
		return 0
	case count < 1:
		return 1
	case count > math.MaxUint32:
		return math.MaxUint32
	default:
		return uint32(count)
	}
}
