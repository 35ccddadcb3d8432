"""`sidecar run`, and --progress json."""

import json
import shutil
import signal
import subprocess
import time
from itertools import groupby
from pathlib import Path

from programs import PROGRAM, Programs, smoke_run
from serving import Variants
from support import BACKEND_ROWS, SIDECAR, flip

SHELL = ['SIDECAR_PROGRAM("sh")', 'SIDECAR_SMOKE_RUN("sh", "-c \'echo fine\'", "fine")']


class Running(Variants, Programs):
    def command(self, *arguments):
        return [SIDECAR, "run", "--registry", "all.records", *arguments]

    def variant(self, name, *rows):
        archive = super().variant(name, *rows)
        self.sidecar("export", "all.records", "--registry", "all.c")
        return archive

    def events(self, *arguments, code=0, **options):
        """Returns the events other than steps, each as a few words."""
        self.done = self.execute(*self.command("--progress", "json", *arguments), **options)
        self.assertEqual(self.done.returncode, code, self.done.stderr)
        if code == 125:
            self.assertEqual(self.done.stdout, "")
        self.lines = [json.loads(line) for line in self.done.stderr.splitlines()]
        return [" ".join([line["event"], *line.get("release", "").split("-")[3:][-1:],
                          *line.get("status", "").split()])
                for line in self.lines if line["event"] != "step"]


