"""Starts hosts, and times them up to their first result."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from timing import Timer


def probes_are_running() -> bool:
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if "(sidecar-probe) " in (line := path.read_text()) and ") Z " not in line:
                return True
    return False


def sealed_bytes(hosts: "list[subprocess.Popen[bytes]]") -> int:
    """The memory that the hosts' sealed copies take, with each shared one counted once."""
    files = [path.stat() for host in hosts for path in Path(f"/proc/{host.pid}/fd").iterdir()
             if os.readlink(path).startswith("/memfd:sidecar:")]
    return sum({file.st_ino: 512 * file.st_blocks for file in files}.values())


class Start:
    """A timer for some hosts at once, which runs until the last has printed the right line."""

    def __init__(self, folder: Path, *command: str, count: int = 1, says: bytes = b"42\n") -> None:
        self.folder, self.command, self.count, self.says = folder, command, count, says
        self.memory = 0

    def __call__(self) -> float:
        # A probe that still had the GPU open would make the driver start sooner.
        while probes_are_running():
            time.sleep(0.01)
        with ExitStack() as running:
            start = time.perf_counter()
            hosts = [running.enter_context(subprocess.Popen(
                self.command, cwd=self.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
                for _ in range(self.count)]
            said = [host.stdout.readline() if host.stdout else b"" for host in hosts]
            taken = time.perf_counter() - start
            if not all(line.startswith(self.says) for line in said):
                sys.exit(f"{self.command} said {said!r}")
            if self.count > 1:
                self.memory = max(self.memory, sealed_bytes(hosts))
            for host in hosts:
                if host.stdin:
                    host.stdin.close()
        return taken


def on_cores(count: int, timer: Timer) -> Timer:
    def seconds() -> float:
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, sorted(allowed)[:count])
        try:
            return timer()
        finally:
            os.sched_setaffinity(0, allowed)
    return seconds
