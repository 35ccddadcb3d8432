/* A folder that should hold a package's files: an installed package, or the stage. */
#ifndef SDC_RUNTIME_DIRECTORY_H
#define SDC_RUNTIME_DIRECTORY_H

#include "common/file.h"
#include "runtime/sealed_copies.h"

struct sdc_directory {
	const struct sdc_registry *registry;
	int fd;
	unsigned threads;
	char path[SDC_PATH_MAX];
	char fix[640]; /* what to do about a file that is wrong */
};

/* A NULL @fix is the advice for an installed package. Close @directory in every case. */
enum sidecar_status sdc_directory_open(struct sdc_directory *directory,
	const struct sdc_registry *registry, const char *path, const char *fix, unsigned threads,
	struct sdc_report *report);

void sdc_directory_close(struct sdc_directory *directory);

/* Opens a file, if it is there at its pinned size. */
enum sidecar_status sdc_directory_open_file(const struct sdc_directory *directory,
	const struct sdc_file *file, int *fd, struct sdc_report *report);

/* For a file whose hash is wrong: refuses it and returns true, if the cause can be told. */
bool sdc_directory_explain(const struct sdc_directory *directory, const struct sdc_file *file,
	struct sdc_report *report);

/* Sees that every file is there at its size. If not, it reports every file that differs at all. */
enum sidecar_status sdc_directory_check_sizes(
	const struct sdc_directory *directory, struct sdc_report *report);

/* Hashes every file. */
enum sidecar_status sdc_directory_check_bytes(
	const struct sdc_directory *directory, struct sdc_report *report);

/* Contents whose source is @directory, with nothing open yet. Free them in every case. */
struct sdc_contents sdc_directory_contents(
	struct sdc_directory *directory, const struct sdc_registry *registry);

/* Each of these opens files as they are, for @contents. */
enum sidecar_status sdc_directory_open_libraries(const struct sdc_directory *directory,
	struct sdc_contents *contents, struct sdc_report *report);
enum sidecar_status sdc_directory_open_large_files(const struct sdc_directory *directory,
	struct sdc_contents *contents, struct sdc_report *report);

/*
 * Hashes every file, through its descriptor if @contents has opened it. Unless they are @in_place,
 * the libraries are copied into @contents as they are hashed.
 */
enum sidecar_status sdc_directory_check_contents(const struct sdc_directory *directory,
	const struct sdc_contents *contents, bool in_place, struct sdc_report *report);

/* Hashes what @fd has as the file @file, and copies it into @copy unless that is -1. */
enum sidecar_status sdc_directory_check_descriptor(const struct sdc_directory *directory,
	const struct sdc_file *file, int fd, int copy, struct sdc_report *report);

#endif