class Choosing(Running):
    def setUp(self):
        super().setUp()
        self.make_program("-DANSWER=1")
        self.gpu = self.variant("gpu", PROGRAM, smoke_run("answer 1"), 'SIDECAR_CUDA("sm_90")')
        self.make_program("-DANSWER=2")
        self.cpu = self.variant("cpu", PROGRAM, smoke_run("answer 2"))
        self.use_driver(devices="90")

    def test_it_says_why_a_variant_was_passed_over(self):
        self.use_driver(devices="75")
        done = self.execute(*self.command())
        self.assertRegex(done.stderr, r"^note: demo-\S+-gpu: .*\n$")
        self.assertIn("answer 2", done.stdout)
        self.assertEqual(self.events(), ["refused gpu unsupported-device", "chosen cpu"])
        self.assertEqual(self.events("--package", "gpu", code=125),
                         ["refused gpu unsupported-device", "failed unsupported-device"])

    def test_the_probe_frees_its_gpu_memory_for_the_program(self):
        self.library("stage/libb.so", "backend.c")
        self.variant("gpu", PROGRAM, *BACKEND_ROWS, 'SIDECAR_CUDA("sm_90")')
        log = self.dir / "calls"
        self.assertEqual(self.events(env={"DRIVER_LOG": str(log)}), ["chosen gpu"])
        deadline = time.monotonic() + 5
        while "reset" not in log.read_text() and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertEqual(log.read_text().splitlines()[-2:],
                         ["sidecar-probe retain 0", "sidecar-probe reset 0"])

    def test_a_remembered_pass_loads_nothing_but_still_asks_the_driver(self):
        self.library("stage/libb.so", "backend.c")
        self.variant("gpu", PROGRAM, *BACKEND_ROWS, 'SIDECAR_CUDA("sm_90")')
        for marks in ["sidecar-probe"], []:
            self.assertEqual(self.events("--remember-in", "passes"), ["chosen gpu"])
            self.assertEqual(self.take_marks(), marks)
        self.assertEqual(self.events("--remember-in", "passes", env={"DRIVER_DEVICES": ""}),
                         ["refused gpu no-device", "chosen cpu"])

    def test_the_program_sees_only_the_gpus_that_passed(self):
        first, third = (f"GPU-{n * 4}-{n * 2}-{n * 2}-{n * 2}-{n * 6}" for n in ("00", "02"))
        self.use_driver(devices="90 50 90")
        self.events()
        self.assertIn(f" on {first}, ", self.done.stdout)
        self.assertEqual(self.events("--device", "0", "--device", "1", "--device", "2"),
                         ["finding unsupported-device", "chosen gpu"])
        self.assertIn(f" on {first},{third}, ", self.done.stdout)

    def test_a_variant_that_cannot_be_checked_is_fetched_only_by_name(self):
        self.sources.pop("gpu")
        cpu = self.sources.pop("cpu")
        self.variant("sycl", PROGRAM, smoke_run("answer 2"))
        self.sources["cpu"] = cpu
        self.variant("hipster", PROGRAM, smoke_run("answer 2"))
        self.assertEqual(self.events(), ["refused sycl unsupported-device", "chosen cpu"])
        self.assertEqual(self.events("--package", "sycl"), ["chosen sycl"])
        self.sidecar("choose", "--registry", "all.records", "--package", "hipster")

    def test_the_steps_of_a_first_and_a_later_start(self):
        self.assertEqual(self.events(), ["chosen gpu"])
        installing, = [line for line in self.lines if line.get("step") == "installing"]
        self.assertEqual(installing["done_bytes"], self.server.sent)
        self.assertTrue(Path(self.lines[-1]["path"], "engine").is_file())
        self.assertEqual([step for step, _ in groupby(line["step"] for line in self.lines[:-1])],
                         ["opening", "choosing", "checking", "downloading", "installing",
                          "opening", "hashing", "driver", "testing"])
        self.server.requests.clear()
        self.events()
        self.assertEqual({line["step"] for line in self.lines[:-1]},
                         {"opening", "hashing", "driver", "testing"})
        self.assertEqual(self.server.requests, [])

    def test_the_probe_that_run_leaves_behind_ends_by_itself(self):
        self.events()
        self.events(env={"DRIVER_STARTS": "starts"})
        probe, = (self.dir / "starts").read_text().split()
        deadline = time.monotonic() + 60
        while self.execute("readlink", f"/proc/{probe}/exe").stdout:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_a_damaged_download(self):
        flip(self.gpu)
        self.assertEqual(self.events(), ["refused gpu integrity-failed", "chosen cpu"])
        done = self.execute(*self.command("--package", "gpu"))
        self.assertEqual((done.returncode, done.stdout), (125, ""))
        self.assertRegex(done.stderr, r"^error: integrity-failed: demo-\S+-gpu: .*\n$")

    def test_a_test_that_crashes_or_hangs(self):
        for fault, status in ("crashes", "smoke-crashed"), ("hangs", "smoke-timeout"):
            self.source("fault.h", f'#include <stdlib.h>\n#define getenv(name) "{fault}"\n')
            self.make_program("-include", "fault.h")
            self.variant("gpu", PROGRAM, smoke_run())
            self.assertEqual(self.events("--timeout", "2"), [f"refused gpu {status}", "chosen cpu"])

    def test_damage_in_the_store_is_repaired(self):
        self.events()
        engine = Path(self.lines[-1]["path"], "engine")
        for damage in lambda: None, lambda: flip(engine), engine.unlink:
            engine.chmod(0o644)
            damage()
            self.assertEqual(self.events(), ["chosen gpu"])
            self.assertIn("answer 1", self.done.stdout)

    def test_paths_start_at_the_working_directory(self):
        self.events("--from", "dist", "--remember-in", "passes")
        self.assertEqual(self.server.requests, [])
        self.events("--remember-in", "passes", env={"FAULT": "exits"}, code=3)
        self.events(env={"FAULT": "exits"}, code=125)

    def test_bad_usage_starts_nothing(self):
        for arguments in ["--json"], ["--device", "x"], ["--package", "x"], ["--program", "x"]:
            self.assertEqual(self.events(*arguments, code=125)[-1], "failed usage")
        self.assertEqual(self.execute(*self.command("--progress", "xml")).returncode, 125)
        self.assertEqual(self.server.requests, [])

    def test_fetch_has_the_same_events(self):
        self.use_driver(devices="75")
        done = self.execute(SIDECAR, "fetch", "--registry", "all.records", "--progress=json")
        refused, *steps, chosen = map(json.loads, done.stderr.splitlines())
        self.assertEqual((refused["event"], refused["status"], steps[-1]["step"], chosen["event"]),
                         ("refused", "unsupported-device", "installing", "chosen"))


