/* The architectures that receipts are for, and the names of their files. */
#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "verify/qualify/receipt.h"

struct sdc_architecture sdc_architecture_of(unsigned capability)
{
	struct sdc_architecture architecture = { SDC_NO_ARCHITECTURE };

	if (capability)
		snprintf(architecture.text, sizeof(architecture.text), "sm_%u", capability);
	return architecture;
}

bool sdc_is_architecture(const char *text)
{
	return strcmp(text, SDC_NO_ARCHITECTURE) == 0 ||
		(sdc_starts_with(text, "sm_") && text[3] != '0' && strlen(text) <= 7 &&
			sdc_made_of(text + 3, SDC_DIGITS));
}

enum sidecar_status sdc_receipt_path(char out[SDC_PATH_MAX], const char *folder,
	const char *release, const char *architecture, const char *ending,
	struct sdc_report *report)
{
	char name[2 * SIDECAR_NAME_SIZE];

	snprintf(name, sizeof(name), "%s.%s%s", release, architecture, ending);
	return sdc_join_path(out, folder, name, report);
}

bool sdc_architectures_add(struct sdc_architectures *list, const char *name)
{
	size_t at = 0;

	while (at < list->count && strverscmp(list->items[at].text, name) < 0)
		at++;
	if (at < list->count && strcmp(list->items[at].text, name) == 0)
		return true;
	if (list->count == ARRAY_LEN(list->items))
		return false;
	memmove(&list->items[at + 1], &list->items[at],
		(list->count++ - at) * sizeof(*list->items));
	snprintf(list->items[at].text, sizeof(list->items[at].text), "%.15s", name);
	return true;
}

enum sidecar_status sdc_architectures_find(struct sdc_architectures *list, const char *folder,
	const char *release, const char *ending, struct sdc_report *report)
{
	enum sidecar_status status = SIDECAR_OK;
	DIR *entries = opendir(folder);
	const struct dirent *entry;

	if (!entries)
		return errno == ENOENT ? SIDECAR_OK
				       : sdc_fail_errno(report, errno, folder, "list this folder");
	while (status == SIDECAR_OK && (errno = 0, entry = readdir(entries))) {
		char name[sizeof(entry->d_name)];

		if (!sdc_starts_with(entry->d_name, release) ||
			entry->d_name[strlen(release)] != '.')
			continue;
		snprintf(name, sizeof(name), "%s", entry->d_name + strlen(release) + 1);
		if (!sdc_ends_with(name, ending))
			continue;
		name[strlen(name) - strlen(ending)] = '\0';
		if (sdc_is_architecture(name) && !sdc_architectures_add(list, name))
			status = sdc_fail(report, SIDECAR_LIMIT_EXCEEDED, folder,
				"is for over %zu architectures" SDC_FIX "remove some", list->count);
	}
	if (status == SIDECAR_OK && errno)
		status = sdc_fail_errno(report, errno, folder, "list this folder");
	closedir(entries);
	return status;
}
