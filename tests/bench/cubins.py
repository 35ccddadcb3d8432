"""Times the open of a package of 5,000 cubins, beside sidecar_verify and the smoke test.

The smoke test's time is that of opening the same package with one cubin. The files have the size of
a generated cubin, and are never loaded. Without a GPU, it uses the tests' stand-in driver.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from timing import BUILD, ROOT, Project, Record

COUNT, SIZE = 5000, 8192
FIXTURES = ROOT / "tests/fixtures"


def make_package(folder: Path, count: int, target: str) -> Project:
    project = Project(folder, {})
    project.run("cc", "-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/include",
                FIXTURES / "backend.c", "-Wl,-soname,libb.so", "-o", "stage/libb.so")
    rows = [f'SIDECAR_CUDA("{target}")', 'SIDECAR_LIBRARY("libb.so")',
            'SIDECAR_SMOKE("b_smoke", "b_smoke_reference", 1e-4)']
    for k in range(1, count + 1):
        (folder / f"stage/{k}.cubin").write_bytes(os.urandom(SIZE))
        rows += [f'SIDECAR_OPERATION("family5", "b_answer", "bf16", "nt", {k}, 8, 256, 0, 1)',
                 f'SIDECAR_OPERATION_CUBIN("{k}.cubin", "{target}")']
    project.pin(*rows)
    return project


def held_memory(project: Project, used: int) -> float:
    """MB that an open host has allocated, having read some cubins."""
    with subprocess.Popen(["./steps", "open=stage", *(f"file={k + 1}.cubin" for k in range(used)),
                           "pause"], cwd=project.folder, stdin=subprocess.PIPE, text=True,
                          errors="replace", stdout=subprocess.PIPE) as host:
        if "paused\n" not in (host.stdout or []):
            raise SystemExit("the host ended early")
        status = Path(f"/proc/{host.pid}/status").read_text()
        host.communicate("\n")
    return sum(1024 * int(kib) for kib in re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status)) / 1e6


def choose_driver(scratch: Path) -> tuple[str, str]:
    """The GPU's name and target."""
    if shutil.which("nvidia-smi"):
        name, capability = subprocess.check_output(
            ["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"],
            text=True).splitlines()[0].split(", ")
        return name, "sm_" + capability.replace(".", "")
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", FIXTURES / "driver.c", "-o",
                    scratch / "libcuda.so.1"], check=True)
    os.environ["LD_LIBRARY_PATH"] = str(scratch)
    return "a stand-in driver", "sm_90"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        gpu, target = choose_driver(Path(scratch))
        record = Record("cubins", f", {gpu}")
        one, many = (make_package(Path(scratch, str(count)), count, target) for count in (1, COUNT))
        verify, smoke, whole = record.compare(f"{COUNT} cubins, {COUNT * SIZE / 1e6:.0f} MB", {
            "sidecar_verify": many.timer(["./host", "verify"]),
            "sidecar_open, with one cubin": one.timer(["./host", "open"]),
            "sidecar_open": many.timer(["./host", "open"])})
        print(f"  open / (verify + smoke test): {whole / (verify + smoke):.2f}, of 1.2 allowed")
        print(f"  sidecar_select: {many.run('./host', 'select').strip()} ns")
        many.run("cc", "-D_GNU_SOURCE", f"-I{ROOT}/include", "-Ddemo=bench", FIXTURES / "host.c",
                 "registry.c", BUILD / "lib/libsidecar.a", "-lcrypto", "-pthread", "-ldl", "-o",
                 "steps")
        for used in 0, 100, COUNT:
            print(f"  memory held with {used} cubins read: {held_memory(many, used):.1f} MB")


if __name__ == "__main__":
    main()
