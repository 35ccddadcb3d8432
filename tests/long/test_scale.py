"""A host with a package that is larger than its memory, or has very many libraries."""

import os
import re
import shutil
from pathlib import Path

from support import MIB, Project, plain_build_only


@plain_build_only
class Scale(Project):
    def limited_to(self, size):
        """The words that run a command in a new control group, inside this process's own."""
        groups = Path("/proc/self/cgroup").read_text()
        old, new = (re.search(rf"^\d+:{name}:/(.*)", groups, re.M) for name in ("memory", ""))
        group = Path("/sys/fs/cgroup", *(["memory", old[1]] if old else [new[1]]),
                     f"sidecar-test-{os.getpid()}")
        try:
            group.mkdir()
            self.addCleanup(group.rmdir)
            (group / ("memory.limit_in_bytes" if old else "memory.max")).write_text(str(size))
        except OSError:
            self.skipTest("this user may not limit a control group's memory")
        return "sh", "-ec", 'echo $$ >"$0"; exec "$@"', group / "cgroup.procs"

    def test_600_mb_open_in_512_mib(self):
        limited = self.limited_to(512 * MIB)
        (self.dir / "ballast.s").write_text(".section .rodata\n.fill 600000000, 1, 7\n")
        self.pin_backend("ballast.s", "-Wl,-z,noexecstack")
        self.build_host()
        for _ in "the first start", "a later one":
            self.assert_says(self.must(*limited, "./host", "open=stage", "where=libb.so"),
                             ["status ok", "answer 42", f"at {self.store}"])

    def system_calls(self, count):
        """How many the host and its probe make to open a package with so many libraries."""
        (self.dir / "empty.c").write_text("")
        model = self.library("lib00000.so", self.dir / "empty.c").read_bytes()
        for number in range(count):
            name = f"lib{number:05}.so"
            self.put(name, model.replace(b"lib00000.so", name.encode()))
        self.pin_backend()
        self.build_host()
        self.host()
        self.must("strace", "-fco", "calls", "./host", "open=stage")
        return int((self.dir / "calls").read_text().splitlines()[-1].split()[3])

    def test_ten_times_the_libraries_take_ten_times_the_system_calls(self):
        if not shutil.which("strace") or self.execute("strace", "true").returncode:
            self.skipTest("strace is not installed, or may not trace programs here")
        few = self.system_calls(100)
        self.assertLess(self.system_calls(1000), 11 * few)
