"""Packages past the limits of plain zip, and the toolkit's own libraries."""

import shutil
import unittest
import zipfile
from pathlib import Path

from memory import pack_and_verify_peak
from support import MIB, NVCC, SANITIZED, Project, sha256


@unittest.skipIf(SANITIZED, "it measures memory, and is slow, under a sanitizer")
class Large(Project):
    def test_over_65535_members(self):
        count = 65_600
        for index in range(count):
            (self.stage / str(index)).touch()
        self.pin()
        self.compile("-c", "registry.c")
        self.sidecar("pack", "--release", "--registry", "registry.o")
        self.sidecar("verify", "--release", "--registry", "registry.o")
        with zipfile.ZipFile(self.part(".zip")) as archive:
            self.assertEqual(len(archive.namelist()), count)

    def test_the_toolkit_s_libraries_as_files_only(self):
        folder = Path(shutil.which(NVCC) or "/nowhere/bin/nvcc").resolve().parent.parent / "lib64"
        found = [min(folder.glob(f"lib{name}.so.*"), default=None)
                 for name in ("curand", "cublas", "cublasLt")]
        if not all(found):
            self.skipTest("no CUDA toolkit with cuRAND and cuBLAS is installed")
        for library in found:
            (self.stage / library.name).symlink_to(library)
        self.pin()
        self.assertLess(pack_and_verify_peak(self.dir), 64 * MIB)
        with zipfile.ZipFile(self.part(".zip")) as archive:
            self.assertEqual(sha256(archive.read(found[1].name)), sha256(found[1].read_bytes()))
