#include "runtime/startup.h"

#include "runtime/installed.h"

/*
 * The kernel serializes writes to a memory file. From four threads on, that limits copying, so the
 * pages are allocated first. More than eight threads only take cores from the driver, which is
 * starting at the same time.
 */
#define RESERVE_FROM_THREADS 4
#define MAX_COPY_THREADS 8U

enum sidecar_status sdc_startup_begin(struct sdc_startup *startup,
	const struct sdc_registry *registry, const char *path, unsigned threads,
	struct sdc_report *report)
{
	struct sdc_directory *directory = &startup->directory;
	enum sidecar_status status;

	*startup = (struct sdc_startup)SDC_STARTUP_INIT;
	startup->copies = sdc_directory_copies(directory, registry);
	status = sdc_installed_open(
		directory, &startup->record_lock, registry, path, threads, report);
	return status == SIDECAR_OK ? sdc_directory_check_sizes(directory, report) : status;
}

enum sidecar_status sdc_startup_seal(struct sdc_startup *startup, struct sdc_report *report)
{
	enum sidecar_status status = sdc_copies_create(&startup->copies, report);
	const struct sdc_registry *registry = startup->directory.registry;
	struct sdc_directory directory = startup->directory;
	uint64_t copied = 0, only_hashed = 0;

	for (size_t i = 0; i < registry->file_count; i++)
		*(sdc_copies_is_needed(&startup->copies, &registry->files[i]) ? &copied
									      : &only_hashed) +=
			registry->files[i].size;
	if (copied > only_hashed)
		directory.threads = MIN(directory.threads, MAX_COPY_THREADS);
	if (status == SIDECAR_OK && directory.threads >= RESERVE_FROM_THREADS)
		sdc_copies_reserve(&startup->copies);
	if (status == SIDECAR_OK && registry->library_count > 0)
		status = sdc_directory_open_large_files(&directory, &startup->copies, report);
	if (status == SIDECAR_OK)
		status = sdc_directory_hash_and_copy(&directory, &startup->copies, false, report);
	return status == SIDECAR_OK ? sdc_copies_seal(&startup->copies, report) : status;
}

static enum sidecar_status check_in_place(struct sdc_startup *startup, struct sdc_report *report)
{
	const struct sdc_directory *directory = &startup->directory;
	struct sdc_copies *copies = &startup->copies;
	enum sidecar_status status = sdc_directory_open_libraries(directory, copies, report);

	if (status == SIDECAR_OK && directory->registry->library_count > 0)
		status = sdc_directory_open_large_files(directory, copies, report);
	return status == SIDECAR_OK ? sdc_directory_hash_and_copy(directory, copies, true, report)
				    : status;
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
	if (status == SIDECAR_OK)
		status = settings->in_place ? check_in_place(startup, report)
					    : sdc_startup_seal(startup, report);
	if (sdc_check_done(settings, "hashes", SDC_NO_DEVICE, status) != SIDECAR_OK)
		return status;
	return sdc_probes_run(&startup->probes, &startup->copies, report);
}

void sdc_startup_end(struct sdc_startup *startup)
{
	sdc_probes_end(&startup->probes);
	sdc_copies_free(&startup->copies);
	sdc_directory_close(&startup->directory);
	sdc_os_close(&startup->record_lock);
}
