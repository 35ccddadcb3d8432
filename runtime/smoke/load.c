/* Has the probe load a package with the host's plan, and checks what else it loaded. */
#include <string.h>

#include "runtime/smoke/client.h"

static enum sidecar_status step_in_probe(void *context, const struct sdc_load_step *step,
	char loaded[SDC_PATH_MAX], struct sdc_report *report)
{
	struct sdc_probe_client *client = context;
	const bool external = step->kind == SDC_LOAD_EXTERNAL;
	struct sdc_message request = { SDC_ASK_LOAD, .index = step->index,
		.flag = external ? step->global : step->rule == SDC_ALIAS_REQUIRED };
	enum sidecar_status status;

	if (step->kind != SDC_LOAD_LIBRARY)
		request.type = external ? SDC_ASK_LOAD_EXTERNAL : SDC_ASK_ALIAS;
	if (!external && step->path[0]) {
		request.device = step->rule;
		request.number = strlen(step->path) - strlen(step->file);
	}
	snprintf(request.name, sizeof(request.name), "%s", step->name);
	snprintf(request.text, sizeof(request.text), "%s", step->path);
	client->file = step->file;
	client->report = report;
	status = sdc_probe_request(client, "loading",
		step->kind == SDC_LOAD_LIBRARY ? step->file : step->name, &request, -1);
	if (external)
		stpcpy(loaded, client->answer.text);
	return status;
}

enum sidecar_status sdc_probe_load(
	struct sdc_probe_client *client, const struct sdc_plan *plan, char **tested)
{
	const struct sdc_registry *registry = plan->package->registry;
	const struct sdc_load_walk walk = { plan, tested, client->hosted, step_in_probe, client };
	struct sdc_report *report = client->report;
	const char *subject = client->file;
	enum sidecar_status status;

	client->phase = SDC_IN_PACKAGE;
	status = sdc_probe_send_files(client, plan);
	if (status == SIDECAR_OK)
		status = sdc_load_walk(&walk, report);
	client->file = subject;
	client->report = report;
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_LIBRARY) {
		const struct sdc_message request = { SDC_ASK_SEARCH,
			.index = (uint64_t)(sdc_registry_file(registry, row->name) -
				registry->files) };

		if (status == SIDECAR_OK)
			status = sdc_probe_request(client, "loading", row->name, &request, -1);
	}
	return status;
}

enum sidecar_status sdc_probe_check_loaded(struct sdc_probe_client *client,
	const struct sdc_plan *plan, const struct sdc_outside_listener *listener)
{
	struct sdc_message request = { .type = SDC_ASK_OUTSIDE };
	enum sidecar_status status = sdc_probe_ask_for_other_copies(client);
	bool outside;

	while (status == SIDECAR_OK) {
		status = sdc_probe_request(client, "listing", "its libraries", &request, -1);
		if (status != SIDECAR_OK || client->answer.index <= request.index)
			break;
		request.index = client->answer.index;
		status = sdc_probe_judge_library(client, plan, client->answer.text, &outside);
		if (status == SIDECAR_OK && outside && listener->on_library)
			listener->on_library(listener->context, client->answer.text);
	}
	return status;
}
