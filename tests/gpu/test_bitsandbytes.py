"""bitsandbytes' library for CUDA 13 runs a kernel as its smoke test, with NVIDIA's wheels."""

import os
import unittest
from pathlib import Path

from bindings.bitsandbytes_variants import CUDA_13_WHEELS, ON_GPU, Bitsandbytes
from example import show


@unittest.skipUnless(os.environ.get("BITSANDBYTES"),
                     "BITSANDBYTES does not name the folder with its libraries")
class Kernel(Bitsandbytes):
    def test_it_passes_and_opens(self):
        self.release_variant(Path(os.environ["BITSANDBYTES"]).resolve(), "cuda13.0", ON_GPU)
        answer = self.sidecar("verify", "--release", cwd=self.dir / "cuda13.0")
        show(answer["message"])
        self.assertEqual(answer["smoke"], "passed")
        self.assertEqual(self.open_first(["cuda13.0"]), [["cuda13.0"], CUDA_13_WHEELS])
