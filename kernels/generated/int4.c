#include "int4.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The threads take this many rows at a time. */
#define BATCH 16
#define MAX_THREADS 1024

struct conversion {
	const struct int4_weights *weights;
	rowops_bf16 *values;
	atomic_size_t next_row;
	atomic_bool has_bad_scale;
};

/*
 * Rounding to float32 first could make a tie of a value that is only close to one. So an inexact
 * float32 is moved to the neighbour whose last bit is odd, which is never a tie.
 */
static rowops_bf16 round_to_bf16(double exact)
{
	float near = (float)exact;
	uint32_t bits;

	memcpy(&bits, &near, sizeof(bits));
	if (near != exact)
		bits = (bits - (fabsf(near) > fabs(exact))) | 1;
	return (rowops_bf16)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static void convert_row(struct conversion *conversion, size_t row)
{
	const struct int4_weights *w = conversion->weights;
	const uint8_t *nibbles = w->nibbles + row * ((w->k + 1) / 2);
	const float *scale = w->scales + row * ((w->k + INT4_GROUP - 1) / INT4_GROUP);
	rowops_bf16 *out = conversion->values + row * w->k, table[16];

	for (size_t start = 0; start < w->k; start += INT4_GROUP, scale++) {
		if (!isfinite(*scale))
			conversion->has_bad_scale = true;
		for (int nibble = 0; nibble < 16; nibble++)
			table[nibble] = round_to_bf16((nibble - 8) * (double)*scale);
		for (size_t k = start; k < start + INT4_GROUP && k < w->k; k++)
			out[k] = table[nibbles[k / 2] >> k % 2 * 4 & 15];
	}
}

static void *convert_rows(void *context)
{
	struct conversion *conversion = context;
	size_t n = conversion->weights->n, first;

	while ((first = atomic_fetch_add(&conversion->next_row, BATCH)) < n) {
		for (size_t row = first; row < first + BATCH && row < n; row++)
			convert_row(conversion, row);
	}
	return NULL;
}

/* The calling thread works too, and does the share of any thread that could not be started. */
static void convert_in_parallel(struct conversion *conversion, long threads)
{
	pthread_t others[MAX_THREADS];
	long started = 0;

	while (started + 1 < threads && started < MAX_THREADS &&
		conversion->next_row < conversion->weights->n &&
		pthread_create(&others[started], NULL, convert_rows, conversion) == 0)
		started++;
	convert_rows(conversion);
	while (started > 0)
		pthread_join(others[--started], NULL);
}

const char *int4_prepare(
	struct bf16_image *image, const struct int4_weights *weights, unsigned threads)
{
	static _Atomic uint64_t last_version;
	struct conversion conversion = { .weights = weights };

	image->version = 0;
	if (weights->layout != INT4_ROWS_LOW_FIRST || weights->group != INT4_GROUP)
		return "the weights are not [N][K] with the low nibble first, in groups of 64";
	if (!weights->n || !weights->k || weights->n > SIZE_MAX / 4 / weights->k)
		return "the weights' shape is empty or overflows";
	conversion.values = realloc(image->values, weights->n * weights->k * sizeof(rowops_bf16));
	if (!conversion.values)
		return "out of memory";
	*image = (struct bf16_image){ conversion.values, weights->n, weights->k, 0 };
	convert_in_parallel(&conversion, threads ? threads : sysconf(_SC_NPROCESSORS_ONLN));
	if (conversion.has_bad_scale)
		return "a scale is not finite";
	image->version = ++last_version;
	return NULL;
}
