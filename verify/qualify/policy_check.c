/* Holds receipts to the registry, to the sources as they are now, and to a policy. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "binary/targets.h"
#include "common/tools/json_fields.h"
#include "verify/qualify/policy.h"

#define AGAIN "run `sidecar qualify` again"

struct hearing {
	const struct sdc_policy *policy;
	const struct sdc_scope *scope;
	struct sdc_report *report;
	const char *path;
	int64_t now;
	struct sdc_receipt receipt;
	enum sidecar_status status;
};

#define refuse(hearing, ...) \
	((hearing)->status = sdc_fail( \
		 (hearing)->report, SIDECAR_UNQUALIFIED, (hearing)->path, __VA_ARGS__))

enum sidecar_status sdc_receipt_trust(const char *path, const struct sdc_signers *signers,
	struct sdc_receipt *receipt, struct sdc_signer *signer, struct sdc_report *report)
{
	struct sdc_text text = { 0 };
	const struct sdc_signed file = { path, SDC_RECEIPT_NAMESPACE, &text };
	enum sidecar_status status = sdc_read_file(path, SDC_RECEIPT_LIMIT, &text, report);

	if (status == SIDECAR_OK)
		status = sdc_signature_check(&file, signers, signer, report);
	if (status == SIDECAR_OK)
		status = sdc_receipt_parse(text.data, text.length, path, receipt, report);
	sdc_text_free(&text);
	return status;
}

/* Tells why the package digest differs, as nearly as the receipt shows it. */
static void explain_package(struct hearing *hearing)
{
	const struct sdc_receipt *receipt = &hearing->receipt;
	const struct sdc_scope *scope = hearing->scope;

	for (size_t i = 0; i < receipt->files.count; i++) {
		const struct sdc_named_digest *tested = &receipt->files.items[i];
		const struct sdc_file *file = sdc_registry_file(scope->registry, tested->name);

		if (!file)
			refuse(hearing, "the tests ran with %s, which is no longer pinned; " AGAIN,
				tested->name);
		else if (!sdc_digest_equal(&tested->digest, &file->hashes.sha256))
			refuse(hearing,
				"%s was rebuilt or changed: the tests ran on SHA-256 %s, and the "
				"registry pins %s; " AGAIN,
				file->name, sdc_hex(&tested->digest).text,
				sdc_hex(&file->hashes.sha256).text);
	}
	if (hearing->status == SIDECAR_OK && receipt->files.count != scope->files.count)
		refuse(hearing, "the tests ran on %zu files, and the registry pins %zu; " AGAIN,
			receipt->files.count, scope->files.count);
	for (const struct sdc_shard *shard = scope->shards; shard < scope->shards + scope->count;
		shard++) {
		const struct sdc_result *result = sdc_receipt_result(receipt, shard->name);

		if (shard->row && !result && hearing->status == SIDECAR_OK)
			refuse(hearing,
				"the registry has changed, and the test %s is missing; " AGAIN,
				shard->name);
		if (!shard->row || !result)
			continue;
		if (result->tolerance != shard->row->real)
			refuse(hearing,
				"the test %s ran with the tolerance %g, and the registry says "
				"%g; " AGAIN,
				shard->name, result->tolerance, shard->row->real);
		if (result->cases != shard->cases)
			refuse(hearing,
				"the test %s ran %u cases, and the registry says %u; " AGAIN,
				shard->name, result->cases, shard->cases);
	}
	if (hearing->status == SIDECAR_OK)
		refuse(hearing,
			"is for the package digest %s, but a row of the registry has changed and "
			"it is now %s; " AGAIN,
			sdc_hex(&receipt->package).text, sdc_hex(&scope->package).text);
}

