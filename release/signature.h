/* Signatures, made and checked by `ssh-keygen -Y`, so that agents and hardware keys work. */
#ifndef SDC_RELEASE_SIGNATURE_H
#define SDC_RELEASE_SIGNATURE_H

#include "common/tools/output.h"
#include "release/signers.h"

/* A signature is valid in one namespace only, so a signed receipt cannot pass as a release. */
#define SDC_RELEASE_NAMESPACE "sidecar"
#define SDC_RECEIPT_NAMESPACE "sidecar-receipt"

/* Who signed, for display: "ED25519 key SHA256:...", after the principal if there is one. */
struct sdc_signer {
	char text[400];
};

/*
 * A file to sign or check. The caller reads it once and keeps using @bytes, so the file cannot be
 * swapped between the check and the use.
 */
struct sdc_signed_file {
	const char *path;
	const char *space; /* the namespace: one of the two above */
	const struct sdc_text *bytes;
};

/* Writes "@path.sig" to @out. */
enum sidecar_status sdc_signature_path(
	char out[SDC_PATH_MAX], const char *path, struct sdc_report *report);

/* Signs the file with @key, and verifies the resulting @signature. It writes no .sig file. */
enum sidecar_status sdc_signature_make(const struct sdc_signed_file *file, const char *key,
	struct sdc_text *signature, struct sdc_signer *signer, struct sdc_report *report);

/*
 * Checks the .sig file beside @file. If @signers is NULL any key is accepted, which shows only that
 * the signature matches the bytes.
 */
enum sidecar_status sdc_signature_check(const struct sdc_signed_file *file,
	const struct sdc_signers *signers, struct sdc_signer *signer, struct sdc_report *report);

/*
 * Writes @file and, unless @key is NULL, its signature. They are committed together with the first
 * @count of @outputs, which must have room for two more. Without a key, an old .sig file is removed
 * if the contents of @file have changed.
 */
enum sidecar_status sdc_signed_commit(const struct sdc_signed_file *file, const char *key,
	struct sdc_output *outputs, size_t count, struct sdc_signer *signer,
	struct sdc_report *report);

#endif
