/* Has the probe load a package, step by step, with the plan and folder that the host will use. */
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "runtime/load/linux/load_error.h"
#include "runtime/load/linux/load_walk.h"
#include "runtime/load/load.h"

/* The probe gets a descriptor of its own: it cannot open the host's if the host is not dumpable. */
static enum sidecar_status send_file(struct sdc_probe_client *client,
	const struct sdc_folder *folder, const struct sdc_file *file)
{
	const struct sdc_message request =
		sdc_probe_file_request(SDC_ASK_KEEP, client, file, file->name);
	int fd = folder->fds[request.index], error;
	enum sidecar_status status;

	if (fd < 0 || (!file->library && !folder->path[0]))
		return SIDECAR_OK;
	status = sdc_probe_request(client, "taking", file->name, &request, fd);
	if (status != SIDECAR_OK)
		return status;
	error = sdc_folder_link(folder, file, client->answer.text);
	return error ? sdc_fail_errno(client->report, error, file->name, "link to it") : SIDECAR_OK;
}

static enum sidecar_status reserve_name(struct sdc_probe_client *client,
	const struct sdc_folder *folder, const struct sdc_file *file, const char *name)
{
	struct sdc_message request =
		sdc_probe_file_request(SDC_ASK_RESERVE_NAME, client, file, name);

	memcpy(request.text, folder->path, sizeof(request.text));
	return sdc_probe_request(client, "taking", file->name, &request, -1);
}

static struct sdc_message request_for_step(const struct sdc_probe_client *client,
	const struct sdc_folder *folder, const struct sdc_load_step *step, bool host_is_known)
{
	struct sdc_message request =
		sdc_probe_file_request(SDC_ASK_LOAD_EXTERNAL, client, step->file, step->name);
	const char *path = step->path ? step->path : step->tested;

	if (step->kind == SDC_LOAD_EXTERNAL) {
		request.flag = step->global;
		snprintf(request.text, sizeof(request.text), "%s", path ? path : "");
	} else if (step->kind == SDC_LOAD_ALIAS) {
		request.type = SDC_ASK_ALIAS;
		request.flag = step->rule != SDC_ALIAS_OPTIONAL;
	} else {
		request.type = SDC_ASK_LOAD;
		request.flag = !host_is_known;
		sdc_folder_path(folder, step->file, request.text);
	}
	return request;
}

static enum sidecar_status run_step(struct sdc_probe_client *client,
	const struct sdc_folder *folder, struct sdc_load_walk *walk, struct sdc_load_step *step,
	bool host_is_known)
{
	const struct sdc_message request = request_for_step(client, folder, step, host_is_known),
				 *answer = &client->answer;
	enum sidecar_status status;

	client->file = step->file->name;
	status = sdc_probe_request(client, "loading",
		step->kind == SDC_LOAD_LIBRARY ? step->file->name : step->name, &request, -1);
	if (status == SIDECAR_OK && answer->flag) {
		struct sdc_load_error error = { .shortage = (int)answer->number };
		const struct sdc_load_failure failure = { client->copies->registry, folder, step,
			client->hosted ? SDC_IN_HOSTED_PROBE : SDC_IN_PLAIN_PROBE, &error };

		memcpy(error.text, answer->text, sizeof(error.text));
		return sdc_load_walk_defer(walk, &error)
			? SIDECAR_OK
			: sdc_load_refuse(&failure, client->report);
	}
	if (status != SIDECAR_OK || step->kind != SDC_LOAD_EXTERNAL || step->tested ||
		!answer->text[0])
		return status;
	/* A library of another package has only a /proc path, and the host needs its own. */
	step->tested =
		strdup(sdc_starts_with(answer->text, "/proc/") ? request.text : answer->text);
	return step->tested ? SIDECAR_OK : sdc_fail_memory(client->report);
}

enum sidecar_status sdc_probe_load(struct sdc_probe_client *client, struct sdc_load_setup *setup,
	const struct sdc_search_places *places)
{
	const struct sdc_folder *folder = setup->folder;
	const struct sdc_registry *registry = client->copies->registry;
	const char *subject = client->file;
	struct sdc_load_walk walk = { .plan = &setup->plan };
	struct sdc_load_step *next;
	enum sidecar_status status = SIDECAR_OK;

	client->phase = SDC_IN_PACKAGE;
	client->folder_problem = folder->problem;
	for (size_t i = 0; status == SIDECAR_OK && i < registry->file_count; i++) {
		const struct sdc_file *file = &registry->files[i];
		const char *name = sdc_base_name(file->name);

		status = send_file(client, folder, file);
		if (status == SIDECAR_OK &&
			(file->library || sdc_ends_with(name, ".so") || strstr(name, ".so.")))
			status = reserve_name(client, folder, file, name);
	}
	for (size_t i = 0; status == SIDECAR_OK && i < setup->plan.count; i++) {
		const struct sdc_load_step *step = &setup->plan.steps[i];

		if (step->kind != SDC_LOAD_EXTERNAL && step->name[0] &&
			strcmp(step->name, sdc_base_name(step->file->name)) != 0)
			status = reserve_name(client, folder, step->file, step->name);
	}
	while (status == SIDECAR_OK && (next = sdc_load_walk_next(&walk)))
		status = run_step(client, folder, &walk, next, places->registry_address);
	client->file = subject;
	return status == SIDECAR_OK ? sdc_probe_name_own_libraries(client) : status;
}
