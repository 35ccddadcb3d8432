"""A machine that fails: a full disk, a read-only folder, a closed pipe, and runs that overlap."""

import ctypes
import os
import resource
import subprocess

import injection
from support import MIB, SIDECAR, Project, noise


class Surroundings(Project):
    def setUp(self):
        super().setUp()
        self.put("a", noise(MIB))
        self.pin()
        self.compile("-c", "registry.c")
        self.sidecar("pack", "--release")
        self.sidecar("install", self.part(".zip"), "--to", "to")
        self.before = injection.tree(self.dir)

    def writing(self):
        yield "pack", "--release", "--registry", "registry.o"
        yield "install", self.part(".zip"), "--to", "to", "--registry", "registry.o"

    def test_no_room_for_the_output(self):
        def little_room():
            resource.setrlimit(resource.RLIMIT_FSIZE, (MIB // 2, MIB // 2))

        for command in self.writing():
            self.sidecar(*command, status="limit-exceeded", saying="ulimit -f",
                         preexec_fn=little_room)
            self.assertEqual(injection.tree(self.dir), self.before)

    def test_a_read_only_folder(self):
        def lose_root_s_right_to_write():
            for capability in 1, 2, 3:  # DAC_OVERRIDE, DAC_READ_SEARCH, FOWNER
                ctypes.CDLL(None).prctl(24, capability, 0, 0, 0)  # PR_CAPBSET_DROP

        for folder in self.dist, self.dir:
            folder.chmod(0o555)
            self.addCleanup(folder.chmod, 0o755)
        if self.execute("touch", "dist/x", preexec_fn=lose_root_s_right_to_write).returncode == 0:
            self.skipTest("this user can write to a read-only folder")
        for command in self.writing():
            self.sidecar(*command, status="io-error", saying="check its permissions",
                         preexec_fn=lose_root_s_right_to_write)
            self.assertEqual(injection.tree(self.dir), self.before)

    def test_a_closed_pipe(self):
        for command in [*self.writing(), ("verify", "--release")]:
            reading, writing = os.pipe()
            os.close(reading)
            done = subprocess.run([SIDECAR, *command], cwd=self.dir, stdout=writing,
                                  stderr=subprocess.PIPE, text=True)
            os.close(writing)
            self.assertEqual(done.returncode, 2)
            self.assertIn("error: io-error: cannot write to standard output", done.stderr)
            self.assertEqual(injection.tree(self.dir), self.before)

    def test_packs_of_two_builds_into_one_folder_leave_one_whole_release(self):
        (self.dir / "registry.o").rename(self.dir / "old.o")
        self.stage.rename(self.dir / "old")
        self.put("a", noise(MIB, 1))
        self.pin()
        self.compile("-c", "registry.c", "-o", "new.o")
        for _ in range(5):
            packs = [subprocess.Popen([SIDECAR, "pack", "--release", "--quiet", "--stage", stage,
                                       "--registry", registry], cwd=self.dir)
                     for stage, registry in 3 * [("old", "old.o"), ("stage", "new.o")]]
            self.assertEqual([pack.wait() for pack in packs], 6 * [0])
            self.assertEqual(len(list(self.dist.iterdir())), 3)
            self.assertEqual(sorted(
                self.execute(SIDECAR, "verify", "--release", "--registry", registry).returncode
                for registry in ("old.o", "new.o")), [0, 1])
