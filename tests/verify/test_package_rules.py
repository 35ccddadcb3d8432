"""What a package lacks or should not hold, and what GitHub would do with its release."""

import shutil
import unittest
from pathlib import Path

from fixtures.device_code import linkable, module
from support import BACKEND_ROWS, NVCC
from verify.test_audit import REFUSED, waive
from verify.test_loading_rules import EDITION_2, Rules

INIT = ["init", "--name", "demo", "--version", "1.0", "--variant", "test"]
BUILTINS = "libnvrtc-builtins.so.12.9"
TOOLKIT = Path(shutil.which(NVCC) or "/nowhere/bin/nvcc").resolve().parent.parent / "lib64"


class Companions(Rules):
    def setUp(self):
        super().setUp()
        self.build()

    def vendor(self, name, *strings):
        """A library that has these strings, as NVIDIA's have the names that they open."""
        source = self.source("vendor.c", "".join(
            f'const char *text{i}(void) {{ return "{text}"; }}\n'
            for i, text in enumerate(strings)))
        self.compile("-shared", "-fPIC", "-fvisibility=hidden", source, f"-Wl,-soname,{name}",
                     "-o", self.stage / name)

    def init(self):
        for path in self.dir.glob("registry.*"):
            path.unlink()
        self.sidecar(*INIT, "--library", "libb.so")
        return (self.dir / "registry.c").read_text()

    def test_nvrtc_needs_the_builtins_of_its_own_release(self):
        self.vendor("libnvrtc.so.12", f"failed to open {BUILTINS}.", BUILTINS)
        self.vendor("libnvrtc-builtins.so.12.8")
        self.refused("companion", BUILTINS, [f"libnvrtc.so.12: opens {BUILTINS} to compile"])
        self.clean(None, EDITION_2, f'SIDECAR_NEEDS("{BUILTINS}")')
        self.vendor(BUILTINS)
        self.clean(None, EDITION_2)

    def test_a_name_across_the_end_of_a_read_is_found(self):
        self.compile("-shared", "-o", "stage/libnvrtc.so.12", self.source(
            "far.s", f'.section .note.GNU-stack, ""\n.section .rodata\n.zero {(256 << 10) - 5}\n'
                     f'.asciz "{BUILTINS}"\n'))
        self.audit(None, EDITION_2, status=REFUSED, saying=f"opens {BUILTINS} ")

    def test_an_nvrtc_that_does_not_name_them_needs_any(self):
        self.vendor("libnvrtc.so.12")
        self.audit(None, EDITION_2, status=REFUSED, saying="opens libnvrtc-builtins.so.*")
        self.vendor(BUILTINS)
        self.clean(None, EDITION_2)

    def test_names_that_auditwheel_changed_need_an_alias(self):
        self.vendor("libnvrtc-672ee683.so.12", BUILTINS)
        self.vendor("libnvrtc-builtins-0a1b2c3d.so.12.9")
        alias = f'SIDECAR_ALIAS("{BUILTINS}", "libnvrtc-builtins-0a1b2c3d.so.12.9")'
        self.audit(None, EDITION_2, status=REFUSED, saying=alias)
        self.assertIn(alias, self.init())
        self.assertEqual(self.sidecar("pack", "--release")["findings"], [])

    def test_cudnn_8_needs_its_parts(self):
        self.vendor("libcudnn.so.8")
        self.assertEqual(self.levels(EDITION_2, status=REFUSED, saying="libcudnn_adv_train.so.8"),
                         ["error"] * 6)

    def test_cudnn_9_needs_its_parts_under_the_names_that_it_tries_first(self):
        self.vendor("libcudnn.so.9", "libcudnn_graph.so", "libcudnn_ops.so")
        self.vendor("libcudnn_graph.so.9", "libcudnn_heuristic.so", "cudnn_version_9_19_2_56_")
        self.vendor("libcudnn_ops.so.9")
        self.audit(None, EDITION_2, status=REFUSED, saying="opens libcudnn_heuristic.so.9 ")
        self.vendor("libcudnn_heuristic.so.9")
        alias = 'SIDECAR_ALIAS("libcudnn_ops.so.9.19.2", "libcudnn_ops.so.9")'
        self.assertEqual(self.levels(EDITION_2, saying=[alias, "may open libnvrtc.so"]),
                         ["warning"] * 3)
        self.assert_says(self.init(), [alias, alias.replace("9.19.2", "9.19")])
        findings = self.sidecar("verify", "stage")["findings"]
        findings += self.sidecar("pack", "--release")["findings"]
        self.assertEqual([finding["level"] for finding in findings], ["note"])

    @unittest.skipUnless((TOOLKIT / "libcudnn.so.9").exists(), "the toolkit has no cuDNN 9")
    def test_the_real_cudnn_alone(self):
        shutil.copy(TOOLKIT / "libcudnn.so.9", self.stage)
        self.audit(None, EDITION_2, waive("runpath", "*"), status=REFUSED,
                   saying=[f"opens libcudnn_{part}.so.9 " for part in ("graph", "ops", "adv")])


