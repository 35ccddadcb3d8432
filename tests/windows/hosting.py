"""Runs fixtures/host.c under Wine, with the same calls that the tests for Linux make."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

from support import BACKEND_ROWS, FIXTURES, TIMEOUT
from wine import PREFIX, SYSTEM_LIBRARIES, WINDOWS, WINE, WindowsProject

PROBE, HOST = "sidecar-probe", "host"
PROBE_PROGRAM = WINDOWS / "libexec/sidecar-probe.exe"
SYSTEM32 = PREFIX / "drive_c/windows/system32"
STAND_IN = WINDOWS / "tests/nvcuda.dll"

# Without these, <windows.h> takes nine tenths of a fixture's time to compile.
LEAN = ["-DWIN32_LEAN_AND_MEAN", "-DNOGDI", "-DNOUSER", "-DNOSERVICE", "-D_X86INTRIN_H_INCLUDED",
        "-D_EMMINTRIN_H_INCLUDED"]

# What Windows says where a test that is shared with Linux expects these words.
WORDS = {"signal 6": "exception 0xC0000409", "signal 11": "exception 0xC0000005",
         "/driver/libcuda.so.1": "/system32/nvcuda.dll", "loading libb.so": "while loading"}


def without(*names):
    """Leaves out the inherited tests that are about Linux itself."""
    def strip(case):
        for name in names:
            assert hasattr(case, name), name
            setattr(case, name, None)
        return case
    return strip


def install_system_dll(source, name):
    """All tests share System32, so the file stays, and is written only if it differs."""
    target = SYSTEM32 / name
    with open(PREFIX / "install.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists() or target.read_bytes() != source.read_bytes():
            os.replace(shutil.copy(source, PREFIX / name), target)


def is_running(word):
    """Whether a process has this word in its command line."""
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if word.encode() in path.read_bytes():
                return True
        except OSError:
            continue
    return False


class OnWindows(WindowsProject):
    """Put it before a test case for Linux. A DLL may have any extension, so libb.so is one."""

    def execute(self, program, *arguments, **options):
        # Debian's Wine would start a second server there.
        self.env.pop("TMPDIR", None)
        program = self.dir / "host.exe" if program in (self.dir / "host", "./host") else program
        return super().execute(program, *arguments, **options)

    def assert_says(self, said, saying):
        super().assert_says(said, [WORDS.get(words, words) for words in (
            [saying] if isinstance(saying, str) else saying)])

    def library(self, path, source, *flags):
        return self.dll(path, source, "-D__USE_MINGW_ANSI_STDIO=0", *LEAN, *flags)

    def stage_probe(self):
        shutil.copy(PROBE_PROGRAM, self.stage)

    def pin_backend(self, *flags, rows=(), probe=True, **package):
        self.library("stage/libb.so", "backend.c", *flags)
        if probe:
            self.stage_probe()
        return self.pin(*BACKEND_ROWS, *rows, **package)

    def build_host(self, *flags, source=WINDOWS / "tests/host.o"):
        self.cross_compile("-s", "-static", source, "registry.c", *flags, "-o", "host.exe",
                           WINDOWS / "lib/libsidecar.a", *SYSTEM_LIBRARIES, "-lpthread")

    def prepare(self, *flags, **package):
        self.pin_backend(*flags, **package)
        self.build_host()

    def both(self, status, saying=(), **options):
        self.host(status=status, saying=saying, **options)
        return self.take_marks()

    def use_driver(self, **behaviour):
        """The stand-in in System32 refuses to load in the tests that have not called this."""
        install_system_dll(STAND_IN, "nvcuda.dll")
        self.env = {name: value for name, value in self.env.items()
                    if not name.startswith("DRIVER_")}
        self.env.update({f"DRIVER_{name.upper()}": str(value) for name, value in behaviour.items()},
                        DRIVER_PRESENT="1")

    def unruly_backend(self, **package):
        """Its smoke test does what $MISCHIEF names: see fixtures/windows/unruly.c."""
        self.prepare(FIXTURES / "windows/unruly.c", "-DANSWER=dependency_answer()", **package)
        self.env["OPEN"] = "1"

    def start_host(self, *steps, env={}):
        host = subprocess.Popen([WINE, self.dir / "host.exe", *steps], cwd=self.dir, text=True,
                                env={**self.env, **env}, stdin=subprocess.PIPE,
                                stdout=subprocess.PIPE)
        self.addCleanup(host.communicate, timeout=TIMEOUT)
        self.addCleanup(host.kill)
        return host