static void judge_sources(struct hearing *hearing)
{
	const struct sdc_named_digests *tested = &hearing->receipt.sources;
	const struct sdc_named_digests *now = &hearing->scope->sources;
	const char *suite = hearing->scope->suite.path;

	for (size_t i = 0; i < now->count; i++) {
		const char *name = now->items[i].name;
		const struct sdc_digest *then = sdc_digest_named(tested, name);

		if (!then)
			refuse(hearing, "has no fingerprint of %s, which %s lists; " AGAIN, name,
				suite);
		else if (!sdc_digest_equal(then, &now->items[i].digest))
			refuse(hearing,
				"the sources in %s have changed since the tests ran; " AGAIN "%s",
				name,
				(hearing->receipt.origin.tree == SDC_TREE_UNKNOWN) ==
						(hearing->scope->tree.state == SDC_TREE_UNKNOWN)
					? ""
					: " (or, as one side has no git checkout: put what git "
					  "ignores there in \"ignore\", and list no submodule)");
	}
	for (size_t i = 0; i < tested->count; i++) {
		if (!sdc_digest_named(now, tested->items[i].name))
			refuse(hearing,
				"is bound to the sources in %s, which %s does not list; name the "
				"right suite with --suite, or " AGAIN,
				tested->items[i].name, suite);
	}
}

static bool is_required(const struct hearing *hearing, const char *name)
{
	const struct sdc_shard *shard = sdc_scope_shard(hearing->scope, name);

	if (!hearing->policy->tests || (shard && sdc_shard_is_smoke(shard)))
		return shard;
	return sdc_texts_have(hearing->policy->tests, name);
}

static void judge_list(struct hearing *hearing)
{
	const struct sdc_scope *scope = hearing->scope;
	const cJSON *item;

	for (size_t i = 0; i < scope->count; i++) {
		const char *name = scope->shards[i].name;

		if (is_required(hearing, name) && !sdc_receipt_result(&hearing->receipt, name))
			refuse(hearing, "the test %s is missing; " AGAIN ", without --only", name);
	}
	cJSON_ArrayForEach (item, hearing->policy->tests) {
		if (!sdc_scope_shard(scope, item->valuestring))
			refuse(hearing,
				"the test %s is missing: %s requires it, but neither the registry "
				"nor %s has it; restore it, or change the policy",
				item->valuestring, hearing->policy->path, scope->suite.path);
	}
}

static void judge_skip(struct hearing *hearing, const char *test, const char *part, size_t length)
{
	if (!sdc_policy_expects_skip(
		    hearing->policy, hearing->receipt.architecture.text, test, part, length))
		refuse(hearing,
			"%s%s%.*s was skipped, which %s does not expect; make it run, or add it "
			"to \"expected_skips\"",
			test, length ? "/" : "", (int)MIN(length, 400), part,
			hearing->policy->path);
}

static void judge_outcome(struct hearing *hearing, const struct sdc_result *result)
{
	if (result->outcome == SDC_FAILED)
		refuse(hearing, "the test %s failed (%s); correct that, and " AGAIN, result->name,
			result->cause);
	else if (result->worst_error > result->tolerance * (1 + 1e-9))
		refuse(hearing, "the test %s failed: its worst error is %g, over %g; " AGAIN,
			result->name, result->worst_error, result->tolerance);
	else if (result->outcome == SDC_SKIPPED)
		judge_skip(hearing, result->name, "", 0);
	for (const char *at = result->skips.data; at && *at; at += strcspn(at, "\n") + 1)
		judge_skip(hearing, result->name, at, strcspn(at, "\n"));
}

/* Where the tests ran outside git, equal fingerprints show that they ran on what is here. */
static bool is_vouched_for(const struct hearing *hearing)
{
	return hearing->scope->tree.state == SDC_TREE_CLEAN && hearing->scope->sources.count > 0;
}

/* Returns whether it passes. @test is "" for the receipt as a whole. */
static bool judge_origin(
	struct hearing *hearing, const struct sdc_origin *origin, const char *test, bool carried)
{
	const struct sdc_policy *policy = hearing->policy;
	const char *what = carried ? "the carried test " : test[0] ? "the test " : "the receipt";
	unsigned days = carried ? policy->max_carried_days : policy->max_age_days;

