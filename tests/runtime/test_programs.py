"""An engine that is a program: its smoke test, what it needs of a machine, and its launcher."""

import shutil
from pathlib import Path

from programs import LINKED, PROGRAM, Programs, smoke_run
from support import BACKEND_ROWS, FIXTURES, flip

CONFLICT = "dependency-conflict"
NEEDS = 'SIDECAR_NEEDS("libd.so.1")'


class Launching(Programs):
    def build_launcher(self):
        self.build_host(source=FIXTURES / "launcher.c")

    def both(self, status="ok", saying=(), **env):
        self.sidecar("verify", "stage", status=status, saying=saying, env=env)
        return self.host("stage", "engine", "last", status=status, saying=saying, env=env)


class SmokeRun(Launching):
    def setUp(self):
        super().setUp()
        self.put("data", b"data")
        self.engine()
        self.build_launcher()

    def test_from_the_release_to_the_running_program(self):
        self.sidecar("pack", "--release")
        self.assertIn("upload_command", self.sidecar("verify", "--release", saying="test passed"))
        self.assert_says(self.both(), ["[last]", "answer 7"])

    def test_each_way_to_fail(self):
        for fault, status, saying in [
                ("miscalculates", "smoke-failed", ['did not print "answer 7"', "answer 8"]),
                ("exits", "smoke-failed", "exited with status 3"),
                ("crashes", "smoke-crashed", ["engine: died of signal 6", "[--check]"]),
                ("runs-out", "smoke-crashed", "out of memory")]:
            self.assertNotIn("[last]", self.both(status, saying, FAULT=fault))

    def test_a_hang_ends_with_the_probe(self):
        self.sidecar("verify", "stage", "--timeout", "1", env={"FAULT": "hangs"},
                     status="smoke-timeout", saying="while running engine")
        running = self.execute("sh", "-c", "readlink /proc/[0-9]*/exe").stdout
        self.assertNotIn(str(self.store), running)

    def test_so_does_one_in_a_session_of_its_own(self):
        self.sidecar("verify", "stage", "--timeout", "1", env={"FAULT": "detaches"},
                     status="smoke-timeout")
        self.assertFalse(Path("/proc", (self.dir / "marks").read_text()).exists())

    def test_the_text_is_found_after_any_amount_of_output(self):
        self.sidecar("verify", "stage", env={"FAULT": "chatters"})

    def test_it_runs_in_the_package_s_folder_with_its_arguments(self):
        self.engine(test=smoke_run("[-p][a b][][it's $HOME] on any, with its files",
                                   r""" -p  'a b' '' \"it's $HOME\" """))
        self.env.pop("CUDA_VISIBLE_DEVICES", None)
        self.sidecar("verify", "stage")

    def test_it_runs_on_the_gpu_that_was_asked_for(self):
        self.engine('SIDECAR_CUDA("sm_90")', test=smoke_run("on GPU-"))
        self.use_driver(devices="75 90")
        self.sidecar("verify", "stage", "--device", "1")
        self.sidecar("verify", "stage", status="unsupported-device")
        self.sidecar("verify", "stage", "--device", "1", env={"FAULT": "runs-out"},
                     status="device-busy")

    def test_nothing_runs_after_a_mismatch(self):
        flip(self.stage / "engine")
        self.both("integrity-failed")
        self.assertEqual(self.take_marks(), [])

    def test_a_lost_execute_bit(self):
        (self.stage / "engine").chmod(0o644)
        self.sidecar("pin", "--check")
        self.assertIn("answer 7", self.both())
        self.host("stage", "engine", env={"IN_PLACE": "1"}, status="io-error", saying="chmod +x")

    def test_a_pass_is_remembered(self):
        memory = {"REMEMBER": str(self.dir / "memory")}
        self.host("stage", "engine", env=memory)
        self.host("stage", "engine", env={**memory, "FAULT": "miscalculates"}, saying="answer 8")

    def test_a_receipt_covers_it(self):
        (self.dir / "qualify.json").write_text(
            '{"format": "sidecar-suite", "format_version": 1, "sources": ["registry.c"]}')
        self.assertEqual([shard["outcome"] for shard in self.sidecar("qualify")["shards"]],
                         ["passed"])
        shutil.rmtree(self.dir / "receipts")
        self.sidecar("qualify", env={"FAULT": "exits"}, status="unqualified")