class Stage(Rules):
    def test_kernels_only_in_a_bundled_library_need_the_cuda_row(self):
        self.library("stage/libvendor.so", "dependency.c", linkable(self.dir, module("sm_80")))
        self.build()
        self.refused("device-code", "libvendor.so", 'add SIDECAR_CUDA("sm_80")')
        self.clean("sm_80", EDITION_2)

    def test_an_installed_package_s_record(self):
        self.build()
        self.put(".sidecar-installed", b"sidecar-installed 1 old\n")
        self.refused("stage", ".sidecar-installed", "install would refuse")

    def test_an_unfilled_smoke_test_is_a_warning_in_the_first_edition(self):
        (self.stage / "libd.so").write_bytes(self.library("libd.so", "dependency.c").read_bytes())
        self.sidecar(*INIT, "--library", "libd.so")
        self.sidecar("pack", "--release", status=REFUSED, saying="not been filled in")
        source = self.dir / "registry.c"
        source.write_text(source.read_text().replace(EDITION_2 + ",", ""))
        self.sidecar("pack", "--release", saying="not been filled in")
        self.sidecar("verify", "--release", status="smoke-failed")


class Undeclared(Rules):
    def setUp(self):
        super().setUp()
        self.env["LD_LIBRARY_PATH"] = str(self.dir / "machine")
        self.inner = self.library("machine/libinner.so", "dependency.c")
        self.outer = self.library("machine/libouter.so.1", "dependency.c", self.inner)

    def undeclared(self, *rows, close=False, **expected):
        opening = 'dlopen("libouter.so.1", RTLD_NOW)'
        self.build(flags=[self.source("opens.c", f"""#include <dlfcn.h>
            __attribute__((constructor)) static void start(void) {{
                dlopen("libm.so.6", RTLD_NOW);
                {f'dlclose({opening})' if close else opening}; }}"""), "-ldl"])
        self.audit(None, EDITION_2, *rows)
        paths = self.sidecar("verify", "--release", **expected)["undeclared_libraries"]
        self.assertEqual(self.sidecar("verify", "stage", **expected)["undeclared_libraries"], paths)
        return paths

    def test_each_is_listed_even_if_it_was_closed_again(self):
        for close in False, True:
            self.assertEqual(self.undeclared(close=close, saying='SIDECAR_NEEDS("libouter.so.1")'),
                             [str(self.outer), str(self.inner)])

    def test_a_declared_one_and_what_it_needs_are_not(self):
        self.assertEqual(self.undeclared('SIDECAR_NEEDS("libouter.so.1")'), [])

    def test_a_bundled_one_is_not(self):
        shutil.copy(self.outer, self.stage)
        shutil.copy(self.inner, self.stage)
        self.assertEqual(self.undeclared(), [])


class GitHub(Rules):
    def test_a_name_that_it_would_change(self):
        self.build()
        for version, saying in ("1..0", "two dots"), ("1.0.", "ends in a dot"):
            self.pin(*BACKEND_ROWS, version=version)
            self.sidecar("pack", "--release", saying=saying)
            self.assertIn("upload_command", self.sidecar("verify", "--release", saying=saying))
        self.assertEqual(self.sidecar("verify", "--release", "--tag", "v1")["findings"], [])
