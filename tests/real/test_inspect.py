"""What inspect and init make of other projects' libraries and wheels."""

import re

import peers
from peers import REAL
from support import SIDECAR, Project

WHEELS = REAL / "wheels"
BITSANDBYTES = WHEELS / "bitsandbytes/libbitsandbytes_cuda128.so"
CUBLAS = WHEELS / "nvidia/cublas/lib"


class Inspect(Project):
    def test_alternatives_each_get_a_verdict(self):
        answer = self.sidecar("inspect", BITSANDBYTES.parent, "--device", "9.0", "--driver", "535")
        self.assertEqual(
            {re.search(r"cuda(\d+)", each["file"])[1]: each["status"]
             for each in answer["libraries"] if each["targets"]},
            {**dict.fromkeys(["118", "121", "124", "126", "128"], "ok"),
             **dict.fromkeys(["130", "132"], "driver-too-old")})
        self.assertIn("AMD (ROCm)", answer["other_gpus"])

    def test_traps_on_the_newest_target(self):
        self.assertEqual(self.sidecar("inspect", BITSANDBYTES, "--device", "12.0")["support"],
                         "partial: 2 trap-only")

    def test_cublaslt_s_modules_for_each_gpu(self):
        answer = self.sidecar("inspect", CUBLAS / "libcublasLt.so.12", "--device", "9.0",
                              saying="modules for each GPU")
        self.assertRegex(answer["support"], r"^native, \d+ modules$")

    def test_a_wheel_fits_on_one_screen(self):
        for wheel in "bitsandbytes", "cupy", "xgboost":
            done = self.execute(SIDECAR, "inspect", wheel, cwd=WHEELS)
            said = done.stdout + done.stderr
            self.assertEqual(done.returncode, 0, said)
            self.assertLessEqual(said.count("\n"), 45, said)
            self.assertLessEqual(max(map(len, done.stdout.splitlines())), 132, said)
            self.assertNotIn("_Z", done.stderr)


class Init(Project):
    def init(self, library, *own):
        """Checks the declared targets against cuobjdump's for the library."""
        (self.stage / library.name).symlink_to(library)
        self.library("stage/libb.so", "backend.c")
        self.sidecar("init", "--name", "real", "--version", "1", "--variant", "cuda12",
                     *(word for name in (*own, "libb.so") for word in ("--library", name)))
        declared = re.search(r'SIDECAR_CUDA\("(.*?)"', (self.dir / "registry.c").read_text())[1]
        self.assertEqual(set(declared.split()), set(peers.targets(library)))

    def test_cublas(self):
        self.init(CUBLAS / "libcublas.so.12")

    def test_bitsandbytes_passes_with_the_suggested_rows(self):
        self.init(BITSANDBYTES, BITSANDBYTES.name)
        findings = self.sidecar("pack", "--release", status="contract-violated",
                                saying="only trap")["findings"]
        rows = [re.search(r'SIDECAR_WAIVE\(.*"why"\)$', each["message"])[0] + ",\n"
                for each in findings if each["level"] == "error"]
        registry, pins = self.dir / "registry.c", '#include "registry.pins"'
        registry.write_text(registry.read_text().replace(pins, "".join(rows) + pins))
        self.sidecar("pack", "--release")
