/*
 * An example host: an application that uses the backend when it can. With --backend DIR it opens
 * the backend once, at startup. With --fetch DIR it first downloads the backend, if that fits this
 * machine. It falls back to the CPU for every operation if it has neither flag
 * or sidecar rejects the backend, and for a single operation if the backend does not support it or
 * fails.
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include <sidecar.h>
#include <sidecar_fetch.h>

#include "reference.h"
#include "rowops.h"

SIDECAR_DECLARE(rowops_registry);

#define COLUMNS ((size_t)256)
#define MAX_ELEMENTS ((size_t)257 * COLUMNS)
#define QUESTIONS ((size_t)1)
#define N ((size_t)32)
#define EPSILON 1e-6F
#define SCALE 20

/* ISO C has no cast from an object pointer to a function pointer; POSIX promises that it works. */
#define CALL(backend, name) (__extension__(name##_fn *) sidecar_symbol(backend, #name))

enum kind { RMSNORM, LAYERNORM, SOFTMAX, SWIGLU, SCORE, MATMUL };

/* The output is @rows by @width. */
static const struct step {
	const char *name;
	enum kind kind;
	size_t rows, width;
} steps[] = {
	{ "rmsnorm", RMSNORM, 64, COLUMNS },
	{ "layernorm", LAYERNORM, 64, COLUMNS },
	{ "softmax", SOFTMAX, 64, COLUMNS },
	{ "swiglu", SWIGLU, 64, COLUMNS },
	{ "score K=255", SCORE, QUESTIONS, 255 },
	{ "score K=256", SCORE, QUESTIONS, 256 },
	{ "matmul M=64", MATMUL, 64, N },
	{ "matmul M=256", MATMUL, 256, N },
	{ "matmul M=257", MATMUL, 257, N },
};

/* All inputs and the output. This instance is in host memory; upload() copies it to the device. */
static struct data {
	float x[MAX_ELEMENTS], y[MAX_ELEMENTS], weight[COLUMNS], bias[COLUMNS], out[MAX_ELEMENTS];
	rowops_bf16 a[MAX_ELEMENTS], b[N * COLUMNS];
} data;

static void run_on_cpu(const struct step *step, float *out)
{
	static double exact[MAX_ELEMENTS];
	size_t rows = step->rows, width = step->width;

	switch (step->kind) {
	case RMSNORM:
		reference_rmsnorm(exact, data.x, data.y, data.weight, rows, width, EPSILON);
		break;
	case LAYERNORM:
		reference_layernorm(exact, data.x, data.weight, data.bias, rows, width, EPSILON);
		break;
	case SOFTMAX:
		reference_softmax(exact, data.x, rows, width);
		break;
	case SWIGLU:
		reference_swiglu(exact, data.x, data.y, rows * width);
		break;
	case SCORE:
		reference_score(
			exact, data.x, data.y, rows, width, COLUMNS, ROWOPS_COSINE, SCALE, EPSILON);
		break;
	case MATMUL:
		reference_matmul(exact, data.a, data.b, rows, COLUMNS, width);
	}
	for (size_t i = 0; i < rows * width; i++)
		out[i] = (float)exact[i];
}

static int enqueue(const struct sidecar *backend, const struct step *step, struct data *d,
	const struct sidecar_operation *matmul)
{
	size_t rows = step->rows, width = step->width;

	switch (step->kind) {
	case RMSNORM:
		return CALL(backend, rowops_rmsnorm)(
			d->out, d->x, d->y, d->weight, rows, width, EPSILON, NULL);
	case LAYERNORM:
		return CALL(backend, rowops_layernorm)(
			d->out, d->x, d->weight, d->bias, rows, width, EPSILON, NULL);
	case SOFTMAX:
		return CALL(backend, rowops_softmax)(d->out, d->x, rows, width, NULL);
	case SWIGLU:
		return CALL(backend, rowops_swiglu)(d->out, d->x, d->y, rows * width, NULL);
	case SCORE:
		return CALL(backend, rowops_score)(d->out, d->x, d->y, rows, width, COLUMNS,
			ROWOPS_COSINE, SCALE, EPSILON, NULL);
	case MATMUL:
		return (__extension__(rowops_matmul_fn *) matmul->address)(
			d->out, d->a, d->b, rows, COLUMNS, width, NULL);
	}
	return ROWOPS_BAD_ARGUMENT;
}

/*
 * Writes @out only on success. Sets *note to the matmul function that was selected, or to the
 * reason for a failure.
 */
static bool run_on_backend(const struct sidecar *backend, const struct step *step,
	struct data *device, float *out, const char **note)
{
	static float downloaded[MAX_ELEMENTS];
	const struct sidecar_operation *matmul = NULL;
	size_t size = step->rows * step->width * sizeof(float);
	int error;

