/* Reads a registry from C source, an ELF file or exported records, without running the input. */
#ifndef SDC_REGISTRY_READ_SOURCE_H
#define SDC_REGISTRY_READ_SOURCE_H

#include "common/file.h"
#include "registry/read/list.h"
#include "registry/registry.h"

/* Where to find a registry. */
struct sdc_source {
	const char *path;
	const char *symbol; /* which registry, where the file holds several; or NULL */
	const char *pins; /* the pins file, if it is not NAME.pins beside NAME.c; or NULL */
	const char *const *flags; /* -I and -D for the compiler */
	size_t flag_count;
};

/*
 * Returns the records, up to SIDECAR_END, for the caller to free. If the pins file does not exist
 * yet, source is compiled with an empty one.
 */
enum sidecar_status sdc_source_read(const struct sdc_source *source,
	struct sidecar_record **records, struct sdc_report *report);

/* Reads the registry that @source->symbol names, or else all of them. */
enum sidecar_status sdc_source_read_all(
	const struct sdc_source *source, struct sdc_registry_list *list, struct sdc_report *report);

/* A registry that owns its records. Initialize it to { 0 }, and unload it in every case. */
struct sdc_loaded_registry {
	struct sidecar_record *records;
	struct sdc_registry registry;
};

enum sidecar_status sdc_source_load(const struct sdc_source *source,
	struct sdc_loaded_registry *loaded, struct sdc_report *report);
void sdc_source_unload(struct sdc_loaded_registry *loaded);

/* Whether @path is compiled rather than read as a binary. */
bool sdc_is_source_path(const char *path);

/* Whether the open file starts like the output of `sidecar export`. */
bool sdc_is_records_file(int fd);

enum sidecar_status sdc_source_pins_path(
	const struct sdc_source *source, char path[SDC_PATH_MAX], struct sdc_report *report);

/* Builds the C file at @path, which may include sidecar's headers, into a shared library. */
enum sidecar_status sdc_source_build_library(
	const char *path, const char *library, struct sdc_report *report);

#endif
