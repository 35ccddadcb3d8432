#include "runtime/check/startup.h"

#include "runtime/check/installed.h"

enum sidecar_status sdc_startup_begin(struct sdc_startup *startup,
	const struct sdc_registry *registry, const char *path, unsigned threads,
	struct sdc_monitor *monitor, struct sdc_report *report)
{
	struct sdc_directory *directory = &startup->directory;
	enum sidecar_status status;

	*startup = (struct sdc_startup)SDC_STARTUP_INIT;
	startup->copies = sdc_directory_copies(directory, registry);
	status = sdc_installed_open(
		directory, &startup->record_lock, registry, path, threads, report);
	directory->monitor = monitor;
	return status == SIDECAR_OK ? sdc_directory_check_sizes(directory, report) : status;
}

static void begin_hashing(const struct sdc_directory *directory)
{
	struct sdc_monitor *monitor = directory->monitor;
	uint64_t total = 0;

	if (!monitor)
		return;
	for (size_t i = 0; i < directory->registry->file_count; i++)
		total += directory->registry->files[i].size;
	monitor->hashed_bytes = 0;
	monitor->total_bytes = total;
	monitor->step = SIDECAR_STEP_HASHING;
}

static enum sidecar_status check_in_place(struct sdc_startup *startup, struct sdc_report *report)
{
	const struct sdc_directory *directory = &startup->directory;
	struct sdc_copies *copies = &startup->copies;
	enum sidecar_status status = sdc_directory_open_libraries(directory, copies, report);

	if (status == SIDECAR_OK && sdc_package_has_code(directory->registry))
		status = sdc_directory_open_large_files(directory, copies, report);
	begin_hashing(directory);
	return status == SIDECAR_OK ? sdc_directory_hash_and_copy(directory, copies, NULL, report)
				    : status;
}

static enum sidecar_status copy_and_seal(struct sdc_startup *startup, struct sdc_report *report)
{
	const struct sdc_directory *directory = &startup->directory;
	struct sdc_copies *copies = &startup->copies;
	enum sidecar_status status = sdc_copies_create(copies, report);
	struct sdc_huge_pages pages;

	if (status == SIDECAR_OK && directory->registry->library_count > 0)
		status = sdc_directory_open_large_files(directory, copies, report);
	if (status != SIDECAR_OK)
		return status;
	begin_hashing(directory);
	sdc_huge_pages_begin(&pages, copies, directory->threads);
	status = sdc_directory_hash_and_copy(directory, copies, &pages, report);
	sdc_huge_pages_end(&pages);
	return status == SIDECAR_OK ? sdc_copies_seal(copies, report) : status;
}

enum sidecar_status sdc_startup_seal(struct sdc_startup *startup, struct sdc_report *report)
{
	return sdc_loads_in_place ? check_in_place(startup, report)
				  : copy_and_seal(startup, report);
}

static enum sidecar_status seal_and_share(struct sdc_startup *startup, struct sdc_report *report)
{
	const unsigned threads = startup->directory.threads;
	enum sidecar_status status;

	sdc_sharing_take(&startup->sharing, &startup->copies, startup->directory.monitor);
	/* More threads than cores would hold up the driver, which each of them is starting too. */
	if (startup->sharing.takers > 1)
		startup->directory.threads =
			MIN(threads, MAX(sdc_os_core_count() / startup->sharing.takers, 1U));
	status = sdc_startup_seal(startup, report);
	startup->directory.threads = threads;
	sdc_sharing_offer(&startup->sharing, &startup->copies, status == SIDECAR_OK);
	return status;
}

enum sidecar_status sdc_startup_finish(struct sdc_startup *startup,
	const struct sdc_probe_settings *settings, struct sdc_report *report)
{
	enum sidecar_status status = SIDECAR_OK;

	if (!settings)
		return sdc_directory_check_bytes(&startup->directory, report);
	sdc_probes_start(&startup->probes, startup->directory.registry, settings);
	startup->probes.settings.places.package = startup->directory.path;
	if (settings->places.registry_address)
		status = sdc_reuse_loaded(&startup->directory, &startup->copies, report);
	if (status == SIDECAR_OK && settings->in_place)
		status = check_in_place(startup, report);
	else if (status == SIDECAR_OK && settings->share_copies)
		status = seal_and_share(startup, report);
	else if (status == SIDECAR_OK)
		status = sdc_startup_seal(startup, report);
	if (sdc_check_done(settings, "hashes", SDC_NO_DEVICE, status) != SIDECAR_OK)
		return status;
	return sdc_probes_run(&startup->probes, &startup->copies, report);
}

void sdc_startup_end(struct sdc_startup *startup)
{
	sdc_probes_end(&startup->probes);
	sdc_sharing_end(&startup->sharing);
	sdc_copies_free(&startup->copies);
	sdc_directory_close(&startup->directory);
	sdc_os_close(&startup->record_lock);
}
