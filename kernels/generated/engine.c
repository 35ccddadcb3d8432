#include "engine.h"

#include <stdlib.h>

#include "../reference.h"
#include "launcher.h"
#include "query.h"

/* ISO C has no cast from an object pointer to a function pointer; POSIX promises that it works. */
#define CALL(engine, name) (__extension__(name##_fn *) sidecar_symbol((engine)->backend, #name))

struct loaded_kernel {
	struct loaded_kernel *next;
	const struct sidecar_operation *operation;
	struct rowops_kernel *kernel;
};

/* One call, with its buffers in host memory. */
struct call {
	struct problem p;
	const void *inputs[OUT];
	struct weights *weights; /* for a product, whose second input is their image */
	float *out;
};

/* Always returns false. */
static bool decline(struct engine *engine, const char *reason)
{
	snprintf(engine->note, sizeof(engine->note), "%s", reason);
	return false;
}

static bool succeeded(struct engine *engine, int error)
{
	return !error || decline(engine, CALL(engine, rowops_error_string)(error));
}

static size_t buffer_size(const struct problem *p, int buffer, size_t rows)
{
	if (p->operation == MATMUL)
		return rows *
			(buffer == OUT ? p->n * sizeof(float) : p->columns * sizeof(rowops_bf16));
	return (buffer == WEIGHTS || buffer == BIASES ? 1 : rows) * p->columns * sizeof(float);
}

/* sidecar_file() hashes the cubin again, so one that has changed since the open is refused. */
static struct rowops_kernel *load_kernel(
	struct engine *engine, const struct sidecar_operation *operation)
{
	struct loaded_kernel *loaded;
	struct sidecar_error error;
	const void *cubin;
	size_t size;

	for (loaded = engine->kernels; loaded; loaded = loaded->next) {
		if (loaded->operation == operation)
			return loaded->kernel;
	}
	if (sidecar_file(engine->backend, operation->files[0], &cubin, &size, &error)) {
		snprintf(engine->note, sizeof(engine->note), "%s: %s",
			sidecar_status_name(error.status), error.message);
		return NULL;
	}
	loaded = malloc(sizeof(*loaded));
	if (!loaded)
		decline(engine, "out of memory");
	if (!loaded ||
		!succeeded(engine, CALL(engine, rowops_kernel_load)(&loaded->kernel, cubin))) {
		sidecar_file_release(engine->backend, operation->files[0]);
		free(loaded);
		return NULL;
	}
	loaded->operation = operation;
	loaded->next = engine->kernels;
	engine->kernels = loaded;
	return loaded->kernel;
}

/* Puts @size bytes in a new device buffer of @padded_size, with zeros after them. */
static int upload(
	struct engine *engine, void **device, const void *bytes, size_t size, size_t padded_size)
{
	void *zeros = calloc(padded_size - size + 1, 1);
	int error = zeros ? CALL(engine, rowops_alloc)(device, padded_size) : ROWOPS_NO_MEMORY;

	if (!error)
		error = CALL(engine, rowops_upload)(*device, bytes, size, NULL);
	if (!error && padded_size > size)
		error = CALL(engine, rowops_upload)(
			(char *)*device + size, zeros, padded_size - size, NULL);
	free(zeros);
	return error;
}

/* An image that is prepared again often has the same address, so only its version is compared. */
static int upload_weights(struct engine *engine, struct weights *weights)
{
	const struct bf16_image *image = &weights->image;
	size_t size = image->n * image->k * sizeof(rowops_bf16);
	int error;

	if (weights->version_on_device == image->version)
		return 0;
	CALL(engine, rowops_free)(weights->on_device);
	weights->on_device = NULL;
	error = upload(engine, &weights->on_device, image->values, size, size);
	weights->version_on_device = error ? 0 : image->version;
	return error;
}

static int launch(struct engine *engine, const struct call *call,
	const struct sidecar_operation *operation, const struct rowops_kernel *kernel)
{
	const struct problem *p = &call->p;
	size_t size = buffer_size(p, OUT, p->rows), bucket = operation->max_m;
	void *buffers[BUFFERS] = { 0 }, *result = malloc(size);
	int error = result ? 0 : ROWOPS_NO_MEMORY;

	for (int i = 0; !error && i < OUT; i++) {
		if (call->inputs[i])
			error = upload(engine, &buffers[i], call->inputs[i],
				buffer_size(p, i, p->rows), buffer_size(p, i, bucket));
	}
	if (!error && call->weights) {
		error = upload_weights(engine, call->weights);
		buffers[SECOND] = call->weights->on_device;
	}
	if (!error)
		error = CALL(engine, rowops_alloc)(&buffers[OUT], buffer_size(p, OUT, bucket));
	if (!error)
		error = (__extension__(rowops_kernel_launch_fn *) operation->address)(
			kernel, buffers, NULL);
	if (!error)
		error = CALL(engine, rowops_download)(result, buffers[OUT], size, NULL);
	if (!error)
		memcpy(call->out, result, size);
	for (int i = 0; i < BUFFERS; i++) {
		if (i != SECOND || !call->weights)
			CALL(engine, rowops_free)(buffers[i]);
	}
	free(result);
	return error;
}

