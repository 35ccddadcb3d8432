/* A smoke test for ONNX Runtime's CUDA provider: one convolution, and a float64 reference. */
#include <stdlib.h>

#include <sidecar_test.h>

#include "convolution.h"

enum { NOT_COMPUTED = 1000 };

sidecar_test_fn onnx_smoke, onnx_smoke_reference;

static struct convolution data;

/* sidecar can explain CUDA's error codes, which ONNX Runtime gives only in its messages. */
static int error_code(const char *message)
{
	const char *found = strstr(message, "CUDA failure ");
	const long code = found ? strtol(found + strlen("CUDA failure "), NULL, 10) : 0;

	return code > 0 && code < NOT_COMPUTED ? (int)code : NOT_COMPUTED;
}

int onnx_smoke(const struct sidecar_test *test, double *out, size_t *count)
{
	api_base_fn *api_base = __extension__(api_base_fn *) test->symbol(test, "OrtGetApiBase");

	make_inputs(test->seed, &data);
	if (!convolve(api_base, test->device, &data)) {
		fprintf(stderr, "%s\n", data.error);
		return error_code(data.error);
	}
	for (int i = 0; i < CELLS; i++)
		out[i] = data.y[i];
	*count = CELLS;
	return 0;
}

int onnx_smoke_reference(const struct sidecar_test *test, double *out, size_t *count)
{
	make_inputs(test->seed, &data);
	for (int i = 0; i < CELLS; i++)
		out[i] = reference_cell(&data, i);
	*count = CELLS;
	return 0;
}
