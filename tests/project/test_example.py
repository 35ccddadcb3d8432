"""The example's chain, build and arithmetic, as far as they run without a GPU."""

import ctypes
import math
import re
import shutil

from example import DECLINED, FAMILIES, Example, call
from support import NVCC, ROOT, SIDECAR, flip, needs


class Chain(Example):
    def test_without_cuda(self):
        self.take("cpu")
        self.pack_and_install()
        answer = self.sidecar("verify", "--release", "--registry", "host")
        self.assertEqual(answer["smoke"], "passed")
        said = self.compute("--backend", "installed", on="backend")
        self.assert_paths(said, "portable", "portable")
        flip(self.dir / "installed/librowops.so")
        self.compute("--backend", "installed", on="CPU", status="integrity-failed")
        self.compute(on="CPU")

    def test_the_host_chooses_fetches_and_opens(self):
        self.take("cpu")
        self.sidecar("pack", "--registry", "host")
        self.compute("--fetch", "fetched", "--from", "stage", on="CPU", status="download-failed")
        self.assertIn("on the backend", self.must("./host", "--fetch", "fetched", "--from", "dist"))
        self.compute("--backend", "fetched", on="backend")

    def test_a_failed_operation_alone_falls_back(self):
        failure = "memcpy(to_host, from_device, size / 2); if (size == 1020) return 1001; "
        download = "return rowops_copy(to_host,"
        self.rebuild("cpu", file="cpu.c", old=download, new=failure + download)
        self.compute("--backend", "stage", on="backend",
                     declined={**DECLINED, "score K=255": "out of memory"})

    @needs(NVCC)
    def test_cuda_with_no_gpu(self):
        self.take("cuda")
        self.pack_and_install()
        try:
            status = "no-driver" if ctypes.CDLL("libcuda.so.1").cuInit(0) == 34 else "no-device"
        except OSError:
            status = "no-driver"
        self.env["CUDA_VISIBLE_DEVICES"] = "-1"
        self.sidecar("verify", "--release", "--registry", "host", status=status)
        done = self.execute(SIDECAR, "verify", "--release", "--registry", "host")
        self.assertEqual((done.returncode, done.stdout), (3, ""))
        self.assertNotIn("gh release", done.stderr)
        self.compute("--backend", "installed", on="CPU", status=status)

    def check_links(self, variant):
        self.take(variant)
        needed = re.findall(r"NEEDED.*\[(\w+)", self.must("readelf", "-d", "host"))
        self.assertLessEqual(set(needed), {"libc", "libm", "libcrypto", "libpthread", "libdl", "ld",
                                           "libz", "libasan", "libubsan", "libtsan"})
        self.assertNotRegex(self.must("nm", "host"), r" (archive_|cu(da)?[A-Z])")
        exports = self.must("nm", "-D", "--defined-only", "stage/librowops.so").split()[2::3]
        self.assertIn("rowops_rmsnorm", exports)
        self.assertEqual([name for name in exports if not name.startswith("rowops_")], [])
        self.assertNotIn("libcudart", self.must("readelf", "-d", "stage/librowops.so"))

    def test_what_the_cpu_variant_links_and_exports(self):
        self.check_links("cpu")

    @needs(NVCC)
    def test_what_the_cuda_variant_links_and_exports(self):
        self.check_links("cuda")


class Build(Example):
    def test_the_declaration_agrees_with_the_script_and_the_registry(self):
        answer = self.sidecar("contract", ROOT / "kernels", "--registry",
                              ROOT / "kernels/registry.c")
        self.assertEqual(answer["findings"], [])
        self.assertEqual(answer["backends"][0]["targets"],
                         ["sm_75", "sm_80", "sm_90", "sm_100f", "sm_120", "compute_90"])

    def test_the_cpu_variant_packs_without_a_warning(self):
        self.take("cpu")
        self.assertEqual(self.sidecar("pack", "--release", "--registry", "host")["findings"], [])

    @needs(NVCC)
    def test_the_audit_finds_nothing(self):
        self.take("cuda")
        answer = self.sidecar("pack", "--release", "--registry", "host")
        self.assertEqual([found for found in answer["findings"] if found["level"] != "note"], [])
        traps = self.sidecar("inspect", "stage/librowops.so")["trap_kernels"]
        self.assertEqual([("matmul_tensor" in trap["name"], trap["target"]) for trap in traps],
                         [(True, "sm_75")] * 2)

    @needs(NVCC)
    def test_another_folder_gives_the_same_bytes(self):
        for folder in "kernels", "include":
            shutil.copytree(ROOT / folder, self.dir / folder)
        self.must(ROOT / "kernels/build.sh", self.scratch / "first", "80 compute_80")
        self.must("kernels/build.sh", "second build", "80 compute_80", env={"TZ": "Asia/Tokyo"})
        self.must("cmp", self.scratch / "first/librowops.so", "second build/librowops.so")