static bool run_on_gpu(struct engine *engine, const struct call *call)
{
	struct operation_name name = name_operation(&call->p);
	struct sidecar_query query = { sizeof(query), engine->device, name.family, name.data_type,
		name.layout, call->p.rows, call->p.columns, call->p.n, 0 };
	const struct sidecar_operation *operation;
	const struct rowops_kernel *kernel;
	enum sidecar_selection selection;

	if (!engine->backend)
		return decline(engine, "there is no backend");
	selection = sidecar_select(engine->backend, &query, &operation);
	if (selection != SIDECAR_SELECTED)
		return decline(engine, sidecar_selection_reason(selection));
	if (!succeeded(engine, CALL(engine, rowops_set_device)(engine->device)))
		return false;
	kernel = load_kernel(engine, operation);
	if (!kernel || !succeeded(engine, launch(engine, call, operation, kernel)))
		return false;
	snprintf(engine->note, sizeof(engine->note), "%s", operation->files[0]);
	return true;
}

static bool run_on_cpu(struct engine *engine, const struct call *call)
{
	const struct problem *p = &call->p;
	const void *const *in = call->inputs;
	size_t count = buffer_size(p, OUT, p->rows) / sizeof(float);
	double *exact = calloc(count, sizeof(*exact));

	if (!exact)
		return decline(engine, "out of memory");
	if (call->weights)
		reference_matmul(
			exact, in[FIRST], call->weights->image.values, p->rows, p->columns, p->n);
	else if (p->operation == RMSNORM)
		reference_rmsnorm(
			exact, in[FIRST], in[SECOND], in[WEIGHTS], p->rows, p->columns, p->epsilon);
	else if (p->operation == LAYERNORM)
		reference_layernorm(
			exact, in[FIRST], in[WEIGHTS], in[BIASES], p->rows, p->columns, p->epsilon);
	else if (p->operation == SOFTMAX)
		reference_softmax(exact, in[FIRST], p->rows, p->columns);
	else
		reference_swiglu(exact, in[FIRST], in[SECOND], count);
	for (size_t i = 0; i < count; i++)
		call->out[i] = (float)exact[i];
	free(exact);
	return true;
}

static enum engine_result run(struct engine *engine, const struct call *call)
{
	if (call->p.rows == 0 || call->p.columns == 0) {
		decline(engine, "the output is empty");
		return ENGINE_ON_CPU;
	}
	if (run_on_gpu(engine, call))
		return ENGINE_ON_GPU;
	return run_on_cpu(engine, call) ? ENGINE_ON_CPU : ENGINE_FAILED;
}

enum engine_result engine_rows(
	struct engine *engine, const struct problem *p, float *out, const float *const inputs[OUT])
{
	struct call call = { { p->operation, p->rows, p->columns, .epsilon = p->epsilon },
		{ inputs[FIRST], inputs[SECOND], inputs[WEIGHTS], inputs[BIASES] }, NULL, out };

	if (p->operation > SWIGLU || !inputs[FIRST] ||
		(p->operation == SWIGLU && !inputs[SECOND])) {
		decline(engine, "this is not a row operation, or an input is missing");
		return ENGINE_FAILED;
	}
	call.p.flags = (inputs[SECOND] ? RESIDUAL : 0) | (inputs[WEIGHTS] ? WEIGHT : 0) |
		(inputs[BIASES] ? BIAS : 0);
	return run(engine, &call);
}

enum engine_result engine_matmul(
	struct engine *engine, float *out, const rowops_bf16 *a, size_t m, struct weights *weights)
{
	const struct bf16_image *image = &weights->image;
	struct call call = { { MATMUL, m, image->k, .n = image->n }, { a }, weights, out };

	if (image->version == 0) {
		decline(engine, "the weights have not been prepared");
		return ENGINE_FAILED;
	}
	return run(engine, &call);
}

void engine_free_weights(struct engine *engine, struct weights *weights)
{
	if (weights->on_device)
		CALL(engine, rowops_free)(weights->on_device);
	free(weights->image.values);
	*weights = (struct weights){ 0 };
}

void engine_end(struct engine *engine)
{
	while (engine->kernels) {
		struct loaded_kernel *loaded = engine->kernels;

		engine->kernels = loaded->next;
		CALL(engine, rowops_kernel_unload)(loaded->kernel);
		sidecar_file_release(engine->backend, loaded->operation->files[0]);
		free(loaded);
	}
}
