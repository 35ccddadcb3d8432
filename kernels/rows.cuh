/* RMSNorm, LayerNorm, softmax and SwiGLU. All are memory-bound, so each reads its input once. */
#include "launch.cuh"

/* The floats of a row that each thread keeps in registers. */
#define FLOATS_PER_THREAD 16

/*
 * The elements of a row that one thread handles; a block works on one row. They are cached in
 * registers. Only columns past FLOATS_PER_THREAD * MAX_THREADS are read from memory again in each
 * pass.
 */
template <int N> struct row_slice {
	const pack<N> *in, *residual;
	size_t packs;
	pack<N> cached[FLOATS_PER_THREAD / N];

	__device__ row_slice(const float *matrix, const float *added, size_t row, size_t columns)
	    : in((const pack<N> *)(matrix + row * columns)),
	      residual(added ? (const pack<N> *)(added + row * columns) : NULL), packs(columns / N)
	{
		/*
		 * Threads past the row's end load its last pack. Without a branch, the loads can
		 * overlap.
		 */
		unsigned last = min(packs - 1, (size_t)FLOATS_PER_THREAD * MAX_THREADS);

#pragma unroll
		for (unsigned k = 0; k < FLOATS_PER_THREAD / N; k++)
			cached[k] = in[min(threadIdx.x + k * blockDim.x, last)];
		if (!residual)
			return;
#pragma unroll
		for (unsigned k = 0; k < FLOATS_PER_THREAD / N; k++)
			cached[k] =
				plus(cached[k], residual[min(threadIdx.x + k * blockDim.x, last)]);
	}

	static __device__ pack<N> plus(pack<N> a, pack<N> b)
	{
		for (int j = 0; j < N; j++)
			a.at[j] += b.at[j];
		return a;
	}

	template <class F> __device__ void for_each(F visit) const
	{
#pragma unroll
		for (unsigned k = 0; k < FLOATS_PER_THREAD / N; k++) {
			if (threadIdx.x + k * blockDim.x < packs)
				visit(threadIdx.x + k * blockDim.x, cached[k]);
		}
#pragma unroll 1
		for (size_t i = threadIdx.x + FLOATS_PER_THREAD / N * blockDim.x; i < packs;
			i += blockDim.x) {
			pack<N> x = in[i];

			visit(i, residual ? plus(x, residual[i]) : x);
		}
	}

	/*
	 * Sums term(x) over the whole row. Each thread's total is a double, since a float would
	 * lose small terms in a very wide row.
	 */
	template <class F> __device__ float sum(F term) const
	{
		double total = 0;

		for_each([&](size_t, pack<N> x) {
			float part = 0;

			for (int j = 0; j < N; j++)
				part += term(x.at[j]);
			total += part;
		});
		return block_reduce<add>(total, 0);
	}
};

template <int N> static __device__ pack<N> load_or(const float *vector, size_t i, float absent)
{
	pack<N> x;

	for (int j = 0; j < N; j++)
		x.at[j] = absent;
	if (vector)
		x = ((const pack<N> *)vector)[i];
	return x;
}

template <int N> static __global__ __launch_bounds__(MAX_THREADS) void norm_kernel(struct norm p)
{
	float fraction = 1 / (float)p.columns;

	for (size_t row = blockIdx.x; row < p.rows; row += gridDim.x) {
		row_slice<N> slice(p.in, p.residual, row, p.columns);
		pack<N> *out = (pack<N> *)(p.out + row * p.columns);
		/* Two passes, since mean(x^2) - mean(x)^2 would lose precision to cancellation. */
		float mean = p.centred ? slice.sum([](float x) { return x; }) * fraction : 0;
		float squares = slice.sum([=](float x) { return (x - mean) * (x - mean); });
		float scale = rsqrtf(squares * fraction + p.epsilon);

		slice.for_each([&](size_t i, pack<N> x) {
			pack<N> weight = load_or<N>(p.weight, i, 1);
			pack<N> bias = load_or<N>(p.bias, i, 0);

			for (int j = 0; j < N; j++)
				x.at[j] = (x.at[j] - mean) * scale * weight.at[j] + bias.at[j];
			out[i] = x;
		});
	}
}

template <int N>
static __global__ __launch_bounds__(MAX_THREADS) void softmax_kernel(
	float *matrix, const float *in, size_t rows, size_t columns)
{
	for (size_t row = blockIdx.x; row < rows; row += gridDim.x) {
		row_slice<N> slice(in, NULL, row, columns);
		pack<N> *out = (pack<N> *)(matrix + row * columns);
		float top = -INFINITY;

		slice.for_each([&](size_t, pack<N> x) {
			for (int j = 0; j < N; j++)
				top = fmaxf(top, x.at[j]);
		});
		top = block_reduce<larger>(top, -INFINITY);
		float scale = 1 / slice.sum([=](float x) { return __expf(x - top); });

		slice.for_each([&](size_t i, pack<N> x) {
			for (int j = 0; j < N; j++)
				x.at[j] = __expf(x.at[j] - top) * scale;
			out[i] = x;
		});
	}
}

template <int N>
static __global__ void swiglu_kernel(float *out, const float *gate, const float *up, size_t count)
{
	size_t step = (size_t)gridDim.x * blockDim.x;

	for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < count / N; i += step) {
		pack<N> x = ((const pack<N> *)gate)[i], y = ((const pack<N> *)up)[i];

		for (int j = 0; j < N; j++)
			x.at[j] = __fdividef(x.at[j], 1 + __expf(-x.at[j])) * y.at[j];
		((pack<N> *)out)[i] = x;
	}
}

int device_norm(struct norm p, void *stream)
{
	bool wide =
		is_aligned(p.columns * sizeof(float), p.out, p.in, p.residual, p.weight, p.bias);

	return launch(wide ? norm_kernel<4> : norm_kernel<1>, p.rows,
		divide_up(p.columns, FLOATS_PER_THREAD), stream, p);
}

int device_softmax(float *out, const float *in, size_t rows, size_t columns, void *stream)
{
	bool wide = is_aligned(columns * sizeof(float), out, in);

	return launch(wide ? softmax_kernel<4> : softmax_kernel<1>, rows,
		divide_up(columns, FLOATS_PER_THREAD), stream, out, in, rows, columns);
}

int device_swiglu(float *out, const float *gate, const float *up, size_t count, void *stream)
{
	bool wide = is_aligned(count * sizeof(float), out, gate, up);

	return launch(wide ? swiglu_kernel<4> : swiglu_kernel<1>, divide_up(count, 4 * MAX_THREADS),
		MAX_THREADS, stream, out, gate, up, count);
}
