"""Times the import of gpu_sidecar, and an open through it beside the same open from C.

Each process times itself. Python's open includes reading the registry and loading libsidecar.
"""

import os
import sys
import tempfile
from pathlib import Path

from timing import BUILD, ROOT, SIDECAR, Project, Record, Timer

SCRIPT = """
import time
{before}
start = time.perf_counter()
{timed}
print(time.perf_counter() - start)
"""
OPEN = "backend = gpu_sidecar.open(gpu_sidecar.Registry.from_file('registry.records'), 'stage')"


def self_timed(project: Project, *command: str) -> Timer:
    return lambda: float(project.run(*command))


def in_python(project: Project, timed: str, before: str = "") -> Timer:
    return self_timed(project, sys.executable, "-c", SCRIPT.format(before=before, timed=timed))


def main() -> None:
    os.environ["PYTHONPATH"] = str(BUILD / "python")
    record = Record("python", f", Python {sys.version.split()[0]}")
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch), {})
        project.run("cc", "-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/include",
                    ROOT / "tests/fixtures/backend.c", "-Wl,-soname,libb.so", "-o", "stage/libb.so")
        project.pin('SIDECAR_LIBRARY("libb.so")',
                    'SIDECAR_SMOKE("b_smoke", "b_smoke_reference", 1e-4)')
        project.run(SIDECAR, "export", "registry.records")
        project.run(sys.executable, "-m", "compileall", "-q", BUILD / "python")

        _, whole = record.compare("Importing", {
            "ctypes alone": in_python(project, "import ctypes"),
            "gpu_sidecar": in_python(project, "import gpu_sidecar")})
        print(f"  {1000 * whole:.1f} ms, of 15 allowed")
        from_c, from_python = record.compare("Opening a package of one small library", {
            "from C": self_timed(project, "./host", "time"),
            "from Python": in_python(project, OPEN, before="import gpu_sidecar")})
        print(f"  {1000 * (from_python - from_c):.1f} ms more, of 5 allowed")


if __name__ == "__main__":
    main()
