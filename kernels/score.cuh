/* Candidate scoring. Each block handles a question, and each warp reads a candidate once. */
#include "launch.cuh"

#define SCORE_WARPS 32
/* The loads that a thread has in flight. */
#define SCORE_LOADS 4

struct products {
	float dot, query, candidate;

	template <int N> __device__ void accumulate(pack<N> q, pack<N> c)
	{
		for (int j = 0; j < N; j++) {
			dot += q.at[j] * c.at[j];
			query += q.at[j] * q.at[j];
			candidate += c.at[j] * c.at[j];
		}
	}
};

template <int N>
static __device__ float similarity(const pack<N> *__restrict__ query,
	const pack<N> *__restrict__ candidate, size_t packs, bool cosine, float epsilon)
{
	struct products sums = {};
	size_t i = threadIdx.x % WARP;

#pragma unroll 1
	for (; i + (SCORE_LOADS - 1) * WARP < packs; i += SCORE_LOADS * WARP) {
		pack<N> loaded[SCORE_LOADS];

		for (int k = 0; k < SCORE_LOADS; k++)
			loaded[k] = candidate[i + k * WARP];
		for (int k = 0; k < SCORE_LOADS; k++)
			sums.accumulate(query[i + k * WARP], loaded[k]);
	}
#pragma unroll 1
	for (; i < packs; i += WARP)
		sums.accumulate(query[i], candidate[i]);

	float dot = warp_reduce<add>(sums.dot);

	if (!cosine)
		return dot;
	return dot / fmaxf(sqrtf(warp_reduce<add>(sums.query)), epsilon) /
		fmaxf(sqrtf(warp_reduce<add>(sums.candidate)), epsilon);
}

template <int N>
static __global__ __launch_bounds__(MAX_THREADS, 1) void score_kernel(float *__restrict__ out,
	const float *__restrict__ queries, const float *__restrict__ candidates, size_t questions,
	unsigned count, size_t columns, bool cosine, float scale, float epsilon)
{
	__shared__ float logits[ROWOPS_MOST_CANDIDATES];

	for (size_t q = blockIdx.x; q < questions; q += gridDim.x) {
		float top = -INFINITY;

		for (unsigned c = threadIdx.x / WARP; c < count; c += blockDim.x / WARP) {
			float logit = scale *
				similarity((const pack<N> *)(queries + q * columns),
					(const pack<N> *)(candidates + (q * count + c) * columns),
					columns / N, cosine, epsilon);

			if (threadIdx.x % WARP == 0)
				logits[c] = logit;
			top = fmaxf(top, logit);
		}
		top = block_reduce<larger>(top, -INFINITY);

		/*
		 * One thread per candidate. The barriers in block_reduce() ensure that all have
		 * read logits[] before the next question overwrites it.
		 */
		float weight = threadIdx.x < count ? expf(logits[threadIdx.x] - top) : 0;
		float total = block_reduce<add>(weight, 0);

		if (threadIdx.x < count)
			out[q * count + threadIdx.x] = weight / total;
	}
}

int device_score(float *out, const float *queries, const float *candidates, size_t questions,
	size_t count, size_t columns, int measure, float scale, float epsilon, void *stream)
{
	static_assert(SCORE_WARPS * WARP >= ROWOPS_MOST_CANDIDATES, "a thread for each candidate");
	bool wide = is_aligned(columns * sizeof(float), queries, candidates);
	/* Use the fewest warps that need no extra round: 33 candidates get 17, not 32. */
	size_t warps = divide_up(count, divide_up(count, SCORE_WARPS));

	return launch(wide ? score_kernel<4> : score_kernel<1>, questions, warps * WARP, stream,
		out, queries, candidates, questions, (unsigned)count, columns,
		measure == ROWOPS_COSINE, scale, epsilon);
}
