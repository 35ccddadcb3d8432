/*
 * The bf16 matrix product. It shows how sidecar_select() chooses a kernel by size and compute
 * capability, and is much slower than cuBLAS.
 */
#include "launch.cuh"

#define TILE 16
#define TENSOR_WARPS 4

/* A matrix that reads as zero outside its bounds. */
struct operand {
	const rowops_bf16 *values;
	size_t rows, columns;
	bool aligned;

	__device__ unsigned bits(size_t row, size_t column) const
	{
		return row < rows && column < columns ? values[row * columns + column] : 0;
	}

	/* Loads eight consecutive elements. @column is a multiple of eight. */
	__device__ uint4 load_eight(size_t row, size_t column) const
	{
		uint4 x = {};

		if (aligned && row < rows && column < columns)
			x = *(const uint4 *)(values + row * columns + column);
#pragma unroll 1
		for (int i = 0; !aligned && i < 8; i += 2)
			x = { x.y, x.z, x.w,
				bits(row, column + i) | bits(row, column + i + 1) << 16 };
		return x;
	}
};

/* Each block computes a square tile of the output, and each thread one element of it. */
static __global__ void matmul_portable_kernel(float *out, struct operand a, struct operand b)
{
	__shared__ float left[TILE][TILE + 1], right[TILE][TILE + 1];
	unsigned x = threadIdx.x % TILE, y = threadIdx.x / TILE;
	size_t across = divide_up(b.rows, TILE), tiles = across * divide_up(a.rows, TILE);

	for (size_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
		size_t m = tile / across * TILE, n = tile % across * TILE;
		float sum = 0;

#pragma unroll 1
		for (size_t k = 0; k < a.columns; k += TILE) {
			left[y][x] = __uint_as_float(a.bits(m + y, k + x) << 16);
			right[y][x] = __uint_as_float(b.bits(n + y, k + x) << 16);
			__syncthreads();
			for (int i = 0; i < TILE; i++)
				sum += left[y][i] * right[x][i];
			__syncthreads();
		}
		if (m + y < a.rows && n + x < b.rows)
			out[(m + y) * b.rows + n + x] = sum;
	}
}

#if __CUDA_ARCH__ >= 800
/* sums (16 x 8) += a (16 x 16) * b (16 x 8), across the warp. */
static __device__ void multiply_add(float sums[4], uint4 a, uint2 b)
{
	asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
		     "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
		     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
		     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}
#endif

/*
 * Each warp computes 16 rows by WIDTH columns of the output. The sum over k may be taken in any
 * order if both operands use the same one, so each thread loads eight consecutive elements and no
 * shared memory is needed.
 */
template <int WIDTH>
static __global__ void matmul_tensor_kernel(float *out, struct operand a, struct operand b)
{
#if __CUDA_ARCH__ >= 800
	unsigned group = threadIdx.x % WARP / 4, member = threadIdx.x % 4;
	size_t down = divide_up(a.rows, 16 * TENSOR_WARPS), tiles = down * divide_up(b.rows, WIDTH);

	for (size_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
		size_t m = (tile % down * TENSOR_WARPS + threadIdx.x / WARP) * 16 + group;
		size_t n = tile / down * WIDTH;
		float sums[WIDTH / 8][4] = {};

#pragma unroll 1
		for (size_t k = 0; k < a.columns; k += 32) {
			uint4 top = a.load_eight(m, k + 8 * member),
			      low = a.load_eight(m + 8, k + 8 * member);
			uint4 right[WIDTH / 8];

#pragma unroll
			for (int t = 0; t < WIDTH / 8; t++)
				right[t] = b.load_eight(n + 8 * t + group, k + 8 * member);
#pragma unroll
			for (int t = 0; t < WIDTH / 8; t++) {
				uint4 r = right[t];
				float part[4] = {};

				multiply_add(part, { top.x, low.x, top.y, low.y }, { r.x, r.y });
				multiply_add(part, { top.z, low.z, top.w, low.w }, { r.z, r.w });
				/*
				 * Add up here: tensor cores truncate, which drifts over a long k.
				 */
				for (int i = 0; i < 4; i++)
					sums[t][i] += part[i];
			}
		}
#pragma unroll
		for (int i = 0; i < WIDTH / 2; i++) {
			size_t row = m + i % 4 / 2 * 8, column = n + i / 4 * 8 + 2 * member + i % 2;

			if (row < a.rows && column < b.rows)
				out[row * b.rows + column] = sums[i / 4][i % 4];
		}
	}
#else
	__trap();
#endif
}

int device_matmul(enum matmul_path path, float *out, const rowops_bf16 *a, const rowops_bf16 *b,
	size_t m, size_t k, size_t n, void *stream)
{
	struct operand left = { a, m, k, is_aligned(k * sizeof(*a), a) };
	struct operand right = { b, n, k, is_aligned(k * sizeof(*b), b) };
	/* With few rows, only narrow tiles make enough blocks to fill the GPU. */
	bool narrow = path == MATMUL_TENSOR64;

	if (path == MATMUL_PORTABLE)
		return launch(matmul_portable_kernel, divide_up(m, TILE) * divide_up(n, TILE),
			TILE * TILE, stream, out, left, right);
	return launch(narrow ? matmul_tensor_kernel<8> : matmul_tensor_kernel<32>,
		divide_up(m, 16 * TENSOR_WARPS) * divide_up(n, narrow ? 8 : 32),
		TENSOR_WARPS * WARP, stream, out, left, right);
}

int device_code_capability(int *capability)
{
	cudaFuncAttributes attributes = {};
	int error = cudaFuncGetAttributes(&attributes, matmul_tensor_kernel<8>);

	/* Not binaryVersion: if the driver compiled PTX, that is the device's own capability. */
	*capability = attributes.ptxVersion;
	return error;
}
