/* An ordinary PyTorch extension. It knows nothing of sidecar. */
#include <climits>

#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/csrc/utils/pybind.h>

#include "rmsnorm.h"

static at::Tensor rmsnorm(const at::Tensor &x, const at::Tensor &weight, float epsilon)
{
	TORCH_CHECK(x.is_cuda() && weight.device() == x.device(), "give tensors on one GPU");
	TORCH_CHECK(x.dim() == 2 && weight.dim() == 1 && weight.size(0) == x.size(1),
		"give a matrix, and a weight for each column");
	TORCH_CHECK(x.size(0) <= INT_MAX && x.size(1) <= INT_MAX, "the matrix is too large");

	const c10::cuda::CUDAGuard guard(x.device());
	const at::Tensor rows = x.contiguous(), weights = weight.contiguous();
	at::Tensor out = at::empty_like(rows);

	if (out.numel() > 0)
		C10_CUDA_CHECK(launch_rmsnorm(rows.data_ptr<float>(), weights.data_ptr<float>(),
			out.data_ptr<float>(), int(x.size(0)), int(x.size(1)), epsilon,
			c10::cuda::getCurrentCUDAStream()));
	return out;
}

PYBIND11_MODULE(_rowops, module)
{
	module.def("rmsnorm", &rmsnorm);
}
