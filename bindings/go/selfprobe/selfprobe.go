// Package selfprobe lets the executable be its own probe, for Options.SelfProbe:
//
//	import _ "gpu-sidecar/selfprobe"
//
// The probe forks, which Go's runtime does not survive. So it takes over from a C constructor,
// before that runtime starts. The smoke test can use the host's C code, but not its Go code.
package selfprobe

/*
#cgo pkg-config: sidecar-static
#include <sidecar.h>

// glibc passes the program's arguments to constructors.
__attribute__((constructor)) static void serve(int argc, char **argv)
{
	sidecar_serve_probe(argc, argv);
}
*/
import "C"
