/* Files that appear whole or not at all. */
#ifndef SDC_COMMON_TOOLS_OUTPUT_H
#define SDC_COMMON_TOOLS_OUTPUT_H

#include "common/file.h"

/* A file being written. Any file at @path is untouched until this one is committed. */
struct sdc_output {
	int fd; /* open for reading and writing */
	char path[SDC_PATH_MAX];
	char temporary[SDC_PATH_MAX]; /* "" while the file has no name */
};

#define SDC_OUTPUT_INIT \
	{ \
		.fd = -1 \
	}

/* Starts a file for @path, and creates its folder if necessary. */
enum sidecar_status sdc_output_open(
	struct sdc_output *output, const char *path, struct sdc_report *report);

/* Starts a file for @path that holds @text. */
enum sidecar_status sdc_output_text(struct sdc_output *output, const char *path,
	const struct sdc_text *text, struct sdc_report *report);

/* Flushes up to 8 files of one folder to disk, then puts all or none in place, under a lock. */
enum sidecar_status sdc_output_commit(
	struct sdc_output *outputs, size_t count, struct sdc_report *report);

/* Releases the file, and discards it unless it was committed. */
void sdc_output_close(struct sdc_output *output);

/* Replaces the file at @path with @text. */
enum sidecar_status sdc_replace_file(
	const char *path, const struct sdc_text *text, struct sdc_report *report);

/*
 * Gives the path that the links at the end of @path lead to, which need not exist. Replacing that
 * file keeps the links.
 */
enum sidecar_status sdc_follow_links(
	char target[SDC_PATH_MAX], const char *path, struct sdc_report *report);

/* Removes a file, if it exists, that belonged with outputs that have been replaced. */
enum sidecar_status sdc_remove_stale(const char *path, struct sdc_report *report);

#endif
