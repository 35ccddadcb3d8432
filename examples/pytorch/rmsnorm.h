#ifndef RMSNORM_H
#define RMSNORM_H

#include <cuda_runtime_api.h>

/* Divides each row of @x by its root mean square, and multiplies it by @weight. */
cudaError_t launch_rmsnorm(const float *x, const float *weight, float *out, int rows, int columns,
	float epsilon, cudaStream_t stream);

#endif
