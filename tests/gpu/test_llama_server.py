"""The commands of docs/engine.md, on a real GPU. LLAMA names llama.cpp's build/bin.

WRONG_KERNEL names its libggml-cuda.so, built again after a change to a result in mmvq.cu.
"""

import json
import os
import re
import shutil
import unittest

from engine import CPU, CUDA
from example import show
from released_engine import ON_THE_GPU, Released


@unittest.skipUnless(os.getenv("LLAMA"), "LLAMA names no built llama.cpp")
class LlamaServer(Released):
    def falls_back(self, status, saying, **env):
        said = self.serves("run", "--progress", "json", **env)
        refusal, = [json.loads(line) for line in said.splitlines() if '"event":"refused"' in line]
        show(refusal["message"])
        self.assertEqual((refusal["release"], refusal["status"]), (CUDA, status))
        self.assertIn(saying, refusal["message"])
        self.assertNotIn(ON_THE_GPU, said)

    def test_it_serves_from_the_gpu_or_else_the_cpu(self):
        free_mib = int(self.must("nvidia-smi", "--query-gpu=memory.free",
                                 "--format=csv,noheader,nounits").split()[0])
        said = self.serves("run")
        self.assertIn(ON_THE_GPU, said)
        taken = [free_mib - int(free) for free in re.findall(r"CUDA0 .* (\d+) MiB free", said)]
        show(f"MiB in use, each time that the engine looked: {taken}")
        # That is its own context, without the probe's. Each takes about 500 MiB.
        self.assertLess(taken[0], 800)
        self.assertEqual(self.take_downloads(), {CUDA})
        shutil.rmtree(self.store)
        self.falls_back("no-device", "CUDA_VISIBLE_DEVICES", CUDA_VISIBLE_DEVICES="")
        self.assertEqual(self.take_downloads(), {CPU})

    @unittest.skipUnless(os.getenv("WRONG_KERNEL"), "WRONG_KERNEL names no library")
    def test_a_wrong_kernel_ends_on_the_cpu(self):
        shutil.copy(os.environ["WRONG_KERNEL"], self.dir / "cuda13/stage/libggml-cuda.so")
        self.shell("cd cuda13; sidecar pin; sidecar pack --release --dist ../dist")
        self.sidecar("verify", "--release", "--dist", self.dist, cwd=self.dir / "cuda13",
                     status="smoke-failed", saying="wrong numbers")
        self.export()
        self.falls_back("smoke-failed", "llama-server: the smoke test gave wrong numbers")
        # That variant has every file of the CPU's.
        self.assertEqual(self.take_downloads(), {CUDA})