def floats(*values):
    return (ctypes.c_float * len(values))(*values)


class Arithmetic(Example):
    """On the CPU. It anchors the references, which the kernels are held to on a GPU."""

    def setUp(self):
        super().setUp()
        self.take("cpu")
        self.rowops = ctypes.CDLL(str(self.built / "stage/librowops.so"))

    def test_every_case_agrees_with_its_reference(self):
        self.assertEqual(self.must(*self.runner(*FAMILIES)).count("worst error"), len(FAMILIES))

    def test_a_case_finds_an_element_that_is_not_written(self):
        self.rebuild("cpu", file="cpu.c", old="i < m * n;", new="i < m * n - (k == 1031);")
        done = self.execute(*self.runner("matmul"))
        self.assertEqual((done.returncode, re.findall(r"case (\d+) fails", done.stdout)),
                         (1, ["14", "15"]))

    def test_known_answers(self):
        x, ln3 = floats(3, -3), math.log(3)
        bf16 = (ctypes.c_uint16 * 4)(0x3F80, 0x4000, 0x4040, 0xC080)  # 1, 2, 3, -4
        for name, arguments, want in [
            ("rmsnorm", [x, None, None, 1, 2, 7], [0.75, -0.75]),
            ("rmsnorm", [x, floats(-2, 10), floats(5, 10), 1, 2, 0], [1, 14]),
            ("layernorm", [floats(1, 7), floats(4, 8), x, 1, 2, 7], [0, 3]),
            ("softmax", [floats(0, ln3, -math.inf), 1, 3], [0.25, 0.75, 0]),
            ("swiglu", [floats(ln3, -200), floats(4, 1), 2], [3 * ln3, 0]),
            ("score", [floats(2), floats(0, 1), 1, 2, 1, 0, ln3 / 2, 0], [0.25, 0.75]),
            ("score", [floats(3, 4), floats(0, 0, 6, 8), 1, 2, 2, 1, ln3, 1e-12], [0.25, 0.75]),
            ("score", [floats(2), floats(0, 8), 1, 2, 1, 1, 2 * ln3, 4], [0.25, 0.75]),
            ("matmul_portable", [bf16, bf16, 1, 2, 2], [5, -5]),
        ]:
            out = floats(*[math.nan] * len(want))
            self.assertEqual(call(self.rowops, name, out, *arguments), 0)
            for got, value in zip(out, want):
                self.assertAlmostEqual(got, value, places=5, msg=name)

    def test_bad_and_empty_arguments_write_nothing(self):
        x, out = floats(1, 2), floats(9, 9)
        for name, arguments, error in [
            ("rmsnorm", [None, None, None, 1, 2, 0], 1000),
            ("rmsnorm", [x, None, None, 1, 2, -1], 1000),
            ("rmsnorm", [None, None, None, 0, 2, 0], 0),
            ("layernorm", [x, None, None, 1, 2, math.nan], 1000),
            ("softmax", [None, 1, 2], 1000),
            ("softmax", [x, 2, 0], 0),
            ("swiglu", [x, None, 2], 1000),
            ("score", [x, x, 1, 256, 1, 0, 1, 0], 1002),
            ("score", [x, x, 1, 2, 1, 2, 1, 1], 1000),
            ("score", [x, x, 1, 2, 1, 1, 1, 0], 1000),
            ("score", [x, x, 1, 2, 1, 0, math.inf, 0], 1000),
            ("score", [x, x, 0, 2, 1, 0, 1, 0], 0),
            ("matmul_portable", [x, None, 1, 1, 1], 1000),
        ]:
            self.assertEqual((call(self.rowops, name, out, *arguments), list(out)),
                             (error, [9, 9]), (name, arguments))
