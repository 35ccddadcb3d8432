/*
 * The CPU variant of the backend. It has the same interface in plain C, so that packing, verifying
 * and loading can be tried without CUDA.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "reference.h"

static float input(const struct norm *norm, size_t i)
{
	return norm->in[i] + (norm->residual ? norm->residual[i] : 0);
}

int device_norm(struct norm norm, void *stream)
{
	(void)stream;
	for (size_t start = 0; start < norm.rows * norm.columns; start += norm.columns) {
		double sum = 0, squares = 0;
		float mean, scale;

		for (size_t i = 0; norm.centred && i < norm.columns; i++)
			sum += input(&norm, start + i);
		mean = (float)sum / (float)norm.columns;
		for (size_t i = 0; i < norm.columns; i++) {
			float x = input(&norm, start + i) - mean;

			squares += x * x;
		}
		scale = 1 / sqrtf((float)squares / (float)norm.columns + norm.epsilon);
		for (size_t i = 0; i < norm.columns; i++) {
			float x = (input(&norm, start + i) - mean) * scale;

			norm.out[start + i] = x * (norm.weight ? norm.weight[i] : 1) +
				(norm.bias ? norm.bias[i] : 0);
		}
	}
	return 0;
}

int device_softmax(float *out, const float *in, size_t rows, size_t columns, void *stream)
{
	(void)stream;
	for (size_t row = 0; row < rows; row++, in += columns, out += columns) {
		float top = -INFINITY;
		double total = 0;

		for (size_t i = 0; i < columns; i++)
			top = fmaxf(top, in[i]);
		for (size_t i = 0; i < columns; i++) {
			out[i] = expf(in[i] - top);
			total += out[i];
		}
		for (size_t i = 0; i < columns; i++)
			out[i] /= (float)total;
	}
	return 0;
}

int device_swiglu(float *out, const float *gate, const float *up, size_t count, void *stream)
{
	(void)stream;
	for (size_t i = 0; i < count; i++)
		out[i] = gate[i] / (1 + expf(-gate[i])) * up[i];
	return 0;
}

static float dot(const float *a, const float *b, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += a[i] * b[i];
	return (float)sum;
}

int device_score(float *out, const float *queries, const float *candidates, size_t questions,
	size_t count, size_t columns, int measure, float scale, float epsilon, void *stream)
{
	for (size_t i = 0; i < questions * count; i++) {
		const float *q = queries + i / count * columns, *c = candidates + i * columns;

		out[i] = scale * dot(q, c, columns);
		if (measure == ROWOPS_COSINE)
			out[i] = out[i] / fmaxf(sqrtf(dot(q, q, columns)), epsilon) /
				fmaxf(sqrtf(dot(c, c, columns)), epsilon);
	}
	return device_softmax(out, out, questions, count, stream);
}

int device_matmul(enum matmul_path path, float *out, const rowops_bf16 *a, const rowops_bf16 *b,
	size_t m, size_t k, size_t n, void *stream)
{
	(void)path;
	(void)stream;
	for (size_t i = 0; i < m * n; i++) {
		float sum = 0;

		for (size_t j = 0; j < k; j++)
			sum += from_bf16(a[i / n * k + j]) * from_bf16(b[i % n * k + j]);
		out[i] = sum;
	}
	return 0;
}

const char *device_error_string(int error)
{
	return error ? "unknown error" : "no error";
}

int rowops_set_device(int device)
{
	(void)device;
	return 0;
}

int rowops_alloc(void **memory, size_t size)
{
	*memory = malloc(size ? size : 1);
	return *memory ? 0 : ROWOPS_NO_MEMORY;
}

int rowops_free(void *memory)
{
	free(memory);
	return 0;
}

int rowops_copy(void *to, const void *from, size_t size, void *stream)
{
	(void)stream;
	memcpy(to, from, size);
	return 0;
}

int rowops_upload(void *to_device, const void *from_host, size_t size, void *stream)
{
	return rowops_copy(to_device, from_host, size, stream);
}

int rowops_download(void *to_host, const void *from_device, size_t size, void *stream)
{
	return rowops_copy(to_host, from_device, size, stream);
}
