/* Decodes the control flow of SASS, a cubin's machine code, from Maxwell to Blackwell. */
#ifndef SDC_BINARY_CUDA_SASS_H
#define SDC_BINARY_CUDA_SASS_H

#include "binary/cuda/flow.h"

/* A call whose target the loader fills in. */
struct sdc_sass_relocation {
	size_t position;
	struct sdc_instruction instruction;
};

/*
 * A cubin's code. The instructions of all sections are numbered consecutively, with one unused
 * position after each section.
 */
struct sdc_sass {
	unsigned capability;
	const unsigned char **sections;
	size_t *starts; /* the first position of each section, and then the number of positions */
	size_t section_count;
	struct sdc_sass_relocation *relocations; /* sorted by position */
	size_t relocation_count;

	/* The offset of __assertfail's address in constant bank 4, or UINT64_MAX. */
	uint64_t assert_slot;
};

/* The size of an instruction in bytes; 0 for an unknown instruction set. */
size_t sdc_sass_width(unsigned capability);

/* Whether the @size bytes at @code have a trap instruction anywhere. */
bool sdc_sass_has_trap(unsigned capability, const unsigned char *code, size_t size);

int sdc_sass_compare_relocations(const void *a, const void *b);

/* For sdc_flow.decode, with a struct sdc_sass as the context. */
struct sdc_instruction sdc_sass_decode(const void *context, size_t position);

#endif
