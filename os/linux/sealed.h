/* Memory files that nobody can change once they are sealed. Functions give 0 or an errno value. */
#ifndef SDC_OS_LINUX_SEALED_H
#define SDC_OS_LINUX_SEALED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Makes a file of @size bytes, to be filled with sdc_write_at(). Never fill it through a mapping:
 * if another thread forks meanwhile, it cannot be sealed. Only a @program can be executed; any of
 * them can be loaded as a library.
 */
int sdc_sealed_create(const char *name, uint64_t size, bool program, int *fd);

/* Allocates its pages now. Where this fails, writing allocates them. */
bool sdc_sealed_reserve(int fd, uint64_t size);

int sdc_sealed_finish(int fd);

/* Creates, fills and seals in one step. */
int sdc_sealed_make(const char *name, const void *bytes, size_t size, bool program, int *fd);

bool sdc_is_sealed(int fd);

/* Maps the bytes, with a NUL after them. Unmap @size + 1 bytes. */
int sdc_sealed_map(int fd, uint64_t size, const void **bytes);

#endif
