"""One `sidecar run` with the variants CUDA, Vulkan and CPU, on a real GPU.

LLAMA is as for test_llama_server.py. LLAMA_VULKAN names the build/bin of a llama.cpp that was built
with -DGGML_VULKAN=ON in place of -DGGML_CUDA=ON.
"""

import os
import re
import shutil
import unittest

from engine import CPU, CUDA, RELEASING, VULKAN
from example import show
from released_engine import ON_THE_GPU, Released

STAGING = """mkdir -p vulkan/stage
cp -P "$LLAMA_VULKAN"/llama-server "$LLAMA_VULKAN"/lib*.so* vulkan/stage
"""
NO_CUDA = {"CUDA_VISIBLE_DEVICES": ""}
NO_VULKAN = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], "/no/driver.json")


@unittest.skipUnless(os.getenv("LLAMA") and os.getenv("LLAMA_VULKAN"),
                     "LLAMA and LLAMA_VULKAN do not both name a built llama.cpp")
class Variants(Released):
    def setUp(self):
        super().setUp()
        show(self.shell("exec 2>&1\n" + STAGING + RELEASING.replace("cuda13 cpu", "vulkan")))
        self.export("cuda13 vulkan cpu")

    def ends_on(self, release, device, **hidden):
        """serves() asserts the answer, which is the same for all."""
        shutil.rmtree(self.store, ignore_errors=True)
        said = self.serves("run", **hidden)
        show("\n".join(re.findall("(?m)^note: .*|.*model buffer.*", said)))
        self.assertEqual(self.take_downloads(), {release})
        self.assertEqual(ON_THE_GPU in said, device != "CPU", said)
        self.assertRegex(said, f"{device}(_Mapped)? model buffer size")

    def test_cuda_then_vulkan_then_the_cpu(self):
        self.ends_on(CUDA, "CUDA0")
        self.ends_on(VULKAN, "Vulkan0", **NO_CUDA)
        self.ends_on(CPU, "CPU", **NO_CUDA, **NO_VULKAN)
