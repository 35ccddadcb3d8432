/* Calls the CUDA driver, and explains its errors. The error numbers are from cuda.h. */
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "runtime/advice.h"
#include "runtime/gpu/cuda.h"
#include "runtime/probe/probe.h"

enum { ERROR_STUB = 34, ERROR_NO_DEVICE = 100 };

static struct sdc_cuda cuda;
static char driver_path[SDC_PATH_MAX];
static bool found;
static int device;
static void *context;

void (*sdc_on_mps_work)(bool outstanding);

static const struct known_error {
	int error;
	enum sidecar_status status;
	const char *cause, *fix;
} known_errors[] = {
	{ 2, SIDECAR_DEVICE_BUSY, "the GPU has no memory left",
		"stop what fills it, or choose another" },
	{ ERROR_STUB, SIDECAR_NO_DRIVER, "that is the toolkit's stub, not a driver",
		"take its stubs folder off the library path" },
	{ 35, SIDECAR_DRIVER_TOO_OLD, "the driver is older than the package's CUDA runtime",
		"update it, or use a package for an older CUDA" },
	{ 36, SIDECAR_DRIVER_TOO_OLD, "the package makes a call that needs a newer driver",
		"update it, or use a package for an older CUDA" },
	{ 46, SIDECAR_DEVICE_BUSY, "another process holds the GPU, or its compute mode forbids use",
		"see nvidia-smi" },
	{ ERROR_NO_DEVICE, SIDECAR_NO_DEVICE, "the driver sees no GPU",
		"check nvidia-smi, and in a container its --gpus option" },
	{ 209, SIDECAR_UNSUPPORTED_DEVICE,
		"the library has no code for this GPU, though the registry says so",
		"build it for every target in SIDECAR_CUDA" },
	{ 221, SIDECAR_DRIVER_FAILED, "the driver's PTX compiler is missing",
		"install libnvidia-ptxjitcompiler" },
	{ 222, SIDECAR_DRIVER_TOO_OLD, "the package's PTX is newer than the driver",
		"update it, or use a package with a cubin for this GPU" },
	{ 223, SIDECAR_UNSUPPORTED_DEVICE,
		"the package runs on this GPU only through PTX, and compiling that is turned off",
		"unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT, or use a package with a cubin" },
	{ 227, SIDECAR_DRIVER_TOO_OLD, "the driver's loader is too old for the package's fatbin",
		"update it, or use a package for an older CUDA" },
	{ 802, SIDECAR_DRIVER_FAILED, "the system is not ready", "start nvidia-fabricmanager" },
	{ 803, SIDECAR_DRIVER_FAILED,
		"this library and the kernel module are from different drivers",
		"reboot after an update, or take a container's own libcuda off the library path" },
	{ 804, SIDECAR_DRIVER_FAILED, "this GPU cannot use a forward-compatibility library",
		"take cuda/compat off the library path, or update the driver" },
	{ 805, SIDECAR_DRIVER_FAILED, "the MPS control daemon or server cannot be reached",
		"start it, or check CUDA_MPS_PIPE_DIRECTORY" },
	{ 806, SIDECAR_DRIVER_FAILED, "a call to the MPS server has failed",
		"see its log, and restart it" },
	{ 807, SIDECAR_DEVICE_BUSY,
		"the MPS server is not ready for new clients, as after a fatal fault",
		"try again" },
	{ 808, SIDECAR_DEVICE_BUSY, "the MPS server has no room for another client", "stop one" },
	{ 809, SIDECAR_DEVICE_BUSY, "the MPS server has no room for more connections",
		"stop a client, or lower CUDA_DEVICE_MAX_CONNECTIONS" },
	{ 810, SIDECAR_DRIVER_FAILED, "the MPS server has ended this client",
		"see its log, and try again" },
	{ 811, SIDECAR_UNSUPPORTED_DEVICE,
		"the package uses dynamic parallelism, which this configuration, such as MPS, does "
		"not support",
		"run it without MPS" },
	{ 919, SIDECAR_DEVICE_BUSY, "the GPU fabric is not ready yet",
		"try again later, check nvidia-fabricmanager, or raise "
		"CUDA_FABRIC_INIT_TIMEOUT_MS" },
};

static const struct known_error *find_known_error(int error)
{
	for (size_t i = 0; i < ARRAY_LEN(known_errors); i++) {
		if (known_errors[i].error == error)
			return &known_errors[i];
	}
	return NULL;
}

static const char *name_of(int error)
{
	const char *name = NULL;

	return cuda.error_name && cuda.error_name(error, &name) == 0 && name ? name : "CUDA error";
}

/* Returns whether the call succeeded. */
static bool check(const char *call, int error, struct sdc_message *answer)
{
	static const struct known_error unknown = { 0, SIDECAR_DRIVER_FAILED,
		"the driver is not working", SDC_CHECK_DRIVER };
	const struct known_error *known =
		find_known_error(error) ? find_known_error(error) : &unknown;
	const char *visible = error == ERROR_NO_DEVICE ? getenv("CUDA_VISIBLE_DEVICES") : NULL;

	if (error == 0)
		return true;
	sdc_refuse(answer, known->status, "%s gave %s %d with %.300s: %s%s%.100s%s" SDC_FIX "%s",
		call, name_of(error), error, driver_path, known->cause,
		visible ? " (CUDA_VISIBLE_DEVICES is \"" : "", visible ? visible : "",
		visible ? "\")" : "", known->fix);
	return false;
}

static bool is_absent(const struct sdc_load_error *error)
{
	return sdc_starts_with(error->text, sdc_driver_file) && strstr(error->text, "No such file");
}

