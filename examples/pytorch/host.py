"""Uses the extension in backend/ if it passes, and PyTorch's own operation otherwise."""

from pathlib import Path
from typing import Callable

import torch

import gpu_sidecar

HERE = Path(__file__).parent
RmsNorm = Callable[[torch.Tensor, torch.Tensor, float], torch.Tensor]


def eager_rmsnorm(x: torch.Tensor, weight: torch.Tensor, epsilon: float) -> torch.Tensor:
    return torch.nn.functional.rms_norm(x, weight.shape, weight, epsilon)


def load_rmsnorm() -> RmsNorm:
    try:
        registry = gpu_sidecar.Registry.from_file(HERE / "registry.records")
        backend = gpu_sidecar.open(registry, HERE / "backend")
        rmsnorm: RmsNorm = backend.import_module("_rowops").rmsnorm
    except gpu_sidecar.Error as error:
        print(f"using eager PyTorch: {error}")
        return eager_rmsnorm
    print("using the extension")
    return rmsnorm


def main() -> None:
    rmsnorm = load_rmsnorm()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x, weight = torch.randn(512, 4096, device=device), torch.randn(4096, device=device)
    torch.testing.assert_close(rmsnorm(x, weight, 1e-5), eager_rmsnorm(x, weight, 1e-5))
    print(f"the numbers on {device} are PyTorch's")


if __name__ == "__main__":
    main()
