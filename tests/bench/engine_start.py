"""Times llama-server to its first answer, alone and through `sidecar run`.

LLAMA names llama.cpp's build/bin, as in docs/engine.md. PORTABLE may name the one-file sidecar.
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from llama import ANSWER, ask, free_port, write_model
from starts import kilobytes, wait_for_probes
from timing import SIDECAR, Project, Record, Timer, toolkit

LAUNCHER = os.path.realpath(os.environ.get("PORTABLE", SIDECAR))

# For a while after a process has ended, the driver starts faster or slower than on an idle GPU.
SETTLING_S = 1


def first_answer(folder: Path, *launcher: str) -> Timer:
    def seconds() -> float:
        wait_for_probes()
        time.sleep(SETTLING_S)
        port, start = free_port(), time.perf_counter()
        with subprocess.Popen([*launcher, "--model", "model.gguf", "--port", str(port)], cwd=folder,
                              stderr=subprocess.DEVNULL) as server:
            answer = ask(server, port)
            taken = time.perf_counter() - start
            server.terminate()
        if answer != ANSWER:
            sys.exit(f"{launcher} answered {answer!r}")
        return taken
    return seconds


def launcher_memory(project: Project, *command: str) -> int:
    """The peak of resident bytes in `sidecar run`, as last seen before it becomes the program."""
    peak = 0
    with subprocess.Popen([*command, "--", "--version"], cwd=project.folder,
                          stderr=subprocess.DEVNULL) as run:
        process = Path(f"/proc/{run.pid}")
        with suppress(OSError, IndexError):
            while True:
                resident = kilobytes(f"{process}/status", "VmHWM")
                if os.readlink(process / "exe") != LAUNCHER:
                    break
                peak = 1024 * resident
    return peak


def compare_engine(record: Record, folder: Path) -> None:
    built = Path(os.environ["LLAMA"])
    files = [built / "llama-server", *built.glob("lib*.so*"),
             *toolkit("libcudart.so.13", "libcublas.so.13", "libcublasLt.so.13")]
    project = Project(folder, {})
    project.run("cp", "-P", *files[:-3], "stage")
    project.run("cp", *files[-3:], "stage")
    write_model(folder / "model.gguf")
    for verb in (["init", "--name", "llama", "--version", "1", "--variant", "cuda13"], ["pack"],
                 ["export", "engine.records"]):
        project.run(SIDECAR, *verb, "--quiet")
    run = [LAUNCHER, "run", "--registry", "engine.records", "--from", "dist"]
    remember = [*run, "--remember-in", str(folder / "passes")]
    size = sum(path.lstat().st_size for path in (folder / "stage").iterdir())
    alone, *others = record.compare(f"Start to first answer, llama-server, {size / 1e6:.0f} MB", {
        "the program alone": first_answer(folder, "env", f"LD_LIBRARY_PATH={folder}/stage",
                                          "stage/llama-server"),
        "sidecar run, later start": first_answer(folder, *run, "--"),
        "and a remembered pass": first_answer(folder, *remember, "--")})
    print("  sidecar run adds", " or ".join(f"{1000 * (each - alone):.0f} ms" for each in others))
    print(f"  the launcher's peak is {launcher_memory(project, *run) / 1e6:.1f} MB resident")
