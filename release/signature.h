/* Signatures, made and checked by `ssh-keygen -Y`, so that agents and hardware keys work. */
#ifndef SDC_RELEASE_SIGNATURE_H
#define SDC_RELEASE_SIGNATURE_H

#include "common/tools/output.h"

/* A signature made for the one never counts for the other. */
#define SDC_RELEASE_NAMESPACE "sidecar"
#define SDC_RECEIPT_NAMESPACE "sidecar-receipt"

/* Who may sign. Start it as { 0 }, and free it in every case. */
struct sdc_signers {
	char path[SDC_PATH_MAX];
	struct sdc_text lines; /* in the allowed_signers form, each with its newline */
};

/* Reads an allowed_signers file, plain public keys, or a mixture. */
enum sidecar_status sdc_signers_read(
	const char *path, struct sdc_signers *signers, struct sdc_report *report);
void sdc_signers_free(struct sdc_signers *signers);

/* Who has signed: "ED25519 key SHA256:...", after the principal if the signers name one. */
struct sdc_signer {
	char text[400];
};

/* A file as it was read, once, so that the bytes that are signed or checked are the bytes used. */
struct sdc_signed {
	const char *path;
	const char *space; /* the namespace */
	const struct sdc_text *bytes;
};

enum sidecar_status sdc_signature_path(
	char out[SDC_PATH_MAX], const char *path, struct sdc_report *report);

/* Gives a @signature that has been seen to verify. It writes nothing beside the file. */
enum sidecar_status sdc_signature_make(const struct sdc_signed *file, const char *key,
	struct sdc_text *signature, struct sdc_signer *signer, struct sdc_report *report);

/* Checks the .sig beside the file. With NULL @signers any key will do, so nothing is trusted. */
enum sidecar_status sdc_signature_check(const struct sdc_signed *file,
	const struct sdc_signers *signers, struct sdc_signer *signer, struct sdc_report *report);

/*
 * Puts the file in place after the @count @outputs, which has room for two more, and signs it with
 * @key. With NULL for that, a .sig of the other bytes that stood there is removed.
 */
enum sidecar_status sdc_signed_commit(const struct sdc_signed *file, const char *key,
	struct sdc_output *outputs, size_t count, struct sdc_signer *signer,
	struct sdc_report *report);

#endif
