/* The --policy option, for the verbs that check a release's test receipts. */
#ifndef SDC_CLI_POLICY_H
#define SDC_CLI_POLICY_H

#include "cli/command.h"
#include "verify/qualify/policy.h"

#define SDC_POLICY_INPUTS (SDC_TAKES(SDC_OPT_SUITE) | SDC_TAKES(SDC_OPT_RECEIPTS))
#define SDC_POLICY_OPTIONS \
	(SDC_TAKES(SDC_OPT_POLICY) | SDC_TAKES(SDC_OPT_SIGNERS) | SDC_TAKES(SDC_OPT_REVOKED) | \
		SDC_POLICY_INPUTS)

/* These read --signers and --policy. A key that either or --revoked revokes is revoked in both. */
enum sidecar_status sdc_command_read_signers(
	const struct sdc_command *command, struct sdc_signers *signers, struct sdc_report *report);
enum sidecar_status sdc_command_read_policy(
	const struct sdc_command *command, struct sdc_policy *policy, struct sdc_report *report);

/* Checks the receipts against --policy, if given. Free the items of @acceptance in every case. */
enum sidecar_status sdc_command_check_policy(struct sdc_command *command,
	const struct sdc_registry *registry, struct sdc_accepted_receipts *acceptance,
	struct sdc_report *report);

void sdc_command_show_receipts(
	struct sdc_command *command, const struct sdc_accepted_receipts *acceptance);

#endif
