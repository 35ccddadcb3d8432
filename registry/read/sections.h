/* The sections that hold registries, in any of the binary formats. Only section.c uses this. */
#ifndef SDC_REGISTRY_READ_SECTIONS_H
#define SDC_REGISTRY_READ_SECTIONS_H

#include "registry/registry.h"

#define SDC_MAX_SECTION_SIZE (SDC_MAX_ROWS * sizeof(struct sidecar_record))

struct sdc_registry_section {
	bool has_labels; /* otherwise it has records */
	size_t number; /* as the file counts them */
	uint64_t address; /* 0 in an object, where addresses count from the start of each section */
	unsigned char *bytes;
	size_t size;
};

/* Where a pointer leads. */
struct sdc_pointee {
	size_t section; /* its number in an object; 0 in a linked file */
	uint64_t address;
};

struct sdc_registry_sections {
	struct sdc_registry_section *items;
	size_t count;
	uint64_t total; /* of their sizes */
};

/*
 * Appends @section, and reads its bytes from @offset in @fd. Returns 0; EFBIG if there is more
 * than any registry can need; or another errno value.
 */
int sdc_registry_sections_add(struct sdc_registry_sections *sections,
	struct sdc_registry_section section, int fd, uint64_t offset);

/* One binary format. Both functions return 0 or an errno value, which is EBADMSG for damage. */
struct sdc_section_format {
	/* ENOEXEC if the file is not a 64-bit one of this format; ENOENT if it has no sections. */
	int (*read)(int fd, uint64_t size, struct sdc_registry_sections *sections);

	/* Relocates the pointer at @offset in @labels. @target starts with the value stored there.
	 */
	int (*follow)(int fd, uint64_t size, const struct sdc_registry_section *labels,
		uint64_t offset, struct sdc_pointee *target);
};

extern const struct sdc_section_format sdc_elf_sections, sdc_pe_sections, sdc_coff_sections;

#endif
