#!/usr/bin/env python3
"""Compiles each shape for each target, and writes the rows that describe the cubins.

In FOLDER it writes stage/TARGET/NAME.cubin, operations.inc for the registry, kernels.inc for the
tests, and built.h for both. The variable NVCC names the compiler.
"""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Optional

FLAGS = ["-cubin", "-std=c++17"]
# nvcc also takes flags from these.
VARIABLES = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"]


class Kernel(NamedTuple):
    name: str
    target: str
    source: str
    rows: str
    test: str

    @property
    def file(self) -> str:
        return f"{self.target}/{self.name}.cubin"


def run(command: list[str], where: str, cwd: Optional[str] = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"{where}: {(done.stderr + done.stdout).strip()}")
    return done.stdout


def read_shapes(path: Path) -> dict[str, list[str]]:
    """The generator's arguments, by the place of their line."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    shapes = {f"{path}:{number}": words for number, line in enumerate(lines, 1)
              if (words := line.partition("#")[0].split())}
    if not shapes:
        sys.exit(f"{path}: lists no shape; add a line of arguments for rowops-gen")
    return shapes


def generate(generator: Path, where: str, arguments: list[str], target: str) -> Kernel:
    name, source, rows, test = (
        run([str(generator), *arguments, "--target", target, "--print", what], where)
        for what in ("name", "source", "registry", "test"))
    return Kernel(name.strip(), target, source, rows, test)


def check_distinct(kernels: list[Kernel], places: list[str]) -> None:
    first: dict[str, str] = {}
    for kernel, where in zip(kernels, places):
        if first.setdefault(kernel.name, where) != where:
            sys.exit(f"{where}: {first[kernel.name]} has the same shape; keep one")


def identify(nvcc: str) -> str:
    """Changes with the compiler, and with the flags that it takes from the environment."""
    programs = [Path(nvcc), Path(nvcc).with_name("ptxas")]
    return repr([run([nvcc, "--version"], nvcc), [os.environ.get(name) for name in VARIABLES],
                 [digest(program.read_bytes()) for program in programs if program.exists()]])


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def write_if_changed(path: Path, data: bytes) -> None:
    """An unchanged file keeps its date, so that make rebuilds nothing for it."""
    if not path.exists() or path.read_bytes() != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def compile_cubin(kernel: Kernel, nvcc: str, compiler: str, folder: Path) -> bool:
    """Returns False if the cubin is the one that these inputs gave before."""
    cubin, stamp = folder / "stage" / kernel.file, folder / "stamps" / kernel.file
    flags = [*FLAGS, "-gencode", f"arch=compute_{kernel.target[3:]},code={kernel.target}"]
    inputs = digest(repr([kernel.source, flags, compiler]).encode())
    if cubin.exists() and stamp.exists() and \
            stamp.read_bytes() == f"{inputs} {digest(cubin.read_bytes())}\n".encode():
        return False
    # Fixed relative names keep the build's path out of the cubin.
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "kernel.cu").write_text(kernel.source)
        run([nvcc, *flags, "kernel.cu", "-o", "kernel.cubin"], kernel.file, scratch)
        data = Path(scratch, "kernel.cubin").read_bytes()
    write_if_changed(cubin, data)
    write_if_changed(stamp, f"{inputs} {digest(data)}\n".encode())
    return True


def remove_unlisted(kernels: list[Kernel], folder: Path) -> None:
    """Removes the cubins that an earlier list built, and no other file."""
    listed = {kernel.file for kernel in kernels}
    for stamp in list(folder.glob("stamps/*/*.cubin")):
        if (file := f"{stamp.parent.name}/{stamp.name}") not in listed:
            (folder / "stage" / file).unlink(missing_ok=True)
            stamp.unlink()


def write_tables(kernels: list[Kernel], targets: list[str], major: str, folder: Path) -> None:
    tests = [kernel.test for kernel in kernels if kernel.target == targets[0]]
    for name, text in {
        "operations.inc": "".join(kernel.rows for kernel in kernels),
        "kernels.inc": "".join(tests),
        "built.h": f'#define ROWOPS_TARGETS "{" ".join(targets)}"\n'
                   f'#define ROWOPS_VARIANT "cuda{major}"\n#define ROWOPS_KERNELS {len(tests)}\n',
    }.items():
        write_if_changed(folder / name, f"/* Written by build.py. */\n{text}".encode())


def build(generator: Path, shapes: Path, folder: Path, targets: list[str]) -> None:
    found = shutil.which(os.environ.get("NVCC", "nvcc"))
    if not found:
        sys.exit("there is no nvcc; install the CUDA toolkit, or name it with NVCC")
    nvcc = os.path.realpath(found)
    compiler = identify(nvcc)
    release = re.search(r"release (\d+)", compiler)
    if not release:
        sys.exit(f"{nvcc} does not say which CUDA release it is; name another with NVCC")
    jobs = [(where, arguments, target) for where, arguments in read_shapes(shapes).items()
            for target in targets]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        kernels = list(pool.map(lambda job: generate(generator, *job), jobs))
        check_distinct(kernels, [where for where, _, _ in jobs])
        count = sum(pool.map(lambda each: compile_cubin(each, nvcc, compiler, folder), kernels))
    remove_unlisted(kernels, folder)
    write_tables(kernels, targets, release[1], folder)
    print(f"compiled {count} of {len(kernels)} cubins")


def age(target: str) -> tuple[int, bool, str]:
    """Sorts the target that sidecar_select() prefers last."""
    return int("0" + re.sub(r"\D", "", target)), target.endswith("a"), target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generator", type=Path, help="the path of rowops-gen")
    parser.add_argument("shapes", type=Path, help="a file with its arguments, a kernel to a line")
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="+", metavar="target")
    arguments = parser.parse_args()
    try:
        build(arguments.generator.absolute(), arguments.shapes, arguments.folder,
              sorted(set(arguments.targets), key=age))
    except OSError as error:
        sys.exit(f"{error.filename or arguments.folder}: {error.strerror}")


if __name__ == "__main__":
    main()
