"""Files that change while sidecar is at work on them: the pinned bytes, or a refusal."""

import os
import threading

from support import FIXTURES, MIB, Project, noise


class Races(Project):
    def meddling(self, target, data, **more):
        (self.dir / "other").write_bytes(data)
        return {"MEDDLE": str(target), "MEDDLE_WITH": str(self.dir / "other"), **more}

    def two_backends(self):
        """Pins one that answers 42, and returns it with one of the same size that answers 43."""
        source = FIXTURES / "meddle.c"
        other = self.library("43/libb.so", "backend.c", source, "-DANSWER=43").read_bytes()
        self.pin_backend(source)
        self.build_host()
        good = (self.stage / "libb.so").read_bytes()
        self.assertEqual(len(good), len(other))
        return good, other

    def test_a_library_replaced_between_the_check_and_the_load(self):
        good, other = self.two_backends()
        for data, how in [(other, {}), (b"", {}), (other, {"MEDDLE_BY_RENAME": "1"})]:
            path = self.put("libb.so", good)
            self.host("open=stage", "verify=stage", env=self.meddling(path, data, **how),
                      status="ok integrity-failed", saying="answer 42")

    def test_a_data_file_replaced_before_the_smoke_test_reads_it(self):
        path = self.put("table", b"good")
        self.two_backends()
        env = self.meddling(path, b"evil", WANT_FILE="table", WANT_TEXT="good")
        self.host(env=env)
        self.take_marks()
        self.put("table", b"good")
        env.update(self.meddling(path, b"evil"))
        self.host("in-place", "open=stage", env=env, status="integrity-failed", saying="table")
        self.assertEqual(self.take_marks(), ["sidecar-probe"])

    def test_a_library_that_is_rewritten_all_the_while(self):
        versions, stop = self.two_backends(), threading.Event()

        def rewrite():
            with open(self.stage / "libb.so", "r+b", buffering=0) as file:
                while not stop.is_set():
                    for data in versions:
                        os.pwrite(file.fileno(), data, 0)

        writer = threading.Thread(target=rewrite)
        writer.start()
        try:
            lines = self.must(self.dir / "host", *["open=stage", "close"] * 60).splitlines()
        finally:
            stop.set()
            writer.join()
        statuses = [line.split()[1] for line in lines if line.startswith("status")]
        self.assertEqual(statuses.count("ok") + statuses.count("integrity-failed"), 60)
        self.assertEqual([line for line in lines if line.startswith("answer")],
                         ["answer 42"] * statuses.count("ok"))

    def on_read(self, path, data):
        self.library("meddle.so", "meddle.c", "-DON_READ", "-ldl")
        return self.meddling(path, data, LD_PRELOAD="./meddle.so",
                             ASAN_OPTIONS="verify_asan_link_order=0")

    def test_a_file_that_changes_while_it_is_packed(self):
        good = noise(3 * MIB)
        self.put("big", good)
        self.pin()
        for data in noise(3 * MIB, 1), good[:MIB], good + b"more":
            env = self.on_read(self.put("big", good), data)
            self.sidecar("pack", "--release", "--threads", "1", env=env, status="integrity-failed",
                         saying="big")
            self.assertEqual(list(self.dist.glob("*")), [])

    def test_a_file_that_changes_while_it_is_pinned(self):
        path = self.put("big", noise(MIB))
        os.utime(path, (0, 0))
        self.write_registry()
        self.sidecar("pin", env=self.on_read(path, noise(MIB, 1)), status="io-error",
                     saying="big: changed while it was being read")
        self.assertFalse((self.dir / "registry.pins").exists())
