/*
 * A policy is a JSON file that says which receipts a package needs: who must have signed them, for
 * which architectures and tests, and how recently.
 */
#ifndef SDC_VERIFY_QUALIFY_POLICY_H
#define SDC_VERIFY_QUALIFY_POLICY_H

#include "release/signature.h"
#include "verify/qualify/scope.h"

#define SDC_DAY 86400

/* How far two machines' clocks may be apart, in seconds. */
#define SDC_CLOCK_SLACK 300

/* Initialize it to { 0 }, and free it even after a failure. */
struct sdc_policy {
	const char *path;
	cJSON *root;
	struct sdc_signers signers;

	/* If NULL, those that the registry declares; or with @present, those with a receipt. */
	const cJSON *architectures;
	bool present;
	const cJSON *tests; /* if NULL, every test in the registry and the suite */
	const cJSON *expected_skips; /* lists of names, by architecture or "*"; may be NULL */
	unsigned max_age_days, max_carried_days;
	bool allow_dirty, allow_carried;
};

/* @signers is the allowed-signers file to use if the policy names none. It may be NULL. */
enum sidecar_status sdc_policy_read(const char *path, const char *signers,
	struct sdc_policy *policy, struct sdc_report *report);

void sdc_policy_free(struct sdc_policy *policy);

/*
 * Whether @test may be skipped on @architecture. If @length is not 0, the question is about the
 * @part of the test, a name of @length bytes.
 */
bool sdc_policy_expects_skip(const struct sdc_policy *policy, const char *architecture,
	const char *test, const char *part, size_t length);

/* A receipt that has met a policy. */
struct sdc_accepted_receipt {
	char path[SDC_PATH_MAX];
	struct sdc_signer signer;
	struct sdc_architecture architecture;
	struct sdc_origin origin;
	size_t tests, skipped, carried;
};

/* Initialize it to { 0 }, and free() @items even after a failure. */
struct sdc_accepted_receipts {
	struct sdc_accepted_receipt *items;
	size_t count;
};

/* Checks the receipts in @folder against the policy, and reports every shortcoming. */
enum sidecar_status sdc_policy_check(const struct sdc_policy *policy, const struct sdc_scope *scope,
	const char *folder, struct sdc_accepted_receipts *acceptance, struct sdc_report *report);

#endif
