/* C++ symbols as people write them. */
#ifndef SDC_BINARY_TOOLS_DEMANGLE_H
#define SDC_BINARY_TOOLS_DEMANGLE_H

struct sdc_demangled {
	char text[256];
};

/* Gives @symbol itself if it is not a mangled C++ name. A long result is cut, and ends in "...". */
struct sdc_demangled sdc_demangle(const char *symbol);

#endif
