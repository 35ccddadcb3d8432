/* An example host for the generated backend. Without --backend DIR, it runs on the CPU. */
#include <stdio.h>

#include "../reference.h"
#include "engine.h"

SIDECAR_DECLARE(rowops_generated);

/* The shapes in shapes.txt. */
#define COLUMNS ((size_t)4096)
#define K ((size_t)1024)
#define N ((size_t)256)

static float x[257 * COLUMNS], y[257 * COLUMNS], out[257 * COLUMNS];

static void show(const struct engine *engine, const char *name, size_t m, size_t width,
	enum engine_result result)
{
	double squares = 0;

	if (result == ENGINE_FAILED) {
		printf("%s M=%zu failed: %s\n", name, m, engine->note);
		return;
	}
	for (size_t i = 0; i < m * width; i++)
		squares += (double)out[i] * out[i];
	printf("%s M=%zu on the %s: first %.4f, last %.4f, norm %.3f (%s)\n", name, m,
		result == ENGINE_ON_GPU ? "backend" : "CPU", out[0], out[m * width - 1],
		sqrt(squares), engine->note);
}

static void run_rows(struct engine *engine)
{
	static const struct {
		const char *name;
		struct problem problem;
		const float *inputs[OUT];
	} steps[] = {
		{ "rmsnorm", { RMSNORM, 5, COLUMNS, .epsilon = 1e-5F }, { x, y, y } },
		{ "layernorm", { LAYERNORM, 64, COLUMNS, .epsilon = 1e-5F }, { x, NULL, x, y } },
		{ "softmax", { SOFTMAX, 3, .columns = COLUMNS }, { x } },
		{ "softmax", { SOFTMAX, 4, .columns = COLUMNS - 1 }, { x } },
		{ "swiglu", { SWIGLU, 33, .columns = COLUMNS }, { x, y } },
	};

	for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++) {
		const struct problem *p = &steps[i].problem;

		show(engine, steps[i].name, p->rows, p->columns,
			engine_rows(engine, p, out, steps[i].inputs));
	}
}

static void run_products(struct engine *engine)
{
	static const size_t sizes[] = { 1, 65, 257 };
	static uint8_t nibbles[N * K / 2];
	static float scales[N * K / INT4_GROUP];
	static rowops_bf16 a[257 * K];
	const struct int4_weights packed = { INT4_ROWS_LOW_FIRST, INT4_GROUP, N, K, nibbles,
		scales };
	struct weights weights = { 0 };
	const char *declined;

	for (size_t i = 0; i < N * K / 2; i++)
		nibbles[i] = (uint8_t)(128 + 128 * seeded_random(3, i));
	for (size_t i = 0; i < N * K / INT4_GROUP; i++)
		scales[i] = seeded_random(4, i) / 64;
	for (size_t i = 0; i < 257 * K; i++)
		a[i] = to_bf16(x[i]);
	declined = int4_prepare(&weights.image, &packed, 0);
	if (declined)
		fprintf(stderr, "weights declined: %s\n", declined);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++)
		show(engine, "matmul", sizes[i], N,
			engine_matmul(engine, out, a, sizes[i], &weights));
	engine_free_weights(engine, &weights);
}

int main(int argc, char **argv)
{
	struct engine engine = { 0 };
	struct sidecar_error error;

	if (argc != 1 && (argc != 3 || strcmp(argv[1], "--backend") != 0)) {
		fprintf(stderr,
			"usage: %s [--backend DIR]\nA relative DIR starts beside this program.\n",
			argv[0]);
		return 2;
	}
	if (argc == 3 && sidecar_open(rowops_generated, argv[2], NULL, &engine.backend, &error))
		fprintf(stderr, "backend refused: %s: %s\n", sidecar_status_name(error.status),
			error.message);
	for (size_t i = 0; i < sizeof(x) / sizeof(x[0]); i++) {
		x[i] = seeded_random(1, i);
		y[i] = seeded_random(2, i);
	}
	run_rows(&engine);
	run_products(&engine);
	engine_end(&engine);
	sidecar_close(engine.backend);
	return 0;
}
