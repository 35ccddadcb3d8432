"""Runs what the README and the tutorial tell a new user to do."""

import re
import shutil
from pathlib import Path

from installed import EXAMPLES, Installed
from support import BUILD, NVCC, PLATFORM, ROOT, flip, plain_build_only

HOST = """#include <stdio.h>
#include <sidecar.h>
SIDECAR_DECLARE(rowops_cuda13);
static int run_on_cpu(const char *why) { return printf("cpu: %%s", why) < 0; }
int main(void) { void *rmsnorm;
%s
return printf(rmsnorm ? "backend" : "no symbol") < 0; }
"""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


@plain_build_only
class Readme(Installed):
    def setUp(self):
        super().setUp()
        self.releasing, _, self.starting = blocks("README.md", "sh")
        self.registry, opening = blocks("README.md", "c")
        (self.dir / "host.c").write_text(HOST % opening)

    def test_from_a_library_to_a_host_that_loads_it(self):
        shutil.copytree(BUILD / "example/cpu/stage", self.stage, dirs_exist_ok=True)
        self.assertIn("\ngh release upload ", self.shell(self.starting + self.releasing))
        self.assertRegex(self.must("./host"), "^cpu: .*no such folder")
        self.shell("sidecar install dist/*.zip --to backends/rowops --registry host")
        self.assertEqual(self.must("./host"), "backend")
        flip(self.dir / "backends/rowops/librowops.so")
        self.assertRegex(self.must("./host"), "^cpu: librowops.so: ")

    def test_the_registry_fits_the_reference_backend(self):
        if not (BUILD / "example/cuda").exists():
            self.skipTest("there is no nvcc")
        shutil.copytree(BUILD / "example/cuda/stage", self.stage, dirs_exist_ok=True)
        (self.dir / "registry.c").write_text(self.registry.replace("linux-x86_64", PLATFORM))
        self.sidecar("pin")
        self.sidecar("pack", "--release")


@plain_build_only
class Tutorial(Installed):
    def steps(self):
        toolkit = Path(shutil.which(NVCC) or "/nowhere/bin/nvcc").resolve().parent.parent
        if not (toolkit / "lib64/libcublas.so.13").exists():
            self.skipTest("no CUDA 13 toolkit with cuBLAS is installed")
        self.stage.rmdir()
        self.env.update(CUDA=str(toolkit), EXAMPLES=str(EXAMPLES))
        return blocks("docs/tutorial.md", "sh")


class WithoutGpu(Tutorial):
    def test_the_first_four_steps(self):
        self.assertIn("carrying on without cuBLAS", self.shell("".join(self.steps()[:4])))
