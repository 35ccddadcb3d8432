/*
 * The probe: the child process in which a package's code first runs, so that a crash or a hang
 * cannot harm the host. libsidecar embeds it twice: as a small program, and as a library for hosts
 * that act as their own probe. runtime/smoke/protocol.h describes the requests that it handles.
 */
#ifndef SDC_RUNTIME_PROBE_PROBE_H
#define SDC_RUNTIME_PROBE_PROBE_H

#include "runtime/load/load.h"
#include "runtime/smoke/protocol.h"

/* Handles one type of request. @answer starts out as a success. */
typedef void sdc_handler(const struct sdc_message *request, struct sdc_message *answer);

/* ---- channel.c ---- */

/* The channel to the host, and the file that was attached to the current request, or -1. */
extern int sdc_probe_channel, sdc_probe_attached_fd;

/* Makes @answer a failure. The format is as for sdc_report_add(); the host adds the file name. */
SDC_PRINTF(3, 4)
void sdc_refuse(struct sdc_message *answer, enum sidecar_status status, const char *format, ...);

void sdc_refuse_memory(struct sdc_message *answer);

/* ---- serve.c ---- */

/* Answers requests until the channel closes. Gives the milliseconds to linger, or -1. */
int sdc_serve(int channel);

/* ---- load.c ---- */

sdc_handler sdc_load_step, sdc_load_search;

/* Looks a symbol up in the package's own libraries. */
void *sdc_load_symbol(const char *name);

/* ---- driver.c ---- */

sdc_handler sdc_driver_find_device;

void sdc_driver_make_context(struct sdc_message *answer);

/* Starts to free the context and all its memory. The GPU stays open. */
void sdc_driver_drop_context(void);

/* If set, it is told when the probe, as a client of MPS, may have work on the GPU, and when not. */
extern void (*sdc_on_mps_work)(bool outstanding);

/* Call this before a test function, and sdc_driver_explain() after it. */
void sdc_driver_begin_test(void);

/* If a test's @result, or the GPU's state after it, is a CUDA error: refuses, and returns true. */
bool sdc_driver_explain(const char *function, int result, struct sdc_message *answer);

/* ---- module.c ---- */

/* If NVIDIA's kernel module shows why libcuda is absent, or has failed: refuses, and gives true. */
bool sdc_module_explain_no_library(struct sdc_message *answer);
bool sdc_module_explain_failure(struct sdc_message *answer);

/* ---- vulkan.c and hip.c ---- */

/* These fill in answer->gpu, as sdc_driver_find_device() does for CUDA. */
sdc_handler sdc_vulkan_find_device, sdc_hip_find_device;

/* ---- run_test.c ---- */

/* Creates the CUDA context and the buffers for the results on a thread, which tells the host. */
void sdc_smoke_prepare(void);

sdc_handler sdc_smoke_run_test, sdc_smoke_run_reference;

/* ---- program.c ---- */

sdc_handler sdc_program_set_variable, sdc_program_run;

/* ---- python.c ---- */

void sdc_python_set_runner(sdc_python_runner *runner);

sdc_handler sdc_python_begin;

/* Whether the tests are Python functions. */
bool sdc_python_is_used(void);

/* Records a library that has been loaded, so that such a test can import it. */
void sdc_python_add_library(const char *name, const char *path, struct sdc_message *answer);

/* Calls @function as a sidecar_test_fn. If it does not return, this makes @answer a failure. */
int sdc_python_call(const char *function, struct sidecar_test *test, double *out, size_t *count,
	struct sdc_message *answer);

/* Each system implements the rest in its own folder, such as linux/. */

/* ---- supervise.c ---- */

/* Turns this process into the probe. @in_host says that the program is the host's. */
_Noreturn void sdc_probe_run(bool in_host);

/* ---- loaded.c: the libraries that get loaded, even if they are unloaded again ---- */

/* Starts or stops recording. Libraries that were loaded before the first call do not count. */
void sdc_loaded_watch(bool on);

/* What is loaded while this is on is the GPU driver's, and does not count. */
void sdc_loaded_by_driver(bool on);

/* Records the libraries that are loaded now. Only Linux needs this. */
void sdc_loaded_scan(void);

/* Sets the file of a @step of the package, as the request or an earlier one has given it. */
void sdc_loaded_find_file(const struct sdc_message *request, struct sdc_load_step *step);

/* Answers SDC_ASK_OUTSIDE, and the requests that only Windows has. */
sdc_handler sdc_loaded_answer;

/* ---- test_memory.c ---- */

/* The size that struct sidecar_test had when the library that holds @function was compiled. */
uint32_t sdc_test_struct_size(const void *function);

/* Allocates a buffer between inaccessible pages, so that writing past it crashes. */
void *sdc_guarded_buffer(size_t size);

#endif
