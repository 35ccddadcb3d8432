"""Packages whose probe is the interpreter: extension modules, and tests written in Python."""

import json
import shutil
import sys
import unittest

from bindings.python_project import MODULE, SMOKE, PythonProject
from support import PLATFORM, ROOT, flip


class Importing(PythonProject):
    def test_the_module_comes_from_the_verified_bytes_and_outlives_the_close(self):
        self.pin_extension()
        self.assertEqual(self.python(f"""
            import pickle
            with gpu_sidecar.open(registry, "stage") as backend:
                open("stage/{MODULE}", "wb").close()
                module = backend.import_module("_square")
                assert backend.import_module("_square") is module
                assert refusal(backend.import_module, "_other").status == "usage"
            del backend
            assert not is_mapped("stage/_square")
            print(pickle.loads(pickle.dumps(module.square))(12))
            """), "144.0")

    def test_a_second_open_gives_the_same_module(self):
        self.pin_extension()
        self.python("""
            first, second = (gpu_sidecar.open(registry, "stage").import_module("_square")
                             for _ in range(2))
            assert first is second
            """)

    def test_a_module_in_a_folder_with_the_stable_abi(self):
        self.pin_extension(SMOKE.replace('"_square"', '"ops._square"'), name="ops/_square.abi3.so")
        self.assertEqual(self.python("""
            print(gpu_sidecar.open(registry, "stage").import_module("ops._square").__name__)
            """), "ops._square")

    def test_a_module_that_the_host_has_imported_from_elsewhere_is_left_alone(self):
        self.pin_extension()
        self.python("""
            sys.modules["_square"] = os
            backend = gpu_sidecar.open(registry, "stage")
            assert refusal(backend.import_module, "_square").status == "dependency-conflict"
            assert sys.modules["_square"] is os
            """)

    def test_a_flipped_byte_runs_nothing(self):
        for file in MODULE, "smoke.py":
            self.pin_extension(SMOKE + "open('ran', 'w')\n")
            flip(self.stage / file)
            self.refused("integrity-failed", file)
            self.assertEqual((self.take_marks(), (self.dir / "ran").exists()), ([], False))

    def test_faults_stay_in_the_probe(self):
        self.pin_extension()
        for fault, status, words in [("wrong", "smoke-failed", "wrong numbers"),
                                     ("crashes", "smoke-crashed", "signal 11"),
                                     ("import-raises", "load-failed", "ImportError: no luck")]:
            self.refused(status, words, env={"FAULT": fault})
            self.assertEqual(len(self.take_marks()), 1)

    def test_the_probe_imports_a_module_that_the_test_does_not(self):
        self.pin_extension("def smoke(test): return 1\ndef smoke_reference(test): return 1.0\n")
        self.python('gpu_sidecar.open(registry, "stage")')
        self.refused("smoke-crashed", env={"FAULT": "import-crashes"})

    def test_a_library_of_nvidia_s_wheels_must_be_declared(self):
        paths = [str(self.library(f"site-packages/{wheel}/lib{wheel}_part.so", "dependency.c"))
                 for wheel in ("other", "nvidia")]
        smoke = SMOKE + f"import ctypes\nlist(map(ctypes.CDLL, {paths!a}))\n"
        self.pin_extension(smoke)
        self.sidecar("pack", "--release")
        answer = self.sidecar("verify", "--release", status="contract-violated",
                              saying='SIDECAR_NEEDS("libnvidia_part.so")')
        self.assertEqual(answer["undeclared_libraries"], paths[1:])

    def test_only_the_wheels_that_pytorch_requires_come_with_it(self):
        names = "torch/libtorch_cuda.so", "nvidia/libnvrtc.so.13", "nvidia/libnppc.so.13"
        torch, nvrtc, npp = (str(self.library(f"site-packages/{name}", "dependency.c"))
                             for name in names)
        for opened, undeclared in ([nvrtc], [nvrtc]), ([nvrtc, torch, npp], [npp]):
            self.pin_extension(SMOKE + f"import ctypes\nlist(map(ctypes.CDLL, {opened!a}))\n")
            self.sidecar("pack", "--release")
            answer = self.sidecar("verify", "--release", status="contract-violated")
            self.assertEqual(answer["undeclared_libraries"], undeclared)

    def test_a_module_for_another_python(self):
        self.pin_extension(name="_square.cpython-36m-x86_64-linux-gnu.so")
        self.refused("unsupported-platform", ["another Python", MODULE])

    def test_only_a_package_for_python_has_modules(self):
        self.pin_backend()
        self.assert_says(self.python("""
            print(refusal(gpu_sidecar.open(registry, "stage").import_module, "_square"))
            """), ["usage: ", "SIDECAR_PYTHON"])


