/* Checks a release by its checksum list and that list's signature, without a registry. */
#ifndef SDC_VERIFY_SIGNED_H
#define SDC_VERIFY_SIGNED_H

#include "release/signature.h"

/*
 * Checks the files in the folder of @list against it. A missing file is an error if @complete is
 * set, and otherwise a warning. *count gets the number of entries in the list.
 */
enum sidecar_status sdc_signed_list_check_files(const struct sdc_signed_file *list, bool complete,
	unsigned threads, size_t *count, struct sdc_report *report);

/* Finds the checksum list of the only release in @dist. */
enum sidecar_status sdc_signed_list_find(
	char path[SDC_PATH_MAX], const char *dist, struct sdc_report *report);

/* Checks the signature of the list at @path. @signers may be NULL, as in sdc_signature_check(). */
enum sidecar_status sdc_signed_list_check_signature(const char *path,
	const struct sdc_signers *signers, struct sdc_signer *signer, struct sdc_report *report);

/*
 * `verify --release --no-registry`: checks the signature, then the hash of every listed file.
 * Nothing is unpacked.
 */
enum sidecar_status sdc_verify_by_signature(const char *path, const struct sdc_signers *signers,
	unsigned threads, struct sdc_signer *signer, size_t *count, struct sdc_report *report);

#endif
