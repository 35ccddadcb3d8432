"""SIDECAR_PYTHON, as far as it needs no Python module. tests/bindings has the rest."""

import shutil

from support import ROOT, Project

ROWS = ['SIDECAR_LIBRARY("libb.so")', 'SIDECAR_PYTHON("smoke.py")',
        'SIDECAR_SMOKE("smoke", "smoke_reference", 0)']


class PythonRow(Project):
    def setUp(self):
        super().setUp()
        self.library("stage/libb.so", "backend.c")

    def test_its_file_must_be_pinned(self):
        self.write_registry(*ROWS)
        self.sidecar("pin", status="registry-invalid", saying="smoke.py: SIDECAR_PYTHON names it")

    def test_a_host_in_c_is_told_what_it_needs(self):
        self.put("smoke.py", b"")
        self.pin(*ROWS)
        self.sidecar("pack", "--release")
        self.build_host()
        self.host(status="probe-unavailable", saying="gpu_sidecar")
        self.assertEqual(self.take_marks(), [])

    def test_a_stored_release_is_packed_again_to_the_byte(self):
        stored = ROOT / "tests/released/python-1"
        shutil.copytree(stored, self.dir, dirs_exist_ok=True)
        shutil.rmtree(self.stage)
        self.sidecar("install", *stored.glob("release/*.zip"), "--to", "stage")
        (self.stage / ".sidecar-installed").unlink()
        for registry in "registry.c", "registry.records":
            self.sidecar("pack", "--release", "--registry", registry)
            self.must("diff", "-r", "dist", "release")