class Libraries(Launching):
    def test_the_package_s_win_over_the_library_path(self):
        self.library("other/libd.so.1", "dependency.c", "-DANSWER=666")
        self.engine(folder="stage/lib")
        self.build_launcher()
        said = self.both(LD_LIBRARY_PATH=str(self.dir / "other"))
        self.assertIn("answer 7", said)

    def test_an_unpinned_one_in_a_folder_that_is_used_in_place(self):
        self.engine()
        self.build_launcher()
        (self.stage / "libd.so").symlink_to("libd.so.1")
        self.put("notes.txt", b"harmless")
        self.host("stage", "engine", env={"IN_PLACE": "1"}, saying="answer 7")
        for name in "glibc-hwcaps/x86-64-v2/libd.so.1", "libggml-cuda.so":
            stray = self.library(f"stage/{name}", "dependency.c", "-DANSWER=666")
            self.host("stage", "engine", saying="answer 7")
            self.host("stage", "engine", env={"IN_PLACE": "1"}, status=CONFLICT, saying=name)
            stray.unlink()

    def test_an_rpath_that_leads_to_another_copy(self):
        own = self.library("stage/libd.so.1", "dependency.c")
        other = self.library("lib/libd.so.1", "dependency.c", "-DANSWER=666").parent
        for rpath, in_store, in_place in [
                (other, CONFLICT, CONFLICT), (".", CONFLICT, CONFLICT),
                ("$ORIGIN/../lib", "ok", CONFLICT), (f"$ORIGIN:{other}", "ok", "ok")]:
            self.make_program(*LINKED, own, f"-Wl,--disable-new-dtags,-rpath,{rpath}")
            self.pin(PROGRAM, smoke_run())
            self.build_launcher()
            self.both(in_store)
            self.host("stage", "engine", env={"IN_PLACE": "1"}, status=in_place)

    def test_a_declared_one_that_lacks_a_function(self):
        self.library("stage/libb.so", "backend.c")
        self.make_program(*LINKED, self.library("machine/libd.so.1", "dependency.c"))
        self.pin(PROGRAM, NEEDS, *BACKEND_ROWS)
        self.build_launcher()
        self.env["LD_LIBRARY_PATH"] = str(self.dir / "machine")
        self.both()
        self.library("machine/libd.so.1", "dependency.c", "-Ddependency_answer=other")
        self.both("dependency-missing", "needs dependency_answer")

    def test_one_that_the_machine_lacks_is_named_before_anything_runs(self):
        self.engine(NEEDS, folder="machine")
        self.build_launcher()
        self.both("dependency-missing", "engine: needs libd.so.1")
        self.assertIn("answer 7", self.both(LD_LIBRARY_PATH=str(self.dir / "machine")))
        self.sidecar("verify", "stage", "--provide", "machine")

    def test_so_is_one_that_only_a_plugin_needs(self):
        runtime = self.library("machine/libcudart.so.99", "dependency.c")
        self.library("stage/libkernels.so", "dependency.c", runtime)
        self.engine('SIDECAR_PLUGIN("libkernels.so")', 'SIDECAR_NEEDS("libcudart.so.99")')
        self.sidecar("doctor", "stage", status="dependency-missing",
                     saying="libkernels.so: needs libcudart.so.99")
        self.assertEqual(self.take_marks(), [])

    def test_so_is_one_that_is_too_old(self):
        for version in "NEW", "OLD":
            script = self.source("map", version + " { global: *; };")
            self.library(f"{version}/libd.so.1", "dependency.c", f"-Wl,--version-script={script}")
        self.make_program(*LINKED, "NEW/libd.so.1")
        self.pin(PROGRAM, smoke_run(), NEEDS)
        self.sidecar("verify", "stage", "--provide", "OLD", status="dependency-missing",
                     saying=["needs NEW", "OLD/libd.so.1 is too old"])

    def test_so_is_an_interpreter(self):
        self.make_program("-Wl,--dynamic-linker=/nowhere/ld.so")
        self.pin(PROGRAM, smoke_run())
        self.sidecar("verify", "stage", status="dependency-missing", saying="/nowhere/ld.so")

    def test_a_remembered_pass_ends_when_one_changes(self):
        self.engine(NEEDS, folder="machine")
        self.build_launcher()
        env = {"REMEMBER": str(self.dir / "memory"), "LD_LIBRARY_PATH": str(self.dir / "machine")}
        self.host("stage", "engine", env=env)
        self.library("machine/libd.so.1", "dependency.c", "-DANSWER=666")
        self.host("stage", "engine", env=env, status="smoke-failed")

    def test_a_launcher_loads_none_even_if_the_probe_does(self):
        self.library("stage/libb.so", "backend.c")
        self.engine(*BACKEND_ROWS)
        self.build_launcher()
        self.assertNotIn("something was loaded", self.both())
        self.assertNotIn("host", self.take_marks())
        self.both("smoke-failed", FAULT="just-outside")
        answer = self.sidecar("verify", "stage", env={"FAULT": "just-outside"},
                              status="smoke-failed")
        self.assertNotIn("engine", str(answer["findings"]))

    def test_wrong_numbers_are_not_laid_to_the_first_of_several(self):
        self.library("stage/liba.so", "dependency.c")
        self.library("stage/libb.so", "backend.c")
        self.engine('SIDECAR_LIBRARY("liba.so")', *BACKEND_ROWS)
        answer = self.sidecar("verify", "stage", env={"FAULT": "just-outside"},
                              status="smoke-failed")
        self.assertEqual([finding["file"] for finding in answer["findings"]], ["engine"])

    def test_a_launcher_may_have_another_copy_of_one(self):
        self.library("stage/libb.so", "backend.c")
        self.engine(*BACKEND_ROWS)
        (self.dir / "lib").mkdir()
        own = shutil.copy(self.library("own/libd.so.1", "dependency.c", "-DANSWER=666"),
                          self.dir / "lib")
        self.build_host("-Wl,--no-as-needed", own, "-Wl,-rpath,$ORIGIN/lib",
                        source=FIXTURES / "launcher.c")
        self.host("stage", "engine", saying="answer 7")