/* With its GPUs hidden, or with a stub, the driver's own answer is the cause. */
static bool start_driver(struct sdc_message *answer)
{
	const int error = cuda.init(0);
	const bool is_plain =
		error == ERROR_STUB || (error == ERROR_NO_DEVICE && getenv("CUDA_VISIBLE_DEVICES"));

	return !(error && !is_plain && sdc_module_explain_failure(answer)) &&
		check("cuInit", error, answer);
}

static bool open_driver(const char *path, struct sdc_message *answer)
{
	struct sdc_load_error error = { 0 };
	bool complete =
		cuda.library ? sdc_cuda_is_complete(&cuda) : sdc_cuda_open(&cuda, path, &error);

	if (!cuda.library && sdc_ends_with(path, " (deleted)"))
		sdc_refuse(answer, SIDECAR_DRIVER_FAILED,
			"the NVIDIA driver was replaced after this process loaded it" SDC_FIX
			"restart the process");
	else if (!cuda.library && !(is_absent(&error) && sdc_module_explain_no_library(answer)))
		sdc_refuse(answer, SIDECAR_NO_DRIVER,
			"there is no NVIDIA driver (%.400s)" SDC_FIX
			"install the NVIDIA driver, or in a container pass the GPU in",
			error.text);
	if (!cuda.library)
		return false;
	sdc_cuda_describe_driver(&cuda, &answer->gpu);
	snprintf(driver_path, sizeof(driver_path), "%s", answer->gpu.driver_path);
	if (cuda.init && !start_driver(answer))
		return false;
	if (!complete)
		sdc_refuse(answer, SIDECAR_DRIVER_FAILED,
			"%.400s lacks the CUDA driver's functions" SDC_FIX
			"install the driver again",
			driver_path);
	return complete;
}

void sdc_driver_find_device(const struct sdc_message *request, struct sdc_message *answer)
{
	struct sdc_gpu *gpu = &answer->gpu;

	found = false;
	if (!open_driver(request->text, answer) ||
		!check("cuDeviceGetCount", cuda.device_count(&gpu->count), answer) ||
		!check("cuDeviceGetCount", gpu->count > 0 ? 0 : ERROR_NO_DEVICE, answer))
		return;
	if (request->device >= gpu->count) {
		sdc_refuse(answer, SIDECAR_NO_DEVICE,
			"there is no GPU %d: the driver sees %d, counted from 0" SDC_FIX
			"choose one of those, or check CUDA_VISIBLE_DEVICES",
			(int)request->device, gpu->count);
		return;
	}
	found = check("cuDeviceGet", cuda.device(&device, (int)request->device), answer) &&
		check("cuDeviceGetAttribute", sdc_cuda_describe_device(&cuda, device, gpu), answer);
}

/* The CUDA runtime in the backend will use this same primary context. */
void sdc_driver_make_context(struct sdc_message *answer)
{
	size_t unused = 0, total = 0;

	/* The host sends this request without waiting to learn whether a device was found. */
	if (!found || !cuda.retain_context ||
		!check("cuDevicePrimaryCtxRetain", cuda.retain_context(&context, device), answer) ||
		!cuda.memory || !cuda.set_context || cuda.set_context(context) != 0)
		return;
	if (cuda.memory(&unused, &total) == 0) {
		answer->free_memory = unused;
		answer->total_memory = total;
	}
	/* Run the test as the host will, with no current context. */
	cuda.set_context(NULL);
}

static void *reset_context(void *unused)
{
	cuda.reset_context(device);
	return unused;
}

/* A thread does it, so that the probe still exits on time if the driver hangs. */
void sdc_driver_drop_context(void)
{
	static struct sdc_thread thread;

	if (context && cuda.reset_context)
		(void)sdc_os_thread_start(&thread, reset_context, NULL);
}

/* The errors after which a context is unusable: a trap, a bad address, a failed assertion... */
static bool is_crash(int error)
{
	return error == 226 || error == 700 || error == 702 || error == 710 ||
		(error >= 714 && error <= 719) || error == 721;
}

static const char *cause_of_crash(int error)
{
	if (error == 226)
		return "which the GPU has contained: a bad access to a peer's memory, or a "
		       "hardware error";
	if (error == 702)
		return "as it ran for longer than the display's watchdog allows";
	return error == 721 ? "as it left tensor memory allocated"
			    : "as a trap or a bad address does";
}

static void tell_of_work(bool outstanding)
{
	int mps = 0;

	if (sdc_on_mps_work && found && cuda.attribute(&mps, SDC_CUDA_MPS, device) == 0 && mps)
		sdc_on_mps_work(outstanding);
}

void sdc_driver_begin_test(void)
{
	tell_of_work(true);
}

bool sdc_driver_explain(const char *function, int result, struct sdc_message *answer)
{
	int state = 0;

	if (!cuda.init)
		return false;
	/* A kernel fault stays with the context, so it shows here even if the test ignored it. */
	if (context && cuda.set_context && cuda.synchronize && cuda.set_context(context) == 0)
		state = cuda.synchronize();
	tell_of_work(false);
	if (is_crash(state) || is_crash(result)) {
		state = is_crash(state) ? state : result;
		sdc_refuse(answer, SIDECAR_SMOKE_CRASHED,
			"a kernel of %s crashed on the GPU with %s %d, %s" SDC_FIX "%s", function,
			name_of(state), state, cause_of_crash(state),
			state == 702 ? "shorten the kernel, or use a GPU that drives no display"
				     : "run it under compute-sanitizer");
		return true;
	}
	return find_known_error(result) && !check(function, result, answer);
}
