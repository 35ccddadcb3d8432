/*
 * A host that uses ggml's CUDA backend if it passes sidecar's checks, and the CPU otherwise.
 * Usage: host [PATH OF libggml-cpu.so]
 */
#include <math.h>
#include <stdio.h>

#include <sidecar.h>

#include "product.h"

SIDECAR_DECLARE(ggml_cuda13);

static void report(const struct sidecar_error *error)
{
	printf("no GPU backend (%s): %s\n", sidecar_status_name(error->status), error->message);
}

static struct sidecar_pending *begin_opening(void)
{
	const struct sidecar_variant variant = { ggml_cuda13, "backends/ggml" };
	struct sidecar_pending *pending;
	struct sidecar_error error;

	if (sidecar_open_begin(&variant, 1, NULL, &pending, &error) != SIDECAR_OK)
		report(&error);
	return pending;
}

/* ggml keeps the backend loaded, so the package stays open until the process ends. */
static ggml_backend_t choose_backend(struct sidecar_pending *pending)
{
	static struct sidecar *package;
	struct sidecar_error error;
	ggml_backend_reg_t cuda = NULL;
	ggml_backend_t backend = NULL;

	if (pending && sidecar_open_finish(pending, &package, NULL, &error) != SIDECAR_OK)
		report(&error);
	if (package)
		cuda = ggml_backend_load(sidecar_library_path(package, "libggml-cuda.so"));
	if (cuda && ggml_backend_reg_dev_count(cuda) > 0)
		backend = ggml_backend_dev_init(ggml_backend_reg_dev_get(cuda, 0), NULL);
	return backend ? backend : ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
}

int main(int argc, char **argv)
{
	static struct inputs inputs;
	static float got[CELLS], want[CELLS];
	struct sidecar_pending *pending = begin_opening();
	ggml_backend_t cpu, chosen;
	float worst = 0, largest = 0;

	if (argc > 1)
		ggml_backend_load(argv[1]);
	cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
	if (!cpu) {
		sidecar_open_cancel(pending);
		fprintf(stderr, "give the path of ggml's CPU backend, libggml-cpu.so\n");
		return 2;
	}
	/* An engine would read its weights here, while the package is hashed and tested. */
	make_inputs(1, &inputs);
	chosen = choose_backend(pending);
	if (multiply(chosen, &inputs, got) != GGML_STATUS_SUCCESS ||
		multiply(cpu, &inputs, want) != GGML_STATUS_SUCCESS)
		return 1;
	for (int i = 0; i < CELLS; i++) {
		worst = fmaxf(worst, isfinite(got[i]) ? fabsf(got[i] - want[i]) : INFINITY);
		largest = fmaxf(largest, fabsf(want[i]));
	}
	printf("computed on %s; it differs from the CPU by %.1e of the largest result\n",
		ggml_backend_name(chosen), (double)(worst / largest));
	ggml_backend_free(chosen);
	ggml_backend_free(cpu);
	return worst <= 5e-3F * largest ? 0 : 1;
}
