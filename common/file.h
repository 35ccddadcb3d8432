/* Reading and writing files. Functions that return int give 0 or an errno value. */
#ifndef SDC_COMMON_FILE_H
#define SDC_COMMON_FILE_H

#include <limits.h>
#include <sys/stat.h>

#include "common/report.h"
#include "common/text.h"

/*
 * Opens a regular file for reading, without waiting on a FIFO or touching a device. Anything that
 * is not a regular file gives EISDIR.
 */
int sdc_open_regular(int directory, const char *path, int *fd, struct stat *status);

/* Opens a file that the user named, and reports why not. */
enum sidecar_status sdc_open_input(
	const char *path, int *fd, uint64_t *size, struct sdc_report *report);

/*
 * Memory to read much of a file into, for free(). It starts at a cache line: on AMD processors the
 * kernel takes three times as long to copy to where malloc() puts a large block.
 */
#define SDC_BUFFER_ALIGNMENT 64
void *sdc_buffer(size_t size);

/* Reads exactly @size bytes; ENODATA if the file ends first. */
int sdc_read_at(int fd, void *buffer, size_t size, uint64_t offset);
int sdc_write_at(int fd, const void *buffer, size_t size, uint64_t offset);

/* Appends a whole file of at most @limit bytes to @text. */
enum sidecar_status sdc_read_file(
	const char *path, size_t limit, struct sdc_text *text, struct sdc_report *report);

/* Whether @path leads to the very file that is open as @fd. */
bool sdc_is_file_at(int fd, const char *path);

/* Copies the whole file @from to a new one, of which nothing is left on failure. */
int sdc_copy_to_new(int from, int directory, const char *name, mode_t mode);

/* Whether both paths lead to one file. */
bool sdc_is_same_file(const char *first, const char *second);

/* Whether @path is @folder or lies below it. Both are as realpath() gives them. */
bool sdc_path_is_within(const char *path, const char *folder);

/* Whether writing a file of @size bytes stays within `ulimit -f`, past which SIGXFSZ is raised. */
bool sdc_size_is_allowed(uint64_t size);

/* Another descriptor for @fd's file, above the low numbers. */
int sdc_duplicate(int fd, int *copy);

/* An array of @count descriptors, each -1; NULL without memory. Freeing closes them. */
int *sdc_descriptors_make(size_t count);
void sdc_descriptors_free(int *fds, size_t count);

/* Closes *fd unless it is -1, and leaves it -1. */
void sdc_close(int *fd);

/*
 * Moves a descriptor above the low numbers. A host that runs with its standard descriptors closed
 * would otherwise print into ours. On failure it is closed.
 */
int sdc_move_high(int *fd);

/* Writes "directory/name" to @out. */
enum sidecar_status sdc_join_path(
	char out[PATH_MAX], const char *directory, const char *name, struct sdc_report *report);

/* Makes a folder, and those above it, where they do not exist. */
int sdc_make_folders(const char *folder);

const char *sdc_base_name(const char *path);

/* The folder of @path, which is shorter than PATH_MAX; "." where it names none. */
void sdc_parent_path(char out[PATH_MAX], const char *path);

#endif
