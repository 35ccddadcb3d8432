/* A policy: what a package's receipts must show. */
#ifndef SDC_VERIFY_QUALIFY_POLICY_H
#define SDC_VERIFY_QUALIFY_POLICY_H

#include "release/signature.h"
#include "verify/qualify/scope.h"

#define SDC_DAY 86400

/* How far two machines' clocks may be apart, in seconds. */
#define SDC_CLOCK_SLACK 300

/* Start it as { 0 }, and free it in every case. */
struct sdc_policy {
	const char *path;
	cJSON *root;
	struct sdc_signers signers;

	const cJSON *architectures; /* NULL: those declared, or those with a receipt if @present */
	bool present;
	const cJSON *tests; /* NULL: all that the registry and the suite have */
	const cJSON *expected_skips; /* lists of names, by architecture or "*"; may be NULL */
	unsigned max_age_days, max_carried_days;
	bool allow_dirty, allow_carried;
};

/* @signers is the file to use where the policy names none, or NULL. */
enum sidecar_status sdc_policy_read(const char *path, const char *signers,
	struct sdc_policy *policy, struct sdc_report *report);

void sdc_policy_free(struct sdc_policy *policy);

/* Whether the test, or its @part of @length bytes if that is not 0, may be skipped there. */
bool sdc_policy_expects_skip(const struct sdc_policy *policy, const char *architecture,
	const char *test, const char *part, size_t length);

/* Reads a receipt whose signature verifies. Free @receipt in every case. */
enum sidecar_status sdc_receipt_trust(const char *path, const struct sdc_signers *signers,
	struct sdc_receipt *receipt, struct sdc_signer *signer, struct sdc_report *report);

/* A receipt that has met a policy. */
struct sdc_accepted {
	char path[SDC_PATH_MAX];
	struct sdc_signer signer;
	struct sdc_architecture architecture;
	struct sdc_origin origin;
	size_t tests, skipped, carried;
};

/* Start it as { 0 }, and free its items in every case. */
struct sdc_acceptance {
	struct sdc_accepted *items;
	size_t count;
};

/* Holds the receipts in @folder to the policy, and tells of all that falls short. */
enum sidecar_status sdc_policy_judge(const struct sdc_policy *policy, const struct sdc_scope *scope,
	const char *folder, struct sdc_acceptance *acceptance, struct sdc_report *report);

#endif
