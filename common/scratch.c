/* Keeps a list of the scratch folders, so that an interrupt handler can remove them. */
#include "common/scratch.h"

#include <stdatomic.h>

#define REMOVAL_MS 2000

static const char *_Atomic live[4];

static void swap_live(const char *old, const char *new)
{
	for (size_t i = 0; i < ARRAY_LEN(live); i++) {
		const char *expected = old;

		if (atomic_compare_exchange_strong(&live[i], &expected, new))
			return;
	}
}

void sdc_scratch_add(const char *path)
{
	swap_live(NULL, path);
}

void sdc_scratch_forget(const char *path)
{
	swap_live(path, NULL);
}

enum sidecar_status sdc_scratch_make(char path[SDC_PATH_MAX], struct sdc_report *report)
{
	const char *parent = sdc_os_temporary_folder();
	enum sidecar_status status = sdc_join_path(path, parent, "sidecar-XXXXXX", report);
	int error = status == SIDECAR_OK ? sdc_os_make_unique_folder(path) : 0;

	if (error)
		status = sdc_fail_errno(
			report, error, parent, "make a scratch folder here (TMPDIR names another)");
	if (status == SIDECAR_OK)
		sdc_scratch_add(path);
	else
		path[0] = '\0';
	return status;
}

void sdc_scratch_remove(const char *path)
{
	if (path[0])
		sdc_os_remove_tree(path);
	sdc_scratch_forget(path);
}

void sdc_scratch_remove_all(void)
{
	const int64_t deadline = sdc_os_now_ms() + REMOVAL_MS;

	for (size_t i = 0; i < ARRAY_LEN(live); i++) {
		const char *path = live[i];

		if (!path)
			continue;
		/* Other threads may still be making files in it. */
		do
			sdc_os_remove_tree(path);
		while (sdc_os_access(path) != ENOENT && sdc_os_now_ms() < deadline);
		sdc_scratch_forget(path);
	}
}