	if (step->kind == MATMUL) {
		struct sidecar_query query = { sizeof(query), .family = "matmul",
			.data_type = "bf16", .layout = "nt", .m = step->rows, .k = COLUMNS,
			.n = N };
		enum sidecar_selection selection = sidecar_select(backend, &query, &matmul);

		*note = matmul ? matmul->symbol : sidecar_selection_reason(selection);
		if (!matmul)
			return false;
	}
	error = enqueue(backend, step, device, matmul);
	if (!error)
		error = CALL(backend, rowops_download)(downloaded, device->out, size, NULL);
	if (error)
		*note = CALL(backend, rowops_error_string)(error);
	else
		memcpy(out, downloaded, size);
	return !error;
}

static void make_inputs(void)
{
	for (size_t i = 0; i < MAX_ELEMENTS; i++) {
		data.x[i] = seeded_random(1, i);
		data.y[i] = seeded_random(2, i);
		data.a[i] = to_bf16(data.x[i]);
	}
	for (size_t i = 0; i < N * COLUMNS; i++)
		data.b[i] = to_bf16(data.y[i]);
	for (size_t i = 0; i < COLUMNS; i++) {
		data.weight[i] = seeded_random(3, i);
		data.bias[i] = seeded_random(4, i);
	}
}

/* Copies the data to the device. Returns the copy, or NULL on failure. */
static struct data *upload(const struct sidecar *backend)
{
	void *device = NULL;
	int error = CALL(backend, rowops_alloc)(&device, sizeof(data));

	if (!error)
		error = CALL(backend, rowops_upload)(device, &data, sizeof(data), NULL);
	if (!error)
		return device;
	fprintf(stderr, "the backend failed: %s\n", CALL(backend, rowops_error_string)(error));
	CALL(backend, rowops_free)(device);
	return NULL;
}

static void run(const struct sidecar *backend, const struct step *step, struct data *device)
{
	const char *note = NULL;
	bool accelerated = device && run_on_backend(backend, step, device, data.out, &note);
	size_t count = step->rows * step->width;
	double squares = 0;

	if (!accelerated)
		run_on_cpu(step, data.out);
	for (size_t i = 0; i < count; i++)
		squares += (double)data.out[i] * data.out[i];
	printf("%s on the %s: first %.4f, last %.4f, norm %.3f", step->name,
		accelerated ? "backend" : "CPU", data.out[0], data.out[count - 1], sqrt(squares));
	if (note)
		printf(" (%s)", note);
	putchar('\n');
}

static int show_progress(void *context, const struct sidecar_fetch_progress *progress)
{
	unsigned *shown = context;
	unsigned tenths = progress->total_bytes
		? (unsigned)(10 * progress->downloaded_bytes / progress->total_bytes)
		: 0;

	if (tenths > *shown)
		fprintf(stderr, "downloading the backend: %u%%\n", 10 * tenths);
	*shown = tenths;
	return 0;
}

/* A host with several variants would list them all, best first, and fetch the chosen one. */
static enum sidecar_status choose_and_fetch(
	const char *directory, const char *url, struct sidecar_error *error)
{
	const struct sidecar_variant variant = { rowops_registry, directory };
	struct sidecar_fetch_options options = SIDECAR_FETCH_OPTIONS_INIT;
	enum sidecar_status status = sidecar_choose(&variant, 1, NULL, NULL, error);
	const char *const from[] = { url, NULL };
	unsigned shown = 0;

	if (status != SIDECAR_OK)
		return status;
	options.from = from;
	options.progress = show_progress;
	options.context = &shown;
	return sidecar_fetch(variant.registry, variant.directory, &options, NULL, error);
}

int main(int argc, char **argv)
{
	const bool opens = argc == 3 && strcmp(argv[1], "--backend") == 0;
	const bool fetches = (argc == 3 || (argc == 5 && strcmp(argv[3], "--from") == 0)) &&
		strcmp(argv[1], "--fetch") == 0;
	struct sidecar_error error = { .status = SIDECAR_OK };
	struct sidecar *backend = NULL;
	struct data *device;

	if (argc != 1 && !opens && !fetches) {
		fprintf(stderr,
			"usage: %s [--backend DIR | --fetch DIR [--from URL]]\n"
			"A relative DIR starts beside this program.\n",
			argv[0]);
		return 2;
	}
	if (opens ||
		(fetches &&
			choose_and_fetch(argv[2], argc == 5 ? argv[4] : NULL, &error) ==
				SIDECAR_OK))
		sidecar_open(rowops_registry, argv[2], NULL, &backend, &error);
	if (error.status != SIDECAR_OK)
		fprintf(stderr, "backend refused: %s: %s\n", sidecar_status_name(error.status),
			error.message);

	make_inputs();
	device = backend ? upload(backend) : NULL;
	for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++)
		run(backend, &steps[i], device);
	if (device)
		CALL(backend, rowops_free)(device);
	sidecar_close(backend);
	return 0;
}
