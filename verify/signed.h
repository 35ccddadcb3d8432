/* Signed checksum lists: signing one, and trusting one in place of a registry. */
#ifndef SDC_VERIFY_SIGNED_H
#define SDC_VERIFY_SIGNED_H

#include "release/signature.h"

/*
 * Holds the files beside the checksum list @list to it. A file that is not there is a failure if
 * @complete, and else a warning. *count is how many it lists.
 */
enum sidecar_status sdc_list_check_files(const struct sdc_signed *list, bool complete,
	unsigned threads, size_t *count, struct sdc_report *report);

/* Finds the checksum list of the only release in @dist. */
enum sidecar_status sdc_list_find(
	char path[SDC_PATH_MAX], const char *dist, struct sdc_report *report);

/* Checks the signature of the list at @path. @signers may be NULL, as in sdc_signature_check(). */
enum sidecar_status sdc_list_check_signature(const char *path, const struct sdc_signers *signers,
	struct sdc_signer *signer, struct sdc_report *report);

/* `verify --release --no-registry`: the signature, and then every file. Nothing is unpacked. */
enum sidecar_status sdc_verify_by_signature(const char *path, const struct sdc_signers *signers,
	unsigned threads, struct sdc_signer *signer, size_t *count, struct sdc_report *report);

#endif
