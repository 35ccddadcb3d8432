/* One backend: where its manifest is, and what the checks have learnt of it so far. */
#ifndef SDC_VERIFY_CONTRACT_BACKEND_H
#define SDC_VERIFY_CONTRACT_BACKEND_H

#include "common/file.h"
#include "common/tools/json.h"
#include "verify/contract/build.h"

#define SDC_BACKEND_ENDING ".backend.json"
#define SDC_BACKEND_NAME_SIZE 256

#define sdc_violation(report, file, ...) \
	sdc_report_add(report, SDC_ERROR, SIDECAR_CONTRACT_VIOLATED, file, __VA_ARGS__)
#define sdc_caution(report, file, ...) \
	sdc_warn(report, SIDECAR_CONTRACT_VIOLATED, file, __VA_ARGS__)

/* A key that is absent or was refused is NULL, 0 or empty here, and nothing is held to it. */
struct sdc_backend {
	char name[SDC_BACKEND_NAME_SIZE]; /* the folder's or the file's */
	char folder[SDC_PATH_MAX], manifest[SDC_PATH_MAX];
	bool flat; /* its manifest is in the top folder */
	size_t errors;

	cJSON *json; /* owns the strings below */
	const char *status, *script, *output;
	const cJSON *sources;
	unsigned abi_version, min_capability;
	struct sdc_targets architectures; /* only their capabilities matter */

	char abi_macro[128]; /* as the sources define it */
	struct sdc_build build;
};

/* Start it as { 0 }, and free it in every case. */
struct sdc_backends {
	struct sdc_backend *items;
	size_t count;
};

/* Finds the manifests in @root and in its folders, in byte order. */
void sdc_backends_find(const char *root, struct sdc_backends *backends, struct sdc_report *report);

/* Once their manifests are read: refuses the kernels and manifests that belong to none of them. */
void sdc_backends_refuse_strays(
	const char *root, const struct sdc_backends *backends, struct sdc_report *report);

void sdc_backends_free(struct sdc_backends *backends);

/* Reads the manifest, and holds each key to its type and to the files that it names. */
void sdc_backend_read(struct sdc_backend *backend, struct sdc_report *report);

/* Holds abi_version to the macro in the sources. */
void sdc_backend_check_abi(struct sdc_backend *backend, struct sdc_report *report);

/* Whether @path is relative and stays below the folder that it starts in. */
bool sdc_is_inner_path(const char *path);

#endif
