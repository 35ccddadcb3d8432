/* Reads the keys that may sign and the keys that are revoked, for ssh-keygen to apply. */
#ifndef SDC_RELEASE_SIGNERS_H
#define SDC_RELEASE_SIGNERS_H

#include "common/file.h"

/* What `ssh-keygen -Y verify -r` takes: a key revocation list (KRL), or a key on each line. */
struct sdc_revocations {
	char path[SDC_PATH_MAX];
	struct sdc_text bytes;
	bool is_krl;
};

/* Initialize it to { 0 }, and free it in every case. */
struct sdc_signers {
	char path[SDC_PATH_MAX];
	struct sdc_text lines; /* "PRINCIPALS [OPTIONS] TYPE KEY", each with its newline */
	struct sdc_revocations *revoked;
	size_t revoked_count;
};

/*
 * Reads an allowed_signers file, plain public keys, or a mixture. A line may have options but no
 * principal, or start with @revoked. ssh-keygen itself would take either for a principal, and trust
 * the key.
 */
enum sidecar_status sdc_signers_read(
	const char *path, struct sdc_signers *signers, struct sdc_report *report);

/* Adds a revocation list: a KRL, or lines like those above. A NULL @path adds nothing. */
enum sidecar_status sdc_signers_revoke(
	const char *path, struct sdc_signers *signers, struct sdc_report *report);

/* Adds copies of the revocation lists of @from. */
enum sidecar_status sdc_signers_revoke_as(
	const struct sdc_signers *from, struct sdc_signers *signers, struct sdc_report *report);

/* The length of the field at @text. A field ends at a blank that is not inside double quotes. */
size_t sdc_signers_field_length(const char *text);

void sdc_signers_free(struct sdc_signers *signers);

#endif
