"""Pins the unchanged libraries of bitsandbytes' wheel, each as a variant."""

import shutil

from bindings.python_project import PythonProject

INPUTS = """
import random
from ctypes import *

COUNT, BLOCK = 1024, 256

def inputs(test):
    numbers = random.Random(test.seed)
    return ((c_float * 256)(*(numbers.uniform(-1, 1) for _ in range(256))),
            (c_ubyte * COUNT)(*numbers.randbytes(COUNT)),
            (c_float * 4)(*(numbers.uniform(1, 2) for _ in range(4))))

def smoke_reference(test):
    code, quantized, scales = inputs(test)
    return [code[byte] * scales[at // BLOCK] for at, byte in enumerate(quantized)]
"""
# A stand-in driver runs no kernel, but each library has the operation for the CPU too.
ON_CPU = """
def smoke(test):
    out = (c_float * COUNT)()
    test.function("cdequantize_blockwise_cpu_fp32", None, *[c_void_p] * 4, c_int64, c_int64)(
        *inputs(test), out, BLOCK, COUNT)
    return out
"""
ON_GPU = """
def smoke(test):
    cuda = CDLL("libcudart.so.{major}")
    arrays = *inputs(test), (c_float * COUNT)()
    copies = [c_void_p() for _ in arrays]
    for array, copy in zip(arrays, copies):
        assert cuda.cudaMalloc(byref(copy), c_size_t(sizeof(array))) == 0
        assert cuda.cudaMemcpy(copy, array, c_size_t(sizeof(array)), 1) == 0
    test.function("cdequantize_blockwise_fp32", None, *[c_void_p] * 4, c_int, c_int, c_void_p)(
        *copies, BLOCK, COUNT, None)
    assert cuda.cudaMemcpy(arrays[3], copies[3], c_size_t(sizeof(arrays[3])), 2) == 0
    return arrays[3]
"""
HOST = """
backend = gpu_sidecar.open_first(
    (Registry.from_file(name + "/registry.records"), name + "/backend") for name in {names})
print(backend.registry.variant, *(error.status for error in backend.skipped))
mapped = set(line.split()[-1] for line in open("/proc/self/maps")
             if "/libcublas" in line or "/libcudart" in line)
print(*sorted(path.rpartition("-packages/")[2] for path in mapped))
"""
CUDA_13_WHEELS = [f"nvidia/cu13/lib/lib{name}.so.13" for name in ("cublas", "cublasLt", "cudart")]


class Bitsandbytes(PythonProject):
    def release_variant(self, wheel, variant, smoke):
        """Releases and installs a variant such as cuda12.8, in a folder of that name."""
        folder = self.dir / variant
        library = f"libbitsandbytes_{variant.replace('.', '')}.so"
        (folder / "stage").mkdir(parents=True)
        shutil.copy(wheel / library, folder / "stage")
        (folder / "stage/smoke.py").write_text(INPUTS + smoke.format(major=variant[4:6]))
        self.sidecar("init", "--name", "bitsandbytes", "--version", "1", "--variant", variant,
                     "--library", library, cwd=folder)
        registry = folder / "registry.c"
        registry.write_text(registry.read_text().replace("#include \"", f"""
SIDECAR_WAIVE("runpath", "/usr/local/cuda-{variant[4:]}/*", "it is shipped unchanged"),
SIDECAR_WAIVE("trap", "*gemm_4bit_sm*", "it chooses among these by the GPU"),
#include \""""))
        self.sidecar("pack", "--release", cwd=folder)
        self.sidecar("export", "registry.records", cwd=folder)
        self.sidecar("install", *folder.glob("dist/*.zip"), "--to", "backend", cwd=folder)

    def open_first(self, variants):
        """The variant that opens and why others do not, and then NVIDIA's libraries in use."""
        return [line.split() for line in self.python(HOST.format(names=variants)).splitlines()]
