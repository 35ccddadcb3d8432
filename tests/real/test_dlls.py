"""inspect, init, thin and the audit, on the DLLs in bitsandbytes's and NVIDIA's Windows wheels."""

import re

import peers
from dlls import ROWS, STRICT, DllProject
from peers import REAL

REFUSED = "contract-violated"
WHEELS = REAL / "windows"
BITSANDBYTES = WHEELS / "bitsandbytes/libbitsandbytes_cuda128.dll"


class Dlls(DllProject):
    def link(self, *names):
        for name in names:
            (self.stage / name).symlink_to(next(WHEELS.rglob(name)))

    def compare(self, dll):
        answer, code = self.sidecar("inspect", dll), self.dir / "code.fatbin"
        theirs = peers.targets(code) if peers.cut_out(dll, ".nv_fatb", code) else {}
        self.assertEqual({each["name"]: each["modules"] for each in answer["targets"]}, theirs, dll)
        self.assertEqual(answer["imports"], peers.imports(dll), dll)
        self.assertEqual(sorted(answer["exports"]), sorted(peers.exports(dll)), dll)
        print(f"{dll.name}: {len(theirs)} targets, "
              f"{sum(len(each['symbols']) for each in answer['imports'])} imports", flush=True)

    def test_targets_imports_and_exports(self):
        dlls = sorted(WHEELS.rglob("*.dll"))
        self.assertGreater(len(dlls), 20)
        for dll in dlls:
            self.compare(dll)

    def test_thin(self):
        self.sidecar("thin", BITSANDBYTES, "--for", "sm_90", "--output", "thin.dll")
        self.assertTrue(peers.cut_out(self.dir / "thin.dll", ".nv_fatb", self.dir / "code"))
        # cuobjdump accepts zeros between modules only in an ELF section.
        (self.dir / "code.s").write_text('.section .nv_fatbin, "a"\n.balign 8\n.incbin "code"\n')
        self.compile("-c", "code.s")
        self.assertEqual(list(peers.targets(self.dir / "code.o")), ["sm_90"])
        self.assertEqual(peers.imports(self.dir / "thin.dll"), peers.imports(BITSANDBYTES))

    def test_from_init_to_a_release(self):
        """As on Linux, some of its kernels trap on the oldest GPUs. Nothing else is an error."""
        self.link(BITSANDBYTES.name, "cudart64_12.dll", "cublas64_12.dll", "cublasLt64_12.dll")
        self.dll("smoke.dll", "smoke", "smoke_reference")
        self.sidecar("init", "--name", "bnb", "--version", "1", "--variant", "cuda12", "--library",
                     BITSANDBYTES.name, "--library", "smoke.dll", saying="Redistributable 14.44")
        answer = self.sidecar("pack", "--release", status=REFUSED)
        errors = [each["message"] for each in answer["findings"] if each["level"] == "error"]
        self.assertEqual({re.search(r'WAIVE\("(.*?)"', each)[1] for each in errors}, {"trap"})

    def test_nvidia_s_alone_pass(self):
        self.backend()
        self.link("curand64_10.dll", "nvjpeg64_12.dll", "nvrtc64_120_0.dll")
        rows = [*ROWS, STRICT, 'SIDECAR_CUDA("sm_90")', 'SIDECAR_COMPRESSION("store")']
        self.pin(*rows)
        self.sidecar("pack", "--release", status=REFUSED, saying="opens nvrtc-builtins64_129.dll")
        self.link("nvrtc-builtins64_129.dll")
        self.pin(*rows)
        self.sidecar("pack", "--release")
        self.sidecar("verify", "--release", "--no-smoke")
