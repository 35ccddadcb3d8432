"""A project whose host is a Python program."""

import re
import shutil
import sys
import sysconfig
import textwrap

from support import BUILD, ROOT, Project, flip

MODULE = "_square" + sysconfig.get_config_var("EXT_SUFFIX")
EXTENSION_ROWS = ['SIDECAR_HOST_SYMBOL("Py*")', 'SIDECAR_HOST_SYMBOL("_Py*")',
                  'SIDECAR_PYTHON("smoke.py")', 'SIDECAR_SMOKE("smoke", "smoke_reference", 1e-9)']
SMOKE = """
def inputs(test):
    return [test.seed % 1000 + test.index + i for i in range(1, 5)]

def smoke(test):
    return map(test.import_module("_square").square, inputs(test))

def smoke_reference(test):
    return [x * x for x in inputs(test)]
"""
PRELUDE = """
import gc, os, sys
from ctypes import *
import gpu_sidecar
from gpu_sidecar import Options, Registry

def refusal(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except gpu_sidecar.Error as error:
        return error
    raise AssertionError("nothing was raised")

def is_mapped(name):
    gc.collect()
    return name in open("/proc/self/maps").read()

def is_stored(path):
    return os.path.isfile(path) and path.startswith(os.environ["XDG_CACHE_HOME"] + "/sidecar/")

def prune():
    import json, subprocess
    said = subprocess.check_output(
        [sys.executable, "-m", "gpu_sidecar", "store", "--prune", "--json"])
    return [package["state"] for package in json.loads(said)["packages"]]

if os.path.exists("registry.records"):
    registry = Registry.from_file("registry.records")
"""


def manual_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)


class PythonProject(Project):
    interpreter = sys.executable

    def setUp(self):
        super().setUp()
        self.env.update(PYTHONPATH=str(BUILD / "python"), SIDECAR_PYTHON=str(self.interpreter))

    def pin(self, *rows, **package):
        super().pin(*rows, **package)
        self.sidecar("export", "registry.records")

    def pin_extension(self, smoke=SMOKE, rows=(), name=MODULE):
        self.build_extension(name)
        self.put("smoke.py", smoke.encode())
        self.pin(f'SIDECAR_LIBRARY("{name}")', *EXTENSION_ROWS, *rows)

    def build_extension(self, name=MODULE):
        self.library(f"stage/{name}", "extension.c", f"-I{sysconfig.get_path('include')}",
                     soname=False)

    def python(self, script, **options):
        """Runs the script as the host, which must print no error, and returns its output."""
        (self.dir / "host.py").write_text(PRELUDE + textwrap.dedent(script))
        done = self.execute(self.interpreter, "host.py", **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
        return done.stdout.strip()

    def refused(self, status, saying=(), **options):
        said = self.python('print(refusal(gpu_sidecar.open, registry, "stage"))', **options)
        self.assertEqual(said.split(":")[0], status, said)
        self.assert_says(said, saying)


class Installing(PythonProject):
    """Each test has a new virtual environment, and no way to import from the checkout."""

    def setUp(self):
        super().setUp()
        self.tools = BUILD / "python-tools/bin"
        self.venv = self.scratch / "venv"
        self.interpreter = self.venv / "bin/python"
        for name in "PYTHONPATH", "SIDECAR_PYTHON":
            del self.env[name]
        self.env["PATH"] = f"{self.venv}/bin:{self.env['PATH']}"

    def install(self, what, python=sys.executable, **options):
        self.must(python, "-m", "venv", "--without-pip", self.venv)
        self.must(self.tools / "pip", "--python", self.interpreter, "install", "--no-cache-dir",
                  what, **options)

    def check_manual_example(self):
        _, packing = manual_blocks("sh")[:2]
        smoke, host = manual_blocks("python")[:2]
        self.put("smoke.py", smoke.encode())
        (self.dir / "main.py").write_text(host)
        self.assertIn("\ngh release upload ", self.must("bash", "-ec", packing))
        self.assertEqual(self.must("python", "main.py"), "144.0\n")
        flip(self.dir / "backend/libsquare.so")
        self.assertRegex(self.must("python", "main.py"),
                         "^no backend: integrity-failed: libsquare.so: .*\n144.0\n$")
        shutil.rmtree(self.stage)

    def check_store(self) -> None:
        """The installed program and the module use one store."""
        self.must("bash", "-ec", "sidecar store --prune; sidecar pack --release")
        self.python("""
            import subprocess
            assert refusal(gpu_sidecar.open, registry).status == "package-missing"
            subprocess.run(["sidecar", "fetch", "--from", "dist"], check=True, capture_output=True)
            with gpu_sidecar.open(registry) as backend:
                assert is_stored(backend.path("libb.so")) and prune() == ["in-use"]
            assert prune() == ["removed"]
            gpu_sidecar.fetch(registry, mirrors="dist")
            gpu_sidecar.verify(registry)
            """)

    def check_installed(self):
        self.check_manual_example()
        self.pin_backend()
        self.assertEqual(self.python("""
            assert gpu_sidecar.__file__.startswith(sys.prefix)
            assert os.path.exists(os.path.dirname(gpu_sidecar.__file__) + "/py.typed")
            print(gpu_sidecar.open(registry, "stage").function("b_answer", c_int)())
            """), "42")
        self.check_store()
        self.refused("smoke-failed", "wrong numbers", env={"FAULT": "just-outside"})
        self.pin_backend(rows=['SIDECAR_SYMBOL("b_absent")'])
        self.refused("symbol-missing", "b_absent")
        flip(self.stage / "libb.so")
        self.refused("integrity-failed", "libb.so")
