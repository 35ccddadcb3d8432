/* Has the probe load a package, step by step, with the plan and the files that the host will use.
 */
#include "binary/pe.h"
#include "runtime/check/windows/folder.h"

static bool may_be_code(const struct sdc_file *file, int fd)
{
	char start[64];

	return fd >= 0 &&
		(file->library ||
			(sdc_os_read_at(fd, start, sizeof(start), 0) == 0 &&
				sdc_pe_has_magic(start, sizeof(start))));
}

static enum sidecar_status send_file(struct sdc_probe_client *client,
	const struct sdc_folder *folder, const struct sdc_file *file)
{
	struct sdc_message request = sdc_probe_file_request(SDC_ASK_KEEP, client, file, file->name);
	const int fd = sdc_folder_file(folder, file);
	enum sidecar_status status;

	if (!may_be_code(file, fd))
		return SIDECAR_OK;
	status = sdc_probe_request(client, "taking", file->name, &request, fd);
	request = sdc_probe_file_request(
		SDC_ASK_RESERVE_NAME, client, file, sdc_base_name(file->name));
	memcpy(request.text, folder->path, sizeof(request.text));
	return status == SIDECAR_OK ? sdc_probe_request(client, "taking", file->name, &request, -1)
				    : status;
}

static enum sidecar_status run_step(struct sdc_probe_client *client, struct sdc_load_step *step)
{
	const bool external = step->kind == SDC_LOAD_EXTERNAL;
	struct sdc_message request = sdc_probe_file_request(
		external ? SDC_ASK_LOAD_EXTERNAL : SDC_ASK_LOAD, client, step->file, step->name);
	enum sidecar_status status;

	request.flag = step->rule == SDC_ALIAS_REQUIRED;
	snprintf(request.text, sizeof(request.text), "%s", step->path ? step->path : "");
	client->file = step->file->name;
	status = sdc_probe_request(
		client, "loading", external ? step->name : step->file->name, &request, -1);
	if (status != SIDECAR_OK || !external || step->tested)
		return status;
	step->tested = strdup(client->answer.text);
	return step->tested ? SIDECAR_OK : sdc_fail_memory(client->report);
}

enum sidecar_status sdc_probe_load(struct sdc_probe_client *client, struct sdc_load_setup *setup,
	const struct sdc_search_places *places)
{
	const struct sdc_registry *registry = client->copies->registry;
	const char *subject = client->file;
	enum sidecar_status status = SIDECAR_OK;

	(void)places;
	client->phase = SDC_IN_PACKAGE;
	for (size_t i = 0; status == SIDECAR_OK && i < registry->file_count; i++)
		status = send_file(client, setup->folder, &registry->files[i]);
	for (size_t i = 0; status == SIDECAR_OK && i < setup->plan.count; i++)
		status = run_step(client, &setup->plan.steps[i]);
	client->file = subject;
	return status == SIDECAR_OK ? sdc_probe_name_own_libraries(client) : status;
}
