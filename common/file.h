/* Files and paths, on top of os/os.h. Functions that return int give 0 or an errno value. */
#ifndef SDC_COMMON_FILE_H
#define SDC_COMMON_FILE_H

#include "common/report.h"
#include "common/text.h"

/* Opens a regular file that the user named, or reports why it cannot. */
enum sidecar_status sdc_open_input(
	const char *path, int *fd, uint64_t *size, struct sdc_report *report);

/*
 * Allocates a buffer for large reads, to be released with free(). It starts at a cache line: on AMD
 * processors the kernel takes three times as long to copy to where malloc() puts a large block.
 */
#define SDC_BUFFER_ALIGNMENT 64
void *sdc_buffer(size_t size);

/* Appends the first @size bytes of an open file to @text. */
int sdc_text_append_file(struct sdc_text *text, int fd, uint64_t size);

/* Appends the bytes of a whole file to @text. A file larger than @limit is refused unread. */
enum sidecar_status sdc_read_file(
	const char *path, size_t limit, struct sdc_text *text, struct sdc_report *report);

/* Whether two paths lead to files with the same bytes. False if either cannot be read. */
bool sdc_files_are_equal(const char *first, const char *second);

/* An array of @count descriptors, each -1; NULL without memory. Freeing it closes them. */
int *sdc_descriptors_make(size_t count);
void sdc_descriptors_free(int *fds, size_t count);

/* Writes "directory/name" to @out. */
enum sidecar_status sdc_join_path(
	char out[SDC_PATH_MAX], const char *directory, const char *name, struct sdc_report *report);

/* Makes a folder and any missing folders above it. */
int sdc_make_folders(const char *folder);

const char *sdc_base_name(const char *path);

/* The folder part of @path, or "." if it has none. @path must fit in SDC_PATH_MAX. */
void sdc_parent_path(char out[SDC_PATH_MAX], const char *path);

/* Whether @path is @folder or lies below it. Both must be real paths. */
bool sdc_path_is_within(const char *path, const char *folder);

#endif
