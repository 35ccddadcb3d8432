"""The example in kernels/, as `make examples` has built it."""

import ctypes
import random
import re
import shutil
import textwrap
import zipfile

from support import BUILD, FIXTURES, ROOT, SIDECAR, Project

FAMILIES = ["rmsnorm", "layernorm", "softmax", "swiglu", "score", "matmul"]

# What the host computes on the CPU even with a backend, and why.
DECLINED = {"score K=256": "a question has more than 255 candidates",
            "matmul M=257": "M is larger than every bucket"}

# A letter for each parameter before the stream: pointer, size, float or int.
PARAMETERS = {"rmsnorm": "ppppssf", "layernorm": "ppppssf", "softmax": "ppss", "swiglu": "ppps",
              "score": "pppsssiff", "matmul": "pppsss", "copy": "pps", "upload": "pps",
              "download": "pps"}
TYPES = {"p": ctypes.c_void_p, "s": ctypes.c_size_t, "f": ctypes.c_float, "i": ctypes.c_int}


def call(library, name, *arguments, stream=None):
    function = library[f"rowops_{name}"]
    function.argtypes = [TYPES[letter] for letter in PARAMETERS[name.split("_")[0]] + "p"]
    return function(*arguments, stream)


def show(text):
    print(textwrap.indent(text.rstrip(), "    "), flush=True)


def steps_of(said):
    """For each line of the host's: where it ran, its numbers and its note."""
    lines = re.findall(r"^(.+) on the (\w+): ([^(\n]+)(?:\((.*)\))?$", said, re.M)
    return {name: (place, [float(word) for word in re.findall(r"\w+ ([^, ]+)", numbers)], note)
            for name, place, numbers, note in lines}


class Example(Project):
    def take(self, variant, built=BUILD / "example"):
        self.built = built / variant
        shutil.copy(self.built / "host", self.dir)
        shutil.copytree(self.built / "stage", self.stage, dirs_exist_ok=True)

    def rebuild(self, variant, *settings, file=None, old="", new=""):
        """Builds and pins the example again, with one thing changed."""
        sources, built = self.scratch / "kernels", self.scratch / "built"
        shutil.rmtree(built, ignore_errors=True)
        shutil.copytree(ROOT / "kernels", sources, dirs_exist_ok=True)
        if file:
            text = (sources / file).read_text()
            self.assertEqual(text.count(old), 1)
            (sources / file).write_text(text.replace(old, new))
        self.must("make", "-s", "-C", ROOT, f"BUILD={BUILD}", f"ROWOPS={sources}",
                  f"EXAMPLE={built}", "-o", SIDECAR, "-o", BUILD / "lib/libsidecar.a",
                  "-o", BUILD / "lib/libsidecar-fetch.a", *settings, built / variant / "host")
        self.take(variant, built)

    def pack_and_install(self):
        self.release = self.sidecar("pack", "--release", "--registry", "host")["release"]
        with zipfile.ZipFile(self.part(".zip")) as archive:
            archive.extractall(self.dir / "installed")

    def compute(self, *arguments, on, status=None, declined=DECLINED, **options):
        """Runs the host, which must get the CPU's results in any case, and returns all it said."""
        done = self.execute("./host", *arguments, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, f"^backend refused: {status}: " if status else "^$")
        steps, expected = steps_of(done.stdout), steps_of(self.must("./host"))
        self.assertEqual((list(steps), len(steps)), (list(expected), 9))
        for name, (place, numbers, note) in steps.items():
            if on == "backend" and name in declined:
                self.assertEqual((place, note), ("CPU", declined[name]))
            else:
                self.assertEqual(place, on, done.stdout)
            self.assertEqual(len(numbers), 3)
            for got, want, delta in zip(numbers, expected[name][1], [2e-4, 2e-4, 2e-3]):
                self.assertAlmostEqual(got, want, delta=delta, msg=name)
        return done.stderr + done.stdout

    def assert_paths(self, said, *paths):
        """The matrix products that the host was given for M of 64 and 256."""
        self.assertEqual([steps_of(said)[f"matmul M={m}"][2] for m in (64, 256)],
                         [f"rowops_matmul_{path}" for path in paths])

    def runner(self, *names, seeds=1):
        """The command that runs these tests of the registry, with fresh seeds."""
        self.compile("-O2", FIXTURES / "run_tests.c", self.built / "registry.o", "-ldl", "-lm",
                     "-o", "run_tests")
        return ["./run_tests", "stage/librowops.so", random.getrandbits(62), seeds, *names]
