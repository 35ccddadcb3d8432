/* The probe is given each file that may be code, and itself judges the DLLs that get loaded. */
#include "binary/pe.h"
#include "runtime/smoke/client.h"

static enum sidecar_status send_file(struct sdc_probe_client *client, size_t index, int fd)
{
	const char *name = client->package->registry->files[index].name;
	struct sdc_message request = { SDC_ASK_KEEP, .index = index };
	enum sidecar_status status;

	stpcpy(request.name, name);
	status = sdc_probe_request(client, "taking", name, &request, fd);
	request.type = SDC_ASK_RESERVE_NAME;
	stpcpy(request.name, sdc_base_name(name));
	stpcpy(request.text, client->package->folder.path);
	return status == SIDECAR_OK ? sdc_probe_request(client, "taking", name, &request, -1)
				    : status;
}

enum sidecar_status sdc_probe_send_files(
	struct sdc_probe_client *client, const struct sdc_plan *plan)
{
	const struct sdc_package *package = plan->package;
	enum sidecar_status status = SIDECAR_OK;
	char start[64];

	for (size_t i = 0; status == SIDECAR_OK && i < plan->count; i++) {
		if (plan->steps[i].fd >= 0)
			status = send_file(client, plan->steps[i].index, plan->steps[i].fd);
	}
	for (size_t i = 0; status == SIDECAR_OK && i < package->registry->file_count; i++) {
		if (!package->registry->files[i].library && package->held[i] >= 0 &&
			sdc_os_read_at(package->held[i], start, sizeof(start), 0) == 0 &&
			sdc_pe_has_magic(start, sizeof(start)))
			status = send_file(client, i, package->held[i]);
	}
	return status;
}

enum sidecar_status sdc_probe_ask_for_other_copies(struct sdc_probe_client *client)
{
	static const struct sdc_message request = { .type = SDC_ASK_OTHER_COPIES };

	return sdc_probe_request(client, "listing", "its libraries", &request, -1);
}

enum sidecar_status sdc_probe_judge_library(const struct sdc_probe_client *client,
	const struct sdc_plan *plan, const char *path, bool *outside)
{
	(void)client, (void)plan, (void)path;
	*outside = true;
	return SIDECAR_OK;
}
