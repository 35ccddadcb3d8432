/* Reads the host's requests, and dispatches each to its handler. */
#include <string.h>

#include "common/util.h"
#include "runtime/probe/probe.h"

static void find_symbol(const struct sdc_message *request, struct sdc_message *answer)
{
	if (!sdc_load_symbol(request->name))
		sdc_refuse(answer, SIDECAR_SYMBOL_MISSING,
			"does not export %s" SDC_FIX "give it default visibility and extern \"C\" "
			"linkage, or correct the registry",
			request->name);
}

static void read_abi(const struct sdc_message *request, struct sdc_message *answer)
{
	void *address = sdc_load_symbol(request->name);
	uint32_t (*function)(void);

	find_symbol(request, answer);
	if (!address)
		return;
	memcpy(&function, &address, sizeof(function));
	answer->number = function();
}

static void find_device(const struct sdc_message *request, struct sdc_message *answer)
{
	const struct sdc_gpu *gpu = &answer->gpu;

	if (request->type == SDC_ASK_VULKAN)
		sdc_vulkan_find_device(request, answer);
	else if (request->type == SDC_ASK_HIP)
		sdc_hip_find_device(request, answer);
	else
		sdc_driver_find_device(request, answer);
	if (answer->status != SIDECAR_OK)
		return;
	answer->device = gpu->index;
	memcpy(answer->name, gpu->pci, sizeof(gpu->pci));
	answer->flag = gpu->knows_free;
	answer->free_memory = gpu->free_memory;
	answer->total_memory = gpu->total_memory;
}

int sdc_serve(int channel)
{
	static sdc_handler *const handlers[] = {
		[SDC_ASK_DEVICE] = find_device,
		[SDC_ASK_VULKAN] = find_device,
		[SDC_ASK_HIP] = find_device,
		[SDC_ASK_PYTHON] = sdc_python_begin,
		[SDC_ASK_KEEP] = sdc_loaded_answer,
		[SDC_ASK_LOAD_EXTERNAL] = sdc_load_step,
		[SDC_ASK_LOAD] = sdc_load_step,
		[SDC_ASK_ALIAS] = sdc_load_step,
		[SDC_ASK_RESERVE_NAME] = sdc_loaded_answer,
		[SDC_ASK_SEARCH] = sdc_load_search,
		[SDC_ASK_SYMBOL] = find_symbol,
		[SDC_ASK_ABI] = read_abi,
		[SDC_ASK_TEST] = sdc_smoke_run_test,
		[SDC_ASK_REFERENCE] = sdc_smoke_run_reference,
		[SDC_ASK_VARIABLE] = sdc_program_set_variable,
		[SDC_ASK_RUN] = sdc_program_run,
		[SDC_ASK_OTHER_COPIES] = sdc_loaded_answer,
		[SDC_ASK_OUTSIDE] = sdc_loaded_answer,
	};
	struct sdc_message request;

	sdc_probe_channel = channel;
	while (sdc_message_receive(channel, &request, &sdc_probe_attached_fd) == 0) {
		struct sdc_message answer = { .type = SDC_ANSWER };

		if (request.type == SDC_ASK_CONTEXT) {
			sdc_smoke_prepare();
			continue;
		}
		if (request.type == SDC_ASK_LINGER) {
			if (request.flag)
				sdc_driver_drop_context();
			return (int)request.number;
		}
		if (request.type < SDC_ASK_DEVICE || request.type >= ARRAY_LEN(handlers) ||
			!handlers[request.type])
			break;
		handlers[request.type](&request, &answer);
		if (sdc_message_send(channel, &answer, -1) != 0)
			break;
	}
	return -1;
}