	if (carried && !policy->allow_carried)
		refuse(hearing,
			"the test %s was carried from a run of %s, and %s allows no carried "
			"test; " AGAIN ", without --refresh",
			test, sdc_date_of(origin->time).text, policy->path);
	else if (origin->time > hearing->now + SDC_CLOCK_SLACK)
		refuse(hearing, "%s%s is dated %s, in the future; check both clocks, and " AGAIN,
			what, test, sdc_date_of(origin->time).text);
	else if (hearing->now - origin->time > (int64_t)days * SDC_DAY)
		refuse(hearing, "%s%s has expired: it is dated %s, and %s allows %u days; " AGAIN,
			what, test, sdc_date_of(origin->time).text, policy->path, days);
	else if (!policy->allow_dirty && origin->tree == SDC_TREE_DIRTY)
		refuse(hearing,
			"%s%s is from a dirty tree, which %s does not allow; commit the changes, "
			"and " AGAIN,
			what, test, policy->path);
	else if (!policy->allow_dirty && origin->tree == SDC_TREE_UNKNOWN &&
		!is_vouched_for(hearing))
		refuse(hearing,
			"%s%s is from outside a git checkout, and %s asks for a clean tree; list "
			"\"sources\" in %s and verify in a clean checkout, or qualify in one",
			what, test, policy->path, hearing->scope->suite.path);
	else
		return true;
	return false;
}

static void judge_results(struct hearing *hearing)
{
	const struct sdc_receipt *receipt = &hearing->receipt;
	bool whole = judge_origin(hearing, &receipt->origin, "", false);

	for (size_t i = 0; i < receipt->result_count; i++) {
		const struct sdc_result *result = &receipt->results[i];
		const struct sdc_shard *shard = sdc_scope_shard(hearing->scope, result->name);

		if (!shard)
			refuse(hearing,
				"has the test %s, which %s does not list; name the right suite "
				"with --suite, or " AGAIN,
				result->name, hearing->scope->suite.path);
		else if (!is_required(hearing, result->name))
			refuse(hearing, "has the test %s, which %s does not list; add it there",
				result->name, hearing->policy->path);
		else if (!sdc_digest_equal(&shard->inputs, &result->inputs))
			refuse(hearing,
				"the command or the source paths of the test %s have changed "
				"since it ran; " AGAIN,
				result->name);
		judge_outcome(hearing, result);
		/* What is wrong with the whole would only be said again for each test. */
		if (whole || result->carried)
			judge_origin(hearing, &result->origin, result->name, result->carried);
	}
}

static void judge_receipt(struct hearing *hearing, const char *architecture)
{
	const struct sdc_receipt *receipt = &hearing->receipt;

	if (strcmp(receipt->architecture.text, architecture) != 0 ||
		strcmp(receipt->release, hearing->scope->registry->release) != 0) {
		refuse(hearing, "is really the receipt of %s on %s; qualify this release on %s",
			receipt->release, receipt->architecture.text, architecture);
		return;
	}
	if (!sdc_digest_equal(&receipt->package, &hearing->scope->package))
		explain_package(hearing);
	judge_sources(hearing);
	/* It is about something else, so what it says of that does not matter. */
	if (hearing->status != SIDECAR_OK)
		return;
	judge_list(hearing);
	judge_results(hearing);
}

static void summarise(const struct hearing *hearing, struct sdc_accepted *accepted)
{
	const struct sdc_receipt *receipt = &hearing->receipt;
	bool outside = false;

	accepted->architecture = receipt->architecture;
	accepted->origin = receipt->origin;
	accepted->tests = receipt->result_count;
	for (size_t i = 0; i < receipt->result_count; i++) {
		accepted->skipped += receipt->results[i].outcome == SDC_SKIPPED;
		accepted->carried += receipt->results[i].carried;
		outside = outside || receipt->results[i].origin.tree == SDC_TREE_UNKNOWN;
	}
	if (outside && !hearing->policy->allow_dirty)
		sdc_note(hearing->report, hearing->path,
			"its tests ran outside a git checkout" SDC_FIX
			"they count as from a clean tree because their sources are those of this "
			"clean one, at %.12s",
			hearing->scope->tree.commit);
}

