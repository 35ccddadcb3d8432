"""The AArch64 build under qemu-user, and an AArch64 package in the hands of the native one."""

import shlex
import shutil

from pack import test_pack
from support import BACKEND_ROWS, BUILD, FIXTURES, ROOT, flip, sha256

ARM, SYSROOT = BUILD / "aarch64", BUILD / "aarch64-root"
CC = ["aarch64-linux-gnu-gcc", f"--sysroot={SYSROOT}", "-D_GNU_SOURCE", f"-I{ROOT}/include"]
QEMU = ["qemu-aarch64", "-L", str(SYSROOT)]


class Cross(test_pack.Golden):
    def on_arm(self, *arguments):
        return self.must(*QEMU, ARM / "bin/sidecar", *arguments)

    def test_the_unit_tests(self):
        programs = list((ARM / "tests").iterdir())
        self.assertEqual(len(programs), len(list(ROOT.glob("tests/unit/*.c"))))
        for program in programs:
            self.must(*QEMU, program, cwd=ROOT)

    def test_the_same_pins_and_the_golden_zips(self):
        for profile, golden in test_pack.GOLDEN.items():
            self.stage_files(*[f'SIDECAR_COMPRESSION("{profile}")'] * (profile == "store"))
            self.on_arm("pin", "--check")
            self.on_arm("pack", "--release")
            self.assertEqual([sha256(self.part(ending).read_bytes())
                              for ending in test_pack.ENDINGS[:2]], golden)
            self.on_arm("verify", "--release")

    def test_a_package_that_is_packed_here_and_loaded_there(self):
        self.must(*CC, "-shared", "-fPIC", FIXTURES / "backend.c", "-o", "stage/libb.so")
        self.pin(*BACKEND_ROWS, platform="linux-aarch64")
        self.must(*CC, "-s", FIXTURES / "host.c", "registry.c", ARM / "lib/libsidecar.a",
                  "-lcrypto", "-o", "host")
        self.sidecar("pack", "--release", "--registry", "host")
        self.sidecar("verify", "--release", "--registry", "host", status="unsupported-platform")
        packed = self.part(".zip").read_bytes()
        shutil.rmtree(self.dist)
        self.on_arm("pack", "--release", "--registry", "host")
        self.assertEqual(self.part(".zip").read_bytes(), packed)

        # The kernel cannot start an AArch64 program by itself.
        probe = self.dir / "probe"
        probe.write_text(f"#!/bin/sh\nexec {shlex.join(QEMU)} '{ARM}/libexec/sidecar-probe'\n")
        probe.chmod(0o755)
        self.assertIn("gh release upload",
                      self.on_arm("verify", "--release", "--registry", "host", "--probe", probe))
        host = [*QEMU, "host", "probe=probe", "open=stage"]
        self.assert_says(self.must(*host), ["status ok", "answer 42"])
        flip(self.stage / "libb.so")
        self.assertIn("status integrity-failed", self.must(*host))

    def test_the_audit_reads_an_aarch64_library(self):
        self.must(*CC, "-shared", "-fPIC", FIXTURES / "backend.c", "-Wl,-rpath,/build", "-o",
                  "stage/libb.so")
        self.pin(*BACKEND_ROWS, platform="linux-x86_64")
        self.sidecar("pack", "--release", status="contract-violated",
                     saying=["is built for linux-aarch64", "/build"])
