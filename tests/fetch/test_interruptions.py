"""What a killed `sidecar fetch` leaves for the next one, and fetches beside other processes."""

import struct

from serving import Fetching
from support import BUILD, FIXTURES, ROOT, flip


class Interruptions(Fetching):
    def kill_in_the_large_file(self):
        run = self.stall_in_the_large_file()
        run.kill()
        run.wait()
        return next(self.to.parent.glob(".sidecar-fetch-*/*.part"))

    def test_what_was_damaged_meanwhile_is_downloaded_again(self):
        part = self.kill_in_the_large_file()
        flip(part, 10)
        flip(part.parent / "backend")
        self.fetch()

    def test_a_damaged_checkpoint_is_ignored(self):
        flip(next(self.kill_in_the_large_file().parent.glob("*.resume")), 0)
        self.fetch()
        self.assertGreater(self.server.sent, 1000000)

    def test_another_release_drops_the_unfinished_one(self):
        self.kill_in_the_large_file()
        self.fetch(version="1")

    def test_install_drops_the_unfinished_one(self):
        self.kill_in_the_large_file()
        self.sidecar("install", self.zip, "--to", self.to, "--registry", "2.o")
        self.holds("2")

    def test_a_checkpoint_of_the_first_format(self):
        part = self.kill_in_the_large_file()
        stored = (ROOT / "tests/released/checkpoint-1/checkpoint").read_bytes()
        next(part.parent.glob("*.resume")).write_bytes(stored)
        at, _, bits, _ = struct.unpack_from("<4Q", stored)
        self.assertNotEqual(bits, 0)
        self.fetch()
        self.assertEqual(self.server.requests[-1].range[0], at - 1)

    def test_a_host_can_cancel_its_wait_for_another_fetch(self):
        self.build_host(BUILD / "lib/libsidecar-fetch.a", "-lz",
                        source=FIXTURES / "fetching_host.c")
        self.stall_in_the_large_file()
        self.host("backends/demo", "cancel=step:1", status="download-failed", saying="cancelled")

    def test_several_at_once_download_once(self):
        runs = [self.start() for _ in range(6)]
        self.assertEqual([run.wait() for run in runs], 6 * [0])
        self.holds("2")
        self.assertEqual(len(self.server.requests), 3)
