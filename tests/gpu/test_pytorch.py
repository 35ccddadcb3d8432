"""The PyTorch example on a real GPU. It is one test, since the extension is slow to compile."""

from bindings.pytorch_example import PyTorchExample
from example import show

SAME_NUMBERS = "the numbers on cuda are PyTorch's\n"


class Extension(PyTorchExample):
    def host_says(self, pattern):
        said = self.run_host()
        show(said)
        self.assertRegex(said, f"^{pattern}\n{SAME_NUMBERS}$")

    def test_it_is_used_only_while_its_bytes_and_its_kernel_are_right(self):
        said = self.must("bash", "-ec", self.packing)
        show(said)
        self.assertRegex(said, r"smoke test passed on NVIDIA .*\ngh release upload ")
        self.host_says("using the extension")

        self.flip_a_byte()
        self.host_says("using eager PyTorch: integrity-failed: _rowops.*")

        kernel = self.dir / "rmsnorm.cu"
        kernel.write_text(kernel.read_text().replace("half > 0", "half > 1"))
        self.repack()
        self.sidecar("verify", "--release", status="smoke-failed", saying="wrong numbers")
        self.host_says("using eager PyTorch: smoke-failed: _rowops.*wrong numbers.*")
