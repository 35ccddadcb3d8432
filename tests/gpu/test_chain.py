"""The example's chain on a real GPU. Nothing here skips: without a GPU, every test fails."""

import shutil

from example import FAMILIES, Example, show
from support import NVCC, SIDECAR, flip


class Chain(Example):
    def setUp(self):
        super().setUp()
        self.assertTrue(shutil.which(NVCC), "there is no nvcc to build the CUDA backend with")
        self.take("cuda")
        # A refusal counts only where the intact package passes.
        self.sidecar("verify", "stage", "--registry", "host")

    def damage(self, **change):
        self.rebuild("cuda", f"ROWOPS_TARGETS=sm_{self.capability()}", **change)

    def capability(self):
        said = self.must("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
        return int(said.split()[0].replace(".", ""))

    def refuse(self, status, folder="stage"):
        self.sidecar("verify", folder, "--registry", "host", status=status)
        show(self.compute("--backend", folder, on="CPU", status=status))

    def refuse_release_too(self, status):
        self.pack_and_install()
        self.sidecar("verify", "--release", "--registry", "host", status=status)
        self.refuse(status, "installed")

    def other_architecture(self):
        """A target whose cubins do not run on this GPU."""
        return "sm_80" if self.capability() < 80 else "sm_75"

    def test_intact(self):
        self.pack_and_install()
        said = self.must(SIDECAR, "verify", "--release", "--registry", "host")
        self.assertRegex(said, r"smoke test passed on .*\ngh release upload ")
        said += self.compute("--backend", "installed", on="backend")
        paths = ["tensor64", "tensor256"] if self.capability() >= 80 else ["portable"] * 2
        self.assert_paths(said, *paths)
        show(said)

    def test_only_old_ptx_takes_the_portable_path(self):
        self.rebuild("cuda", "ROWOPS_TARGETS=compute_75")
        said = self.compute("--backend", "stage", on="backend")
        self.assert_paths(said, "portable", "portable")
        show(said + self.must(*self.runner(*FAMILIES)))

    def test_the_tensor_path_in_old_ptx_does_trap(self):
        self.rebuild("cuda", "ROWOPS_TARGETS=compute_75", file="checks.c",
                     old="capability >= 80", new="p->operation == MATMUL")
        self.refuse("smoke-crashed")

    def test_hidden_gpu(self):
        show(self.compute("--backend", "stage", on="CPU", status="no-device",
                          env={"CUDA_VISIBLE_DEVICES": ""}))

    def test_a_flipped_byte(self):
        self.pack_and_install()
        flip(self.dir / "installed/librowops.so")
        self.refuse("integrity-failed", "installed")

    def test_a_missing_file(self):
        self.pack_and_install()
        (self.dir / "installed/librowops.so").unlink()
        self.refuse("package-incomplete", "installed")

    def test_a_wrong_abi_number(self):
        self.damage(file="rowops.c", old="return ROWOPS_ABI_VERSION;", new="return 2;")
        self.refuse_release_too("abi-mismatch")

    def test_a_missing_symbol(self):
        self.damage(file="rowops.h", old="ROWOPS_EXPORT rowops_error_string_fn",
                    new="rowops_error_string_fn")
        self.refuse("symbol-missing")

    def test_a_library_for_another_architecture(self):
        self.rebuild("cuda", f"ROWOPS_TARGETS={self.other_architecture()}")
        self.refuse_release_too("unsupported-device")

    def test_a_library_for_another_architecture_than_it_declares(self):
        self.rebuild("cuda", f"ROWOPS_BUILT={self.other_architecture()}")
        self.refuse("unsupported-device")

    def test_a_kernel_that_traps(self):
        self.damage(file="rows.cuh", old="float scale = rsqrtf(",
                    new="if (row == 3) __trap();\nfloat scale = rsqrtf(")
        self.refuse_release_too("smoke-crashed")

    def test_a_kernel_with_finite_but_wrong_results(self):
        self.damage(file="rows.cuh", old="squares * fraction", new="squares / (p.columns - 1)")
        self.refuse_release_too("smoke-failed")
