"""The hosts in other languages, built against an installed sidecar."""

import shutil

from installed import EXAMPLES, Installed
from support import BUILD, ROOT, flip, needs, plain_build_only


@plain_build_only
class Languages(Installed):
    def setUp(self):
        super().setUp()
        shutil.copytree(BUILD / "example/cpu/stage", self.stage, dirs_exist_ok=True)
        (self.dir / "registry.c").write_text(
            f'#define ROWOPS_CPU\n#include "{ROOT}/kernels/registry.c"\n')
        self.sidecar("pin")

    def loads_only_the_pinned_bytes(self, *host):
        self.assertRegex(self.must(*host, self.stage), "^the backend says: .")
        flip(self.stage / "librowops.so")
        self.assertRegex(self.must(*host, self.stage), "^no backend: integrity-failed: librowops")

    @needs("g++")
    def test_cpp(self):
        self.must("g++", "-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I.",
                  EXAMPLES / "cpp/host.cpp", "registry.c", *self.flags(), "-o", "host")
        self.loads_only_the_pinned_bytes("./host")
