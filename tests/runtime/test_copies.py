"""How the sealed copies are made: in huge pages, and once for all of a user's processes."""

import fcntl
import os
import re
import signal
import struct
import subprocess

from support import MIB, UNDER_TSAN, descriptors_of, flip, noise
from runtime.test_folder import WithFolder
from runtime.test_runtime import HOST, PROBE

PAGES = 12


class WithLargeLibrary(WithFolder):
    def setUp(self):
        super().setUp()
        # No other test has these bytes, so none shares them.
        (self.dir / "ballast").write_bytes(noise(PAGES * 2 * MIB + 5000, self.scratch))
        (self.dir / "ballast.s").write_text('.section .rodata\n.incbin "ballast"\n')
        self.pin_backend("ballast.s", "-Wl,-z,noexecstack")
        self.build_host()

    def copy_of(self, host):
        """The path of a running host's descriptor for its copy."""
        [path] = descriptors_of(host.pid, "/memfd:sidecar:libb.so")
        return path

    def opened(self, *options, **how):
        host, said = self.paused_host(*options, "open=stage", "pause", **how)
        self.assertIn("answer 42", said)
        self.assertTrue(self.copy_of(host).read_bytes() == (self.stage / "libb.so").read_bytes())
        return host


class HugePages(WithLargeLibrary):
    def pages_tried(self, way, threads=4):
        if UNDER_TSAN:
            self.skipTest("ThreadSanitizer cannot start behind a preloaded library")
        log, before = self.scratch / "collapses", self.env
        log.write_text("")
        self.env = {**before, "COLLAPSE": way, "COLLAPSE_LOG": str(log),
                    "LD_PRELOAD": str(self.library(self.scratch / "huge.so", "huge_pages.c")),
                    "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0"}
        host = self.opened(f"hash-threads={threads}")
        with self.assertRaises(PermissionError), open(self.copy_of(host), "r+b", 0) as copy:
            copy.write(b"x")
        self.resume(host)
        self.env = before
        return len(log.read_text())

    def test_the_copy_is_exact_and_a_changed_byte_is_refused(self):
        self.resume(self.opened("hash-threads=4"))
        self.take_marks()
        for offset in 3 * MIB, -1:
            flip(self.stage / "libb.so", offset)
            self.host("hash-threads=4", "open=stage", status="integrity-failed")
            flip(self.stage / "libb.so", offset)
        self.assertEqual(self.take_marks(), [])

    def test_they_are_used_only_with_enough_threads(self):
        self.assertGreater(self.pages_tried("works"), 0)
        self.assertEqual(self.pages_tried("works", threads=2), 0)

    def test_they_are_given_up_if_they_fail_or_are_slow(self):
        for way in "fails", "fails-later", "slow":
            self.assertIn(self.pages_tried(way), range(1, 7), way)

    def test_a_copy_that_a_fork_has_mapped_is_made_again(self):
        self.assertGreater(self.pages_tried("inherited"), 0)


class Sharing(WithLargeLibrary):
    def inode(self, host):
        return self.copy_of(host).stat().st_ino

    def test_only_those_who_ask_share(self):
        hosts = [self.opened(*options) for options in ([], ["share"], ["share"], [])]
        plain, first, second, last = map(self.inode, hosts)
        self.assertEqual(first, second)
        self.assertEqual(len({plain, first, last}), 3)
        self.assertEqual(self.take_marks(), 4 * [PROBE, HOST])
        for host in hosts:
            self.resume(host)

    def test_the_copy_outlives_its_maker(self):
        maker, second = self.opened("share"), self.opened("share")
        maker.kill()
        maker.wait()
        third = self.opened("share")
        self.assertEqual(self.inode(second), self.inode(third))
        self.resume(second)
        self.resume(third)

    def test_a_damaged_install_is_still_reported(self):
        maker = self.opened("share")
        self.take_marks()
        flip(self.stage / "libb.so", 5 * MIB)
        self.host("share", "open=stage", status="integrity-failed", saying="libb.so")
        self.assertEqual(self.take_marks(), [])
        self.resume(maker)

    def offer(self, data, sealed):
        """Offers any bytes as the library's copy, as a confused process might."""
        copy = os.memfd_create("sidecar:libb.so", os.MFD_ALLOW_SEALING)
        self.addCleanup(os.close, copy)
        os.write(copy, data)
        if sealed:
            fcntl.fcntl(copy, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW
                        | fcntl.F_SEAL_WRITE | fcntl.F_SEAL_SEAL)
        verity = re.findall(r'"([0-9a-f]{64})"', (self.dir / "registry.pins").read_text())[1]
        slot = int.from_bytes(bytes.fromhex(verity)[:4], "little") % (1 << 20) + 1
        meeting = os.open(f"/dev/shm/sidecar-shared-1-{os.geteuid()}", os.O_RDWR | os.O_CREAT,
                          0o600)
        for start in 0, slot << 42 | os.getpid() << 20 | copy:
            fcntl.fcntl(meeting, fcntl.F_OFD_SETLKW,
                        struct.pack("hhqqi", fcntl.F_RDLCK, 0, start, 1, 0))
        return meeting, os.fstat(copy).st_ino

    def test_only_a_sealed_copy_with_the_pinned_bytes_is_taken(self):
        good = (self.stage / "libb.so").read_bytes()
        wrong = good[:7 * MIB] + bytes([good[7 * MIB] ^ 1]) + good[7 * MIB + 1:]
        for data, sealed, taken in [(wrong, True, False), (good, False, False),
                                    (good + b"x", True, False), (good, True, True)]:
            meeting, inode = self.offer(data, sealed)
            host = self.opened("share")
            os.close(meeting)
            self.assertEqual(self.inode(host) == inode, taken)
            self.resume(host)

    def test_workers_that_start_together_make_one_copy(self):
        hosts = [subprocess.Popen(["./host", "share", "open=stage", "pause"], cwd=self.dir,
                                  env=self.env, text=True, stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE) for _ in range(4)]
        for host in hosts:
            self.addCleanup(host.communicate, "\n")
            self.assertEqual([host.stdout.readline() for _ in range(3)],
                             ["status ok \n", "answer 42\n", "paused\n"])
        self.assertEqual(len(set(map(self.inode, hosts))), 1)

    def slow_maker(self):
        if UNDER_TSAN:
            self.skipTest("ThreadSanitizer cannot start behind a preloaded library")
        before = self.env
        self.env = {**before, "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0",
                    "LD_PRELOAD": str(self.library(self.scratch / "slow.so", "slow_disk.c"))}
        maker, _ = self.paused_host("share", "hash-threads=1", "variant=stage", "begin",
                                    "await=hashing", "pause", "cancel")
        self.env = before
        return maker

    def test_a_maker_that_dies_is_replaced(self):
        maker = self.slow_maker()
        waiter, said = self.paused_host("share", "variant=stage", "begin",
                                        "await=waiting for another process", "pause", "finish")
        self.assertIn("at waiting", said)
        maker.kill()
        self.assertIn("answer 42", self.resume(waiter))

    def test_a_maker_that_is_stopped_holds_nobody_up_for_good(self):
        maker = self.slow_maker()
        maker.send_signal(signal.SIGSTOP)
        self.host("share", "variant=stage", "begin", "await=waiting for another process", "cancel",
                  status="", saying="at waiting")
        self.host("share", "open=stage", saying="answer 42")
        maker.send_signal(signal.SIGCONT)
        self.resume(maker)
