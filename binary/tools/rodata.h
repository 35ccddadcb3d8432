/* Searches the string constants of a binary, which are in .rodata, or on Windows in .rdata. */
#ifndef SDC_BINARY_TOOLS_RODATA_H
#define SDC_BINARY_TOOLS_RODATA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SDC_RODATA_MATCH_SIZE 128

/* Gets the text from a match to the end of its string, cut to fit. Returns false to stop. */
typedef bool sdc_rodata_visitor(void *context, const char text[SDC_RODATA_MATCH_SIZE]);

/*
 * Calls @visit wherever @prefix, which is shorter than SDC_RODATA_MATCH_SIZE, occurs. A file whose
 * sections are absent or damaged has no matches. Returns 0 or an errno value.
 */
int sdc_rodata_search(
	int fd, uint64_t size, const char *prefix, sdc_rodata_visitor *visit, void *context);

/*
 * Sets *found if a string ends in @text; a linker may store one string as the end of another. With
 * a @width of 2, it looks for ASCII text as UTF-16. A text that exceeds a match's size is not
 * found.
 */
int sdc_rodata_has_string(int fd, uint64_t size, const char *text, size_t width, bool *found);

#endif
