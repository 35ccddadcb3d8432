/* Loads the package's DLLs, and those that they need from outside it. */
#include "common/text.h"
#include "runtime/load/windows/load_dll.h"
#include "runtime/probe/windows/run.h"

static struct kept {
	uint64_t index;
	int fd;
	char name[SIDECAR_NAME_SIZE];
	struct sdc_library library;
	size_t rank; /* from 1, if symbols are looked up in it */
} * kept;
static size_t kept_count, searched_count;

static void pass_on(const struct sdc_report *report, struct sdc_message *answer)
{
	const struct sidecar_error *verdict = &report->verdict;

	sdc_refuse(answer, verdict->status, "%s" SDC_FIX "%s",
		sdc_finding_part(verdict, verdict->cause).text,
		sdc_finding_part(verdict, verdict->fix).text);
}

void sdc_load_keep(const struct sdc_message *request, struct sdc_message *answer)
{
	struct kept *grown = sdc_grow(kept, kept_count, sizeof(*kept));

	if (!grown) {
		sdc_refuse_memory(answer);
		return;
	}
	kept = grown;
	kept[kept_count] = (struct kept){ request->index, .fd = sdc_probe_attached_fd };
	memcpy(kept[kept_count++].name, request->name, sizeof(kept->name));
}

/* The host refers only to files that it has sent, so the search always succeeds. */
static struct kept *file_of(const struct sdc_message *request)
{
	struct kept *file = kept;

	while (file->index != request->index)
		file++;
	return file;
}

bool sdc_load_is_kept(const char *path)
{
	for (size_t i = 0; i < kept_count; i++) {
		if (sdc_os_is_file_at(kept[i].fd, path))
			return true;
	}
	return false;
}

void sdc_load_external(const struct sdc_message *request, struct sdc_message *answer)
{
	struct sdc_report report = SDC_REPORT_INIT;
	void *library;

	sdc_other_copies_watch(false);
	if (sdc_dll_load_external(NULL, request->name, request->text, &library, &report) !=
		SIDECAR_OK)
		pass_on(&report, answer);
	else if (!sdc_linker_path(library, answer->text))
		answer->text[0] = '\0';
	sdc_other_copies_watch(true);
}

void sdc_load_library(const struct sdc_message *request, struct sdc_message *answer)
{
	struct kept *file = file_of(request);
	const struct sdc_held_dll dll = { file->name, file->fd, request->flag };
	struct sdc_report report = SDC_REPORT_INIT;
	void *library;
	char *path;

	if (sdc_dll_load(&dll, &library, &report) != SIDECAR_OK) {
		pass_on(&report, answer);
		return;
	}
	file->library = sdc_library_of(library);
	path = sdc_linker_copy_name(library);
	if (path)
		sdc_python_add_library(file->name, path, answer);
	else
		sdc_refuse_memory(answer);
	free(path);
}

/* The format has no such request, since a DLL has only the name of its file. */
void sdc_load_alias(const struct sdc_message *request, struct sdc_message *answer)
{
	sdc_refuse(answer, SIDECAR_USAGE, "a DLL cannot have the alias %s", request->name);
}

void sdc_load_search(const struct sdc_message *request, struct sdc_message *answer)
{
	(void)answer;
	file_of(request)->rank = ++searched_count;
}

void *sdc_load_symbol(const char *name)
{
	size_t best = SIZE_MAX;
	void *found = NULL;

	for (size_t i = 0; i < kept_count; i++) {
		void *address = kept[i].rank > 0 && kept[i].rank < best
			? sdc_linker_symbol(&kept[i].library, name)
			: NULL;

		if (address) {
			found = address;
			best = kept[i].rank;
		}
	}
	return found;
}
