"""The commands of docs/onnxruntime.md, on a real GPU. That page lists the variables to set."""

import os
import unittest

from example import show
from filling import statuses_as_the_gpu_fills
from gates import show_smoke_time
from installed import EXAMPLES, Installed
from pages import blocks
from support import flip

PROVIDER = "libonnxruntime_providers_cuda.so"


@unittest.skipUnless(os.getenv("ORT_LIB"), "ORT_LIB and ORT_INCLUDE name no ONNX Runtime")
class OnnxRuntime(Installed):
    def falls_back(self, title, saying, **env):
        said = self.must("./host", env=env)
        show(f"{title}:\n{said}")
        self.assert_says(said, [saying, "computed on the CPU"])

    def test_the_chain_and_each_fallback(self):
        self.stage.rmdir()
        self.env.update(EXAMPLES=str(EXAMPLES))
        staging, drafting, *releasing = blocks("docs/onnxruntime.md", "sh")
        if "trap" not in self.shell("exec 2>&1\n" + staging + drafting):
            # The provider is thinned.
            self.shell("sed -i '/SIDECAR_WAIVE(.trap/d' registry.c")
        registry = (self.dir / "registry.c").read_text()
        show(registry)
        self.assertIn(f'SIDECAR_PLUGIN("{PROVIDER}")', registry)
        said = self.shell("exec 2>&1\n" + "".join(releasing))
        show(said)
        self.assertNotRegex(said, "(?m)^(warning|note): ")
        self.assert_says(said, ["\ngh release upload v1.0.0 ", "computed on CUDA;"])
        show_smoke_time(self, "backends/onnxruntime")

        self.falls_back("no GPU", "(no-device)", CUDA_VISIBLE_DEVICES="")
        flip(self.dir / "backends/onnxruntime" / PROVIDER)
        self.falls_back("a flipped byte", f"(integrity-failed): {PROVIDER}")
        flip(self.dir / "backends/onnxruntime" / PROVIDER)
        self.assertEqual(statuses_as_the_gpu_fills(self, "backends/onnxruntime"),
                         {"ok", "device-busy"})