static enum sidecar_status hear(struct hearing hearing, const char *folder,
	const char *architecture, struct sdc_accepted *accepted)
{
	const struct sdc_policy *policy = hearing.policy;

	hearing.path = accepted->path;
	hearing.status = sdc_receipt_path(accepted->path, folder, hearing.scope->registry->release,
		architecture, SDC_RECEIPT_ENDING, hearing.report);
	if (hearing.status == SIDECAR_OK && access(hearing.path, F_OK) != 0 && errno == ENOENT)
		refuse(&hearing,
			"there is no receipt for the architecture %s, which %s requires; run "
			"`sidecar qualify` on it, or name the folder with --receipts",
			architecture, policy->path);
	if (hearing.status == SIDECAR_OK)
		hearing.status = sdc_receipt_trust(hearing.path, &policy->signers, &hearing.receipt,
			&accepted->signer, hearing.report);
	if (hearing.status == SIDECAR_OK)
		judge_receipt(&hearing, architecture);
	if (hearing.status == SIDECAR_OK)
		summarise(&hearing, accepted);
	sdc_receipt_free(&hearing.receipt);
	return hearing.status;
}

static struct sdc_architectures declared_by(const struct sdc_registry *registry)
{
	struct sdc_architectures list = { 0 };
	struct sdc_targets targets = { 0 };

	if (registry->cuda)
		sdc_targets_parse(registry->cuda->name, &targets);
	else
		sdc_architectures_add(&list, SDC_NO_ARCHITECTURE);
	for (size_t i = 0; i < targets.count; i++)
		sdc_architectures_add(&list, sdc_architecture_of(targets.items[i].capability).text);
	return list;
}

static enum sidecar_status list_required(
	const struct hearing *hearing, const char *folder, struct sdc_architectures *required)
{
	const struct sdc_registry *registry = hearing->scope->registry;
	const struct sdc_policy *policy = hearing->policy;
	enum sidecar_status status = SIDECAR_OK;
	const cJSON *item;

	cJSON_ArrayForEach (item, policy->architectures) {
		if (!sdc_architectures_add(required, item->valuestring))
			return sdc_fail(hearing->report, SIDECAR_LIMIT_EXCEEDED, policy->path,
				"lists over %zu architectures" SDC_FIX "remove some",
				required->count);
	}
	if (policy->present)
		status = sdc_architectures_find(
			required, folder, registry->release, SDC_RECEIPT_ENDING, hearing->report);
	else if (!policy->architectures)
		*required = declared_by(registry);
	if (status == SIDECAR_OK && required->count == 0)
		status = sdc_fail(hearing->report, SIDECAR_UNQUALIFIED, folder,
			"there is no receipt for %s on any architecture" SDC_FIX
			"run `sidecar qualify`, or name the folder with --receipts",
			registry->release);
	return status;
}

static void tell_of_untested(
	const struct hearing *hearing, const struct sdc_architectures *required)
{
	struct sdc_architectures declared = declared_by(hearing->scope->registry);
	struct sdc_text names = { 0 };

	for (size_t i = 0; i < declared.count; i++) {
		bool tested = false;

		for (size_t j = 0; j < required->count; j++)
			tested = tested ||
				strcmp(required->items[j].text, declared.items[i].text) == 0;
		if (!tested)
			sdc_text_printf(&names, " %s", declared.items[i].text);
	}
	if (names.data)
		sdc_note(hearing->report, hearing->policy->path,
			"asks for no receipt on these targets of the package:%s", names.data);
	sdc_text_free(&names);
}

enum sidecar_status sdc_policy_judge(const struct sdc_policy *policy, const struct sdc_scope *scope,
	const char *folder, struct sdc_acceptance *acceptance, struct sdc_report *report)
{
	const struct hearing hearing = { policy, scope, report, .now = time(NULL) };
	struct sdc_architectures required = { 0 };
	enum sidecar_status status = list_required(&hearing, folder, &required);

	if (status != SIDECAR_OK)
		return status;
	acceptance->items = calloc(required.count + 1, sizeof(*acceptance->items));
	if (!acceptance->items)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < required.count; i++)
		status = sdc_worse(status,
			hear(hearing, folder, required.items[i].text, &acceptance->items[i]));
	if (status == SIDECAR_OK) {
		acceptance->count = required.count;
		tell_of_untested(&hearing, &required);
	}
	return status;
}
