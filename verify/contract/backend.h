/* A backend and its manifest: finding it, reading it and checking it against the sources. */
#ifndef SDC_VERIFY_CONTRACT_BACKEND_H
#define SDC_VERIFY_CONTRACT_BACKEND_H

#include "common/file.h"
#include "common/tools/json.h"
#include "verify/contract/build.h"

#define SDC_BACKEND_ENDING ".backend.json"
#define SDC_BACKEND_NAME_SIZE 256

/* These add an error and a warning with the status SIDECAR_CONTRACT_VIOLATED. */
#define sdc_contract_error(report, file, ...) \
	sdc_report_add(report, SDC_ERROR, SIDECAR_CONTRACT_VIOLATED, file, __VA_ARGS__)
#define sdc_contract_warning(report, file, ...) \
	sdc_warn(report, SIDECAR_CONTRACT_VIOLATED, file, __VA_ARGS__)

/*
 * If a key of the manifest is missing or invalid, its field is NULL, 0 or empty, and the checks
 * that depend on it are skipped.
 */
struct sdc_backend {
	char name[SDC_BACKEND_NAME_SIZE]; /* NAME in NAME.backend.json */
	char folder[SDC_PATH_MAX], manifest[SDC_PATH_MAX];
	bool flat; /* the manifest is ROOT/NAME.backend.json, not in ROOT/NAME/ */
	size_t errors; /* how many were reported for this backend */

	cJSON *json; /* owns the strings below */
	const char *status, *script, *output;
	const cJSON *sources;
	unsigned abi_version, min_capability;
	struct sdc_targets architectures; /* only their capabilities matter */

	char abi_macro[128]; /* the name of the macro in the sources, or "" */
	struct sdc_build build; /* what the build script was found to do */
};

/* Initialize it to { 0 }, and free it even after a failure. */
struct sdc_backends {
	struct sdc_backend *items;
	size_t count;
};

/* Finds each NAME.backend.json and NAME/NAME.backend.json in @root, sorted by file name. */
void sdc_backends_find(const char *root, struct sdc_backends *backends, struct sdc_report *report);

/*
 * Reports misnamed or misplaced manifests below @root, and .cu and .cuh files that no manifest
 * covers. Call it after sdc_backend_read().
 */
void sdc_backends_check_stray_files(
	const char *root, const struct sdc_backends *backends, struct sdc_report *report);

void sdc_backends_free(struct sdc_backends *backends);

/* Reads the manifest, and checks the type of each key and that the files it names exist. */
void sdc_backend_read(struct sdc_backend *backend, struct sdc_report *report);

/* Checks the manifest's abi_version against the macro in the sources. */
void sdc_backend_check_abi(struct sdc_backend *backend, struct sdc_report *report);

/* Whether @path is relative and stays below the folder that it starts in. */
bool sdc_is_inner_path(const char *path);

#endif