class Tests(PythonProject):
    def test_each_way_to_go_wrong(self):
        for body, status, words in [
                ("return 1 / 0", "smoke-failed", "line 11 of smoke.py raised ZeroDivisionError"),
                ("raise ValueError('é' * 999)", "smoke-failed", "ValueError: éé"),
                ("raise SystemExit(0)", "smoke-failed", "SystemExit"),
                ("import os; os._exit(0)", "smoke-crashed", "exited with status 0"),
                ("import absent", "dependency-missing", "No module named 'absent'"),
                ("pass", "smoke-failed", "gave a NoneType"),
                ("return 'text'", "smoke-failed", "gave a str"),
                ("return []", "smoke-failed", "gave 0 results"),
                ("while True: yield 1", "smoke-failed", "gave more than 1048576 results"),
                ("return [float('nan')] * 4", "smoke-failed", "is nan"),
                ("test.skip()", "smoke-failed", "returned error -77"),
                ("test.file('absent')", "smoke-failed", "absent, which is not pinned"),
                ("(", "smoke-failed", "SyntaxError"),
                ("pass\nsmoke = smoke_reference", "smoke-failed", "one function"),
                ("pass\ndel smoke", "symbol-missing", "smoke.py has no function smoke")]:
            with self.subTest(body):
                self.pin_extension(f"{SMOKE}def smoke(test):\n    {body}\n")
                self.refused(status, words)

    @unittest.skipUnless(PLATFORM == "linux-x86_64", "the stored package is for x86-64")
    def test_a_stored_release_still_opens(self):
        stored = ROOT / "tests/released/python-1"
        shutil.copy(stored / "registry.records", self.dir)
        shutil.unpack_archive(*stored.glob("release/*.zip"), self.stage)
        self.assertEqual(self.python("""
            print(gpu_sidecar.open(registry, "stage").function("square", c_double, c_double)(3))
            """), "9.0")

    def test_a_test_that_hangs(self):
        self.pin_extension(SMOKE + "def smoke(test):\n    while True: pass\n")
        self.assertEqual(self.python("""
            print(refusal(gpu_sidecar.open, registry, "stage", Options(timeout=5)).status)
            """), "smoke-timeout")

    def test_it_reaches_files_libraries_and_the_host_s_modules(self):
        (self.scratch / "helper.py").write_text("EXPECTED = [[42, 42], [[7]], -1]")
        self.put("data", b"\7")
        self.library("stage/libb.so", "backend.c")
        self.pin_extension("""
import array, ctypes, helper
def smoke(test):
    return (test.library("libb.so").b_answer(), test.function("b_answer", ctypes.c_int)(),
            (ctypes.c_int * 1)(*test.file("data")), array.array("i", [test.device]))
def smoke_reference(test):
    return helper.EXPECTED
""", rows=['SIDECAR_LIBRARY("libb.so")'])
        self.refused("dependency-missing", "helper")
        self.python('sys.path.append(".."); gpu_sidecar.open(registry, "stage")')

    def test_the_working_folder_supplies_no_module(self):
        self.pin_extension()
        self.sidecar("pack", "--release")
        elsewhere = self.scratch / "elsewhere"
        elsewhere.mkdir()
        for name in "traceback.py", "gpu_sidecar.py":
            (elsewhere / name).write_text("raise SystemExit(9)")
        self.python('os.chdir("../elsewhere"); gpu_sidecar.open(registry, sys.path[0] + "/stage")')
        self.sidecar("verify", "--release", "--registry", self.dir / "registry.c", "--dist",
                     self.dist, cwd=elsewhere)

    def test_a_frozen_program_must_serve_the_probe(self):
        self.pin_extension()
        self.assertIn("serve_probe", self.python("""
            sys.frozen = True
            print(refusal(gpu_sidecar.open, registry, "stage").fix)
            """))
        program = self.dir / "frozen"
        program.write_text(f"""#!{sys.executable}
import sys, gpu_sidecar
sys.frozen, sys.executable = True, __file__
gpu_sidecar.serve_probe()
registry = gpu_sidecar.Registry.from_file("registry.records")
print(gpu_sidecar.open(registry, "stage").import_module("_square").square(3))
""")
        program.chmod(0o755)
        self.assertEqual(self.must(program), "9.0\n")


class Commands(PythonProject):
    def test_from_init_to_a_verified_release(self):
        self.build_extension()
        self.sidecar("init", "--name", "demo", "--version", "1.0", "--variant", "test", "--library",
                     MODULE, saying="smoke.py: has not been filled in")
        self.assertIn('import_module("_square")', (self.stage / "smoke.py").read_text())
        self.sidecar("verify", "stage", status="smoke-failed", saying="NotImplementedError")
        self.sidecar("pack", "--release", status="contract-violated", saying="smoke.py")
        self.put("smoke.py", ("import decimal, sqlite3\n" + SMOKE).encode())
        self.sidecar("pin")
        self.sidecar("pack", "--release")
        self.assertEqual(json.loads(self.part(".manifest.json").read_text())["python"], "smoke.py")
        answer = self.sidecar("verify", "--release")
        self.assertEqual((answer["smoke"], answer["findings"]), ("passed", []))
        self.sidecar("verify", "--release", status="smoke-failed", env={"FAULT": "wrong"})
        self.sidecar("doctor", "stage")

    def test_init_keeps_a_smoke_test_that_is_there(self):
        self.build_extension()
        self.put("smoke.py", SMOKE.encode())
        self.sidecar("init", "--name", "a", "--version", "1", "--variant", "x", "--library", MODULE)
        self.sidecar("verify", "stage")

    def test_qualify_runs_each_case(self):
        self.pin_extension(SMOKE + """
def sweep(test):
    print("case", test.index, file=open("cases", "a"))
    return test.skip() if test.index == 1 else smoke(test)
""", rows=['SIDECAR_TEST("sweep", "sweep", "smoke_reference", 3, 0)'])
        self.sidecar("qualify")
        self.assertEqual((self.dir / "cases").read_text(), "case 0\ncase 1\ncase 2\n")
        self.sidecar("qualify", "--fresh", status="unqualified", env={"FAULT": "wrong"})

    def test_an_interpreter_without_the_module(self):
        self.pin_extension()
        self.must(sys.executable, "-m", "venv", "--without-pip", "bare")
        for probe, words in ("bare/bin/python", "No module named"), ("./absent", "No such file"):
            self.sidecar("verify", "stage", "--probe", probe, env={"PYTHONPATH": ""},
                         status="probe-unavailable", saying=[words, "pip install gpu-sidecar"])
        self.sidecar("verify", "stage", "--no-smoke", env={"PYTHONPATH": ""})