class Becoming(Running):
    def setUp(self):
        super().setUp()
        shutil.copy("/bin/sh", self.stage / "sh")
        shutil.copy("/bin/cat", self.stage / "cat")
        self.variant("cpu", *SHELL, 'SIDECAR_PROGRAM("cat")')

    def test_the_arguments_streams_and_exit_code_are_the_program_s(self):
        script = 'printf "[%s]" "$@" "${SIDECAR_TOKEN-none}"; cat; echo said >&2; exit 7'
        done = self.execute(*self.command("--", "-c", script, "sh", "", "--json", "--help", "--",
                                          "https://a:b@c/"),
                            input="typed", env={"SIDECAR_TOKEN": "secret"})
        self.assertEqual((done.returncode, done.stdout, done.stderr),
                         (7, "[][--json][--help][--][https://a:b@c/][none]typed", "said\n"))
        self.assertEqual(self.server.tokens(), {"Bearer secret"})

    def test_signal_settings_are_as_inherited(self):
        def unusual():
            for number in signal.SIGPIPE, signal.SIGCHLD, signal.SIGHUP:
                signal.signal(number, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2, signal.SIGTERM])

        def settings(*command, **options):
            status = self.must(*command, "/proc/self/status", **options).splitlines()
            # The C library keeps the signals from 32 on for itself.
            return [int(line.split()[1], 16) % 2**31 for line in status
                    if line.startswith(("SigBlk", "SigIgn"))]

        for setup in None, unusual:
            self.assertEqual(settings(*self.command("--program", "cat", "--"), preexec_fn=setup),
                             settings("cat", preexec_fn=setup))

    def test_it_has_no_child_and_keeps_its_package(self):
        self.variant("cpu", *SHELL, 'SIDECAR_PROGRAM("cat")', 'SIDECAR_CUDA("sm_90")')
        self.use_driver(devices="90")
        with subprocess.Popen(self.command("--program", "cat"), cwd=self.dir, env=self.env,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as run:
            run.stdin.write(b"ready\n")
            self.assertEqual(run.stdout.readline(), b"ready\n")
            process = Path(f"/proc/{run.pid}")
            program = (process / "exe").readlink()
            others = self.execute("sh", "-c", "cat /proc/[0-9]*/status").stdout
            self.assertNotIn(f"PPid:\t{run.pid}\n", others)
            self.assertEqual([path.readlink().suffix for path in (process / "fd").iterdir()
                              if int(path.name) > 2], [".lock"])
            self.sidecar("store", "--prune")
            self.assertTrue(program.exists())
            run.terminate()
            self.assertEqual(run.wait(), -signal.SIGTERM)
        self.sidecar("store", "--prune")
        self.assertFalse(program.exists())

    def test_a_program_that_closes_its_files_keeps_its_package(self):
        self.source("closing.c", """
            #include <unistd.h>
            int main(void) {
                char byte;
                for (int fd = 3; fd < 4096; fd++)
                    close(fd);
                return write(1, "closed\\n", 7) < 0 || read(0, &byte, 1) < 0;
            }""")
        self.compile("closing.c", "-o", "stage/closing")
        self.variant("cpu", *SHELL, 'SIDECAR_PROGRAM("cat")', 'SIDECAR_PROGRAM("closing")')
        with subprocess.Popen(self.command("--program", "closing"), cwd=self.dir, env=self.env,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
            self.assertEqual(run.stdout.readline(), b"closed\n")
            self.assertEqual(self.sidecar("store", "--prune")["packages"][0]["state"], "in-use")
        self.assertEqual(self.sidecar("store", "--prune")["packages"][0]["state"], "removed")
