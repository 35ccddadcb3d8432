"""The smoke test. It ships in the package, and runs in another process before the host loads it."""

import torch

from gpu_sidecar import Test


def inputs(test: Test) -> tuple[torch.Tensor, torch.Tensor]:
    random = torch.Generator().manual_seed(test.seed)
    return torch.randn(8, 1000, generator=random), torch.randn(1000, generator=random)


def smoke(test: Test) -> object:
    rowops = test.import_module("_rowops")
    x, weight = (tensor.cuda(test.device) for tensor in inputs(test))
    return rowops.rmsnorm(x, weight, 1e-5)


def smoke_reference(test: Test) -> object:
    x, weight = (tensor.double() for tensor in inputs(test))
    return x * torch.rsqrt(x.square().mean(1, keepdim=True) + 1e-5) * weight
