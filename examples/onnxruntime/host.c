/*
 * A host that runs a convolution on ONNX Runtime's CUDA provider if that passes sidecar's checks,
 * and with its own code otherwise. It does not link to ONNX Runtime.
 */
#include <math.h>

#include <sidecar.h>

#include "convolution.h"

SIDECAR_DECLARE(onnxruntime_cuda13);

/* ONNX Runtime keeps its providers loaded, so the package stays open until the process ends. */
static bool convolve_on_gpu(struct convolution *data)
{
	static struct sidecar *package;
	struct sidecar_error error;
	api_base_fn *api_base;

	if (sidecar_open(onnxruntime_cuda13, "backends/onnxruntime", NULL, &package, &error) !=
		SIDECAR_OK) {
		printf("no GPU backend (%s): %s\n", sidecar_status_name(error.status),
			error.message);
		return false;
	}
	api_base = __extension__(api_base_fn *) sidecar_symbol(package, "OrtGetApiBase");
	if (convolve(api_base, 0, data))
		return true;
	printf("the GPU backend failed: %s\n", data->error);
	return false;
}

int main(void)
{
	static struct convolution data;
	double worst = 0, largest = 0;
	bool on_gpu;

	make_inputs(1, &data);
	on_gpu = convolve_on_gpu(&data);
	for (int i = 0; !on_gpu && i < CELLS; i++)
		data.y[i] = (float)reference_cell(&data, i);
	for (int i = 0; i < CELLS; i++) {
		const double want = reference_cell(&data, i);

		worst = fmax(worst, isfinite(data.y[i]) ? fabs(data.y[i] - want) : INFINITY);
		largest = fmax(largest, fabs(want));
	}
	printf("computed on %s; it differs from float64 by %.1e of the largest result\n",
		on_gpu ? "CUDA" : "the CPU", worst / largest);
	return worst <= 1e-4 * largest ? 0 : 1;
}
