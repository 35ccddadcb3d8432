/*
 * What the dynamic loader will see in a 64-bit little-endian ELF library.
 *
 * It is read from the program headers, as the loader reads it, because section headers may be
 * absent or say something else; and without libelf, because libsidecar needs it.
 */
#ifndef SDC_BINARY_DYNAMIC_H
#define SDC_BINARY_DYNAMIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct sdc_dynamic {
	unsigned machine; /* EM_* */
	char *soname; /* or NULL */
	char **needs; /* each name that makes the loader open another file, filters included */
	size_t need_count;
	char *runpath, *rpath; /* or NULL */
	bool symbolic; /* it binds to its own symbols, whatever else is loaded */
	bool versioned; /* it asks for versions of other libraries' symbols */
};

/*
 * Returns 0; ENOEXEC for a file that is no such shared library, an executable for instance; EBADMSG
 * for one that is cut short or damaged; or another errno value. Free @dynamic in every case.
 */
int sdc_dynamic_read(int fd, uint64_t size, struct sdc_dynamic *dynamic);

/* The same, but it takes a dynamically linked program as well. */
int sdc_dynamic_read_any(int fd, uint64_t size, struct sdc_dynamic *dynamic);

/* The same for the file at @path. On failure @dynamic is empty. */
int sdc_dynamic_read_path(const char *path, struct sdc_dynamic *dynamic);

/* The first 8 bytes of a library's or program's GNU build ID, or 0. Returns 0 or an errno value. */
int sdc_dynamic_build_id(int fd, uint64_t size, uint64_t *id);

void sdc_dynamic_free(struct sdc_dynamic *dynamic);

#endif
