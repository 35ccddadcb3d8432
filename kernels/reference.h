/*
 * Pseudo-random inputs, and each operation in float64. The tests compare with these, and the host
 * uses them as its CPU fallback.
 */
#ifndef ROWOPS_REFERENCE_H
#define ROWOPS_REFERENCE_H

#include <math.h>
#include <string.h>

#include "rowops.h"

/* Element @index of the pseudo-random sequence for @seed, in [-1, 1). This is SplitMix64. */
static inline float seeded_random(uint64_t seed, uint64_t index)
{
	uint64_t x = seed + (index + 1) * 0x9E3779B97F4A7C15U;

	x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
	x = (x ^ x >> 27) * 0x94D049BB133111EBU;
	return (float)(x >> 40) * 0x1p-23F - 1;
}

/* Rounds toward zero. */
static inline rowops_bf16 to_bf16(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return (rowops_bf16)(bits >> 16);
}

static inline float from_bf16(rowops_bf16 half)
{
	uint32_t bits = (uint32_t)half << 16;
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static inline void reference_rmsnorm(double *out, const float *in, const float *residual,
	const float *weight, size_t rows, size_t columns, double epsilon)
{
	for (size_t start = 0; start < rows * columns; start += columns) {
		double *x = out + start, squares = 0, root;

		for (size_t i = 0; i < columns; i++) {
			x[i] = (double)in[start + i] + (residual ? residual[start + i] : 0);
			squares += x[i] * x[i];
		}
		root = sqrt(squares / (double)columns + epsilon);
		for (size_t i = 0; i < columns; i++)
			x[i] = x[i] / root * (weight ? weight[i] : 1);
	}
}

static inline void reference_layernorm(double *out, const float *in, const float *weight,
	const float *bias, size_t rows, size_t columns, double epsilon)
{
	for (size_t row = 0; row < rows; row++, in += columns, out += columns) {
		double mean = 0, variance = 0;

		for (size_t i = 0; i < columns; i++)
			mean += in[i] / (double)columns;
		for (size_t i = 0; i < columns; i++)
			variance += (in[i] - mean) * (in[i] - mean) / (double)columns;
		for (size_t i = 0; i < columns; i++)
			out[i] = (in[i] - mean) / sqrt(variance + epsilon) *
					(weight ? weight[i] : 1) +
				(bias ? bias[i] : 0);
	}
}

static inline void softmax_in_place(double *x, size_t rows, size_t columns)
{
	for (size_t row = 0; row < rows; row++, x += columns) {
		double top = -INFINITY, total = 0;

		for (size_t i = 0; i < columns; i++)
			top = fmax(top, x[i]);
		for (size_t i = 0; i < columns; i++)
			total += exp(x[i] - top);
		for (size_t i = 0; i < columns; i++)
			x[i] = exp(x[i] - top) / total;
	}
}

static inline void reference_softmax(double *out, const float *in, size_t rows, size_t columns)
{
	for (size_t i = 0; i < rows * columns; i++)
		out[i] = in[i];
	softmax_in_place(out, rows, columns);
}

static inline void reference_swiglu(double *out, const float *gate, const float *up, size_t count)
{
	for (size_t i = 0; i < count; i++)
		out[i] = gate[i] / (1 + exp(-(double)gate[i])) * up[i];
}

static inline void reference_score(double *out, const float *queries, const float *candidates,
	size_t questions, size_t count, size_t columns, int measure, double scale, double epsilon)
{
	for (size_t i = 0; i < questions * count; i++) {
		double dot = 0, query = 0, candidate = 0;

		for (size_t j = 0; j < columns; j++) {
			double q = queries[i / count * columns + j],
			       c = candidates[i * columns + j];

			dot += q * c;
			query += q * q;
			candidate += c * c;
		}
		if (measure == ROWOPS_COSINE)
			dot /= fmax(sqrt(query), epsilon) * fmax(sqrt(candidate), epsilon);
		out[i] = scale * dot;
	}
	softmax_in_place(out, questions, count);
}

static inline void reference_matmul(
	double *out, const rowops_bf16 *a, const rowops_bf16 *b, size_t m, size_t k, size_t n)
{
	for (size_t i = 0; i < m * n; i++) {
		out[i] = 0;
		for (size_t j = 0; j < k; j++)
			out[i] += (double)from_bf16(a[i / n * k + j]) * from_bf16(b[i % n * k + j]);
	}
}

#endif
