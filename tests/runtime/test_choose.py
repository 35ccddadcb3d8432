"""`sidecar choose` and sidecar_choose(), with a stand-in driver."""

from support import FIXTURES, PLATFORM, Project, needs, sha256

VARIANTS = {
    "elsewhere": ("other-system", "cuda12", 'SIDECAR_CUDA("sm_61 sm_90"),'),
    "new": (PLATFORM, "cuda13", 'SIDECAR_CUDA("sm_80 compute_90"),'),
    "old": (PLATFORM, "gpu", 'SIDECAR_CUDA("sm_60 sm_80"), SIDECAR_NEEDS("libcublas.so.12"),'),
    "plain": (PLATFORM, "cpu", ""),
}


class Choose(Project):
    def write_variants(self, *names):
        (self.dir / "registry.c").write_text("#include <sidecar.h>\n" + "".join(
            'SIDECAR_REGISTRY(%s) = { SIDECAR_PACKAGE("demo", "1", "%s", "%s"), %s\n'
            'SIDECAR_FILE("a", 1, "%s"), SIDECAR_END };\n' % (name, *VARIANTS[name], sha256(b"a"))
            for name in names) + "const struct sidecar_variant variants[] = { %s { 0 } };\n"
            % "".join(f"{{ {name}, 0 }}, " for name in names))

    def choose(self, *more, **expected):
        answer = self.sidecar("choose", "--registry", "host", *more, **expected)
        return answer.get("package"), [finding["status"] for finding in answer["findings"]]

    def build(self, *names):
        self.write_variants(*names)
        self.build_host("-O2", source=FIXTURES / "choosing_host.c")

    def test_the_first_that_fits_with_a_reason_for_each_before_it(self):
        self.build(*VARIANTS)
        for driver, expected, reasons in [
            ({}, "new", []),
            ({"devices": 120}, "new", []),
            ({"devices": 61}, "old", ["unsupported-device"]),
            ({"devices": 86, "version": 12040}, "old", ["driver-too-old"]),
            ({"devices": 86, "version": 11080}, "plain", ["driver-too-old"] * 2),
            ({"devices": 52}, "plain", ["unsupported-device"] * 2),
            ({"devices": ""}, "plain", ["no-device"] * 2),
            ({"mode": 2, "devices": 86}, "plain", ["device-busy"] * 2),
            ({"crashes": 1}, "plain", ["driver-failed"] * 2),
        ]:
            with self.subTest(driver):
                self.use_driver(log=self.dir / "log", **driver)
                reasons = ["unsupported-platform", *reasons]
                self.assertEqual(self.choose(), (expected, reasons))
                self.host("0", saying=f"chosen {len(reasons)}: {' '.join(reasons)} ok\n")
        self.assertFalse((self.dir / "log").exists(), "no context is made")

    def test_none_fits(self):
        self.build("new", "old")
        self.use_driver(devices="52 61")
        self.assertEqual(self.choose(status="unsupported-device", saying="capability 5.2"),
                         (None, ["unsupported-device"] * 2))
        self.host("0", status="unsupported-device", saying="chosen 2:")
        self.host("0", "1", "2", saying=["chosen 1:", "devices: unsupported-device ok no-device"])
        self.assertEqual(self.choose("--device", "1")[0], "old")
        self.choose("--device", "1", "--package", "new", status="unsupported-device")
        self.sidecar("fetch", "--to", "to", "--registry", "host", status="unsupported-device",
                     saying="--package new")
        self.sidecar("fetch", "--to", "to", "--registry", "host", "--package", "new",
                     status="usage", saying="nowhere to download")
        (self.scratch / "driver/libcuda.so.1").write_bytes(b"")
        self.choose(status="no-driver")

    def order_is_kept(self, *compiler):
        self.use_driver()
        for names in ("new", "plain"), ("plain", "new"):
            self.write_variants(*names)
            self.must(*compiler, f"-I{FIXTURES}/../../include", "-O2", "-shared", "-fPIC",
                      "registry.c", "-o", "host")
            self.assertEqual(self.choose()[0], names[0])

    @needs("gcc")
    def test_gcc_keeps_the_order_of_the_definitions(self):
        self.order_is_kept("gcc", "-flto")

    @needs("clang")
    def test_clang_keeps_the_order_of_the_definitions(self):
        self.order_is_kept("clang")
