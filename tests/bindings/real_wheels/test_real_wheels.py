"""PyTorch and bitsandbytes from their wheels, with the stand-in driver. No kernel runs."""

import os
from pathlib import Path

from bindings.bitsandbytes_variants import CUDA_13_WHEELS, ON_CPU, Bitsandbytes
from bindings.pytorch_example import PyTorchExample
from support import NVCC, flip, needs

# This call reaches the module through PyTorch's bindings, and is refused before it needs a GPU.
SMOKE_WITHOUT_GPU = """
import torch

def refuses_the_cpu(module):
    try:
        module.rmsnorm(torch.ones(2, 2), torch.ones(2), 0.1)
    except RuntimeError as error:
        return "give tensors on one GPU" in str(error)

def smoke(test):
    return torch.tensor([refuses_the_cpu(test.import_module("_rowops"))])

def smoke_reference(test):
    return 1
"""


class Variants(Bitsandbytes):
    interpreter = os.environ["REAL_PYTHON"]

    def test_the_one_for_the_driver_opens_with_nvidia_s_wheels(self):
        wheel = Path(self.python("import importlib.util as util; "
                                 "print(util.find_spec('bitsandbytes').origin)")).parent
        variants = ["cuda13.0", "cuda12.8"]
        for variant in variants:
            self.release_variant(wheel, variant, ON_CPU)
        cuda_12_wheels = ["nvidia/cublas/lib/libcublas.so.12",
                          "nvidia/cublas/lib/libcublasLt.so.12",
                          "nvidia/cuda_runtime/lib/libcudart.so.12"]
        for driver, opened, libraries in [
                ({"version": 13000}, "cuda13.0", CUDA_13_WHEELS),
                ({"version": 12080}, "cuda12.8 driver-too-old", cuda_12_wheels),
                ({"version": 13000, "devices": 70}, "cuda12.8 unsupported-device", cuda_12_wheels)]:
            self.use_driver(**driver)
            self.assertEqual(self.open_first(variants), [opened.split(), libraries])
            self.assertEqual(self.python(f"""
                print(gpu_sidecar.choose(Registry.from_file(name + "/registry.records")
                                         for name in {variants}).variant)
                """), opened.split()[0])

        self.use_driver()
        self.sidecar("verify", "--release", cwd=self.dir / "cuda13.0")
        flip(self.dir / "cuda13.0/backend/libbitsandbytes_cuda130.so")
        self.assertEqual(self.open_first(variants)[0], ["cuda12.8", "integrity-failed"])


@needs(NVCC)
class Extension(PyTorchExample):
    interpreter = os.environ["REAL_PYTHON"]

    def test_it_is_imported_from_verified_bytes_before_or_after_torch(self):
        self.use_driver()
        (self.dir / "smoke.py").write_text(SMOKE_WITHOUT_GPU)
        self.assertIn("\ngh release upload ", self.must("bash", "-ec", self.packing))
        for first in "import torch", "pass":
            self.assertEqual(self.must(self.interpreter, "-c", f"""
{first}
import gpu_sidecar
registry = gpu_sidecar.Registry.from_file("registry.records")
module = gpu_sidecar.open(registry, "backend").import_module("_rowops")
import smoke
print(smoke.refuses_the_cpu(module), "/backend/" in open("/proc/self/maps").read())
"""), "True False\n")

        self.flip_a_byte()
        self.assertRegex(self.run_host(), "^using eager PyTorch: integrity-failed: _rowops.*\n"
                                          "the numbers on cpu are PyTorch's\n$")
