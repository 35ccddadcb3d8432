#include "install/install.h"

#include "common/progress.h"
#include "install/record.h"
#include "install/unpack.h"

static enum sidecar_status unpack(struct sdc_install *install,
	const struct sdc_install_source *input, struct sdc_destination *destination)
{
	const struct sdc_registry *registry = install->variants[install->chosen];
	_Atomic uint64_t reused = 0;
	struct sdc_reuse reuse = { registry, destination, install->reuse, install->reuse_count,
		install->threads, .bytes = &reused };
	/* Write the record first, so that a later install can clean up if we are killed. */
	enum sidecar_status status =
		sdc_install_record_write(destination->temporary, registry, destination->report);

	sdc_progress_expect(sdc_registry_size(registry));
	if (status == SIDECAR_OK)
		status = sdc_unpack(input, &reuse);
	install->reused_bytes = reused;
	return status;
}

static enum sidecar_status install_from(
	struct sdc_install *install, struct sdc_install_source *input, struct sdc_report *report)
{
	struct sdc_destination destination;
	enum sidecar_status status = sdc_destination_open(&destination, install->to, report);

	if (status == SIDECAR_OK) {
		sdc_destination_lock(&destination);
		status = sdc_destination_begin(&destination);
	}
	if (status == SIDECAR_OK && input->stream)
		status = sdc_install_source_save(input, install, &destination);
	if (status == SIDECAR_OK)
		status = sdc_install_source_identify(input, install, report);
	if (status == SIDECAR_OK)
		status = unpack(install, input, &destination);
	/* On Windows, the saved copy of a pipe stays in the new folder until it is closed. */
	sdc_os_close(&input->fd);
	if (status == SIDECAR_OK)
		status = sdc_destination_commit(&destination, install->variants[install->chosen]);
	sdc_destination_close(&destination);
	return status;
}

enum sidecar_status sdc_install(struct sdc_install *install, struct sdc_report *report)
{
	struct sdc_install_source input = { .fd = -1 };
	enum sidecar_status status = sdc_install_source_open(&input, install->archive, report);

	install->chosen = install->variant_count > 1 ? install->variant_count : 0;
	if (status == SIDECAR_OK)
		status = sdc_reuse_check_folders(install->reuse, install->reuse_count, report);
	if (status == SIDECAR_OK)
		status = install_from(install, &input, report);
	sdc_os_close(&input.fd);
	return status;
}
