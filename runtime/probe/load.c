/* Takes the plan's steps with the loader that the host will use. */
#include <stdlib.h>

#include "runtime/probe/probe.h"

static struct sdc_loader loader;

void sdc_load_step(const struct sdc_message *request, struct sdc_message *answer)
{
	struct sdc_load_step step = { SDC_LOAD_LIBRARY, NULL, request->index, request->name,
		request->text,
		request->flag ? SDC_ALIAS_REQUIRED : (enum sdc_alias_rule)request->device,
		request->flag, -1 };
	struct sdc_report report = SDC_REPORT_INIT;
	const struct sidecar_error *verdict = &report.verdict;
	char *path;

	if (request->type != SDC_ASK_LOAD)
		step.kind = request->type == SDC_ASK_ALIAS ? SDC_LOAD_ALIAS : SDC_LOAD_EXTERNAL;
	if (step.kind != SDC_LOAD_EXTERNAL)
		sdc_loaded_find_file(request, &step);
	sdc_loaded_watch(step.kind != SDC_LOAD_EXTERNAL);
	if (sdc_loader_step(&loader, &step, answer->text, &report) != SIDECAR_OK)
		sdc_refuse(answer, verdict->status, "%s" SDC_FIX "%s",
			sdc_finding_part(verdict, verdict->cause).text,
			sdc_finding_part(verdict, verdict->fix).text);
	sdc_loaded_watch(true);
	if (answer->status != SIDECAR_OK || step.kind != SDC_LOAD_LIBRARY)
		return;
	path = sdc_linker_copy_name(loader.libraries[step.index]);
	if (path)
		sdc_python_add_library(step.file, path, answer);
	else
		sdc_refuse_memory(answer);
	free(path);
}

void sdc_load_search(const struct sdc_message *request, struct sdc_message *answer)
{
	if (!sdc_loader_search(&loader, request->index))
		sdc_refuse_memory(answer);
}

void *sdc_load_symbol(const char *name)
{
	return sdc_loader_symbol(&loader, name);
}
