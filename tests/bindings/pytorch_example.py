"""Builds and packs examples/pytorch with the commands in the manual."""

import os
import shutil

from bindings.python_project import PythonProject, manual_blocks
from support import BUILD, ROOT, flip


class PyTorchExample(PythonProject):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "examples/pytorch", self.dir, dirs_exist_ok=True)
        self.env.update(PYTHON=str(self.interpreter), MAKEFLAGS="",
                        PATH=f"{BUILD}/bin:{os.environ['PATH']}")
        self.packing, = [block for block in manual_blocks("sh") if "_rowops" in block]

    def run_host(self):
        return self.must(self.interpreter, "host.py")

    def flip_a_byte(self):
        module, = (self.dir / "backend").glob("_rowops*.so")
        flip(module)

    def repack(self):
        self.must("make")
        self.sidecar("pin")
        self.sidecar("pack", "--release")
        self.sidecar("export", "registry.records")
        self.sidecar("install", *self.dist.glob("*.zip"), "--to", "backend")
