#include "runtime/open_request.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/arguments.h"

/* Copies @count items, or with NULL @items only makes room for them. */
static void *copy_array(
	struct sdc_open_request *request, const void *items, size_t count, size_t item_size)
{
	void **blocks = sdc_grow(request->blocks, request->block_count, sizeof(*blocks));
	void *copy = blocks ? calloc(count, item_size) : NULL;

	if (blocks) {
		request->blocks = blocks;
		blocks[request->block_count++] = copy;
	}
	request->out_of_memory |= !copy;
	return copy && items ? memcpy(copy, items, count * item_size) : copy;
}

static const char *copy_string(struct sdc_open_request *request, const char *string)
{
	return string ? copy_array(request, string, strlen(string) + 1, 1) : NULL;
}

static const char *const *copy_strings(struct sdc_open_request *request, const char *const *strings)
{
	const char **copy;
	size_t count = 0;

	if (!strings)
		return NULL;
	while (strings[count])
		count++;
	copy = copy_array(request, NULL, count + 1, sizeof(*copy));
	for (size_t i = 0; copy && i < count; i++)
		copy[i] = copy_string(request, strings[i]);
	return copy;
}

static void copy_options(struct sdc_open_request *request)
{
	struct sidecar_options *options = &request->options;

	options->size = sizeof(*options);
	options->remember_in = copy_string(request, options->remember_in);
	options->store = copy_string(request, options->store);
	options->probe = copy_string(request, options->probe);
	options->probe_command = copy_strings(request, options->probe_command);
	options->library_folders = copy_strings(request, options->library_folders);
	if (!options->devices)
		return;
	request->callers_verdicts = options->verdicts;
	options->devices = copy_array(
		request, options->devices, options->device_count, sizeof(*options->devices));
	options->verdicts =
		copy_array(request, NULL, options->device_count, sizeof(*options->verdicts));
}

enum sidecar_status sdc_open_request_copy(struct sdc_open_request *request,
	const struct sidecar_variant *variants, size_t count, const struct sidecar_options *options,
	struct sdc_report *report)
{
	enum sidecar_status status = sdc_options_read(options, &request->options, report);

	if (status != SIDECAR_OK)
		return status;
	copy_options(request);
	request->variants = copy_array(request, variants, count, sizeof(*variants));
	request->count = count;
	for (size_t i = 0; request->variants && i < count; i++)
		request->variants[i].directory = copy_string(request, variants[i].directory);
	return request->out_of_memory ? sdc_fail_memory(report) : SIDECAR_OK;
}

void sdc_open_request_free(struct sdc_open_request *request)
{
	for (size_t i = 0; i < request->block_count; i++)
		free(request->blocks[i]);
	free(request->blocks);
}
