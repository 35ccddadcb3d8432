/* The verb `sidecar diff`. */
#include "verify/diff/diff.h"

#include <string.h>

#include "cli/command.h"

struct listing {
	struct sdc_command *command;
	cJSON *differences, *last;
};

static void show_part(struct listing *listing, const struct sdc_difference *difference)
{
	struct sdc_command *command = listing->command;
	const char *key = strcmp(difference->part_kind, "section") == 0 ? "sections" : "targets";
	cJSON *list = cJSON_GetObjectItem(listing->last, key), *item;

	if (!list)
		list = sdc_json_array(&command->json, listing->last, key);
	item = sdc_json_object(&command->json, list, NULL);
	sdc_command_add_text(command, item, "name", difference->part);
	sdc_json_string(&command->json, item, "kind", difference->kind);
	sdc_command_add_text(command, item, "detail", difference->detail);
	sdc_say(command, "%13s %s %s %s: %s", "", difference->part_kind, difference->part,
		difference->kind, difference->detail);
}

static void show(void *context, const struct sdc_difference *difference)
{
	struct listing *listing = context;
	struct sdc_command *command = listing->command;
	const char *member = difference->member;

	if (difference->part) {
		show_part(listing, difference);
		return;
	}
	listing->last = sdc_json_object(&command->json, listing->differences, NULL);
	sdc_json_string(&command->json, listing->last, "kind", difference->kind);
	sdc_command_add_text(command, listing->last, "file", member ? member : "");
	sdc_command_add_text(command, listing->last, "detail", difference->detail);
	sdc_say(command, "%-11s %s%s%s", difference->kind, member ? member : "", member ? ": " : "",
		difference->detail);
}

static enum sidecar_status run(struct sdc_command *command)
{
	const struct sdc_values *files = &command->options.given[SDC_OPERAND];
	struct listing listing = {
		.command = command,
		.differences = sdc_json_array(&command->json, command->json.root, "differences"),
	};
	enum sidecar_status status;

	if (files->count != 2)
		return sdc_fail(&command->report, SIDECAR_USAGE, NULL,
			"name two zips" SDC_FIX "see `sidecar diff --help`");
	status = sdc_diff(
		&(struct sdc_diff_request){ files->items[0], files->items[1], show, &listing },
		&command->report);
	if (status == SIDECAR_OK)
		sdc_conclude(command, "%s and %s are identical", files->items[0], files->items[1]);
	return status;
}

const struct sdc_verb sdc_verb_diff = {
	.name = "diff",
	.purpose = "say why two zips differ",
	.help = "Usage: sidecar diff A B\n\n"
		"Lists the members that B adds, removes or changes, down to a library's\n"
		"sections and CUDA targets, and any other compression, order or metadata.\n"
		"Exits 0 for identical bytes, and otherwise 1.\n\n"
		"  sidecar diff published.zip rebuilt.zip\n",
	.options = SDC_BASIC_OPTIONS | SDC_TAKES(SDC_OPERAND),
	.run = run,
};
