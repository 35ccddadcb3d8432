/* Checks a folder's files against a registry. The folder is an installed package or a stage. */
#ifndef SDC_RUNTIME_CHECK_DIRECTORY_H
#define SDC_RUNTIME_CHECK_DIRECTORY_H

#include "common/file.h"
#include "runtime/check/huge_pages.h"
#include "runtime/monitor.h"

struct sdc_directory {
	const struct sdc_registry *registry;
	int fd;
	unsigned threads;
	char path[SDC_PATH_MAX];
	char fix[640]; /* the advice for a missing or wrong file */
	struct sdc_monitor *monitor; /* counts and cancels the hashing; may be NULL */
};

/* With a NULL @fix, the advice is to unpack the release again. Always close @directory. */
enum sidecar_status sdc_directory_open(struct sdc_directory *directory,
	const struct sdc_registry *registry, const char *path, const char *fix, unsigned threads,
	struct sdc_report *report);

void sdc_directory_close(struct sdc_directory *directory);

/* Opens one of the files. Fails if it is missing or does not have its pinned size. */
enum sidecar_status sdc_directory_open_file(const struct sdc_directory *directory,
	const struct sdc_file *file, int *fd, struct sdc_report *report);

/* For a file with the wrong hash: if the cause can be found, reports it and returns true. */
bool sdc_directory_explain(const struct sdc_directory *directory, const struct sdc_file *file,
	struct sdc_report *report);

/*
 * Checks that every file exists and has its pinned size. If one does not, it also hashes the
 * others, so that all wrong files are reported together.
 */
enum sidecar_status sdc_directory_check_sizes(
	const struct sdc_directory *directory, struct sdc_report *report);

/* Hashes every file. */
enum sidecar_status sdc_directory_check_bytes(
	const struct sdc_directory *directory, struct sdc_report *report);

/* Returns an empty set of copies that fetches its files from @directory. Always free it. */
struct sdc_copies sdc_directory_copies(
	struct sdc_directory *directory, const struct sdc_registry *registry);

/* These open the installed files, without copying them, and store them in @copies. */
enum sidecar_status sdc_directory_open_libraries(const struct sdc_directory *directory,
	struct sdc_copies *copies, struct sdc_report *report);
enum sidecar_status sdc_directory_open_large_files(const struct sdc_directory *directory,
	struct sdc_copies *copies, struct sdc_report *report);

/*
 * Hashes every file, using the descriptor in @copies where there is one. Each library is copied
 * into
 * @copies as it is hashed, or compared with the shared copy that is there. With NULL @pages, the
 * descriptors of the libraries are the installed files, and nothing is copied.
 */
enum sidecar_status sdc_directory_hash_and_copy(const struct sdc_directory *directory,
	const struct sdc_copies *copies, struct sdc_huge_pages *pages, struct sdc_report *report);

/* Checks the bytes in @fd against the pin of @file, and writes them to @copy unless it is -1. */
enum sidecar_status sdc_directory_check_descriptor(const struct sdc_directory *directory,
	const struct sdc_file *file, int fd, int copy, struct sdc_report *report);

#endif
