/* Small macros and byte-order helpers that every layer uses. */
#ifndef SDC_COMMON_UTIL_H
#define SDC_COMMON_UTIL_H

#include "os/os.h"

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define DIV_ROUND_UP(n, d) (((n) + (d)-1) / (d))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* MinGW has a printf() of its own, and writes COFF rather than ELF. */
#ifdef __MINGW32__
#define SDC_PRINTF_STYLE __MINGW_PRINTF_FORMAT
#define SDC_DATA_BEGIN(symbols) ".section .rdata, \"dr\"\n.global " symbols "\n"
#define SDC_DATA_END ".text"
#else
#define SDC_PRINTF_STYLE printf
#define SDC_DATA_BEGIN(symbols) ".pushsection .rodata\n.global " symbols "\n.hidden " symbols "\n"
#define SDC_DATA_END ".popsection"
#endif

#define SDC_PRINTF(format_at, first_at) \
	__attribute__((format(SDC_PRINTF_STYLE, format_at, first_at)))

/* Defines the bytes from @symbol to @symbol_end as the contents of the file @path. */
#define SDC_EMBED(symbol, path) \
	__asm__(SDC_DATA_BEGIN(#symbol ", " #symbol "_end") #symbol \
		":\n.incbin \"" path "\"\n" #symbol "_end:\n" SDC_DATA_END); \
	extern const unsigned char(symbol)[], symbol##_end[]

/* Returns the index of the range that contains @place, given the ranges' ascending @starts. */
static inline size_t sdc_find_start(const size_t *starts, size_t count, size_t place)
{
	size_t low = 0, high = count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (starts[middle] <= place)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static inline uint64_t sdc_get_le(const unsigned char *bytes, size_t width)
{
	uint64_t value = 0;

	for (size_t i = 0; i < width; i++)
		value |= (uint64_t)bytes[i] << (8 * i);
	return value;
}

/* Returns the address after the number. */
static inline unsigned char *sdc_put_le(unsigned char *bytes, size_t width, uint64_t value)
{
	for (size_t i = 0; i < width; i++)
		bytes[i] = (unsigned char)(value >> (8 * i));
	return bytes + width;
}

#endif
