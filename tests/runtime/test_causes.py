"""A refusal names its real cause. The GPU cases use a stand-in driver, and prove no kernel."""

import subprocess

from support import BACKEND_ROWS, SIDECAR, plain_build_only
from runtime.test_folder import WithFolder
from runtime.test_loading import CALLS_DEPENDENCY
from runtime.test_runtime import PROBE, Hosted


class Gpu(Hosted):
    def declare(self, targets="sm_90", *flags, rows=()):
        self.pin_backend(*flags, rows=[f'SIDECAR_CUDA("{targets}")', *rows])
        self.build_host()
        self.use_driver()

    def test_a_full_gpu(self):
        self.declare()
        self.use_driver(free_mib=30)
        self.both("device-busy", "30 of 8192 MiB free", env={"RESULT": "2"})
        env = {"FAULT": "explains-and-crashes"}
        self.both("smoke-crashed", ["nearly full", "30 of 8192 MiB free", "printed: first words",
                                    " ... ", "frame 999)"], env=env)
        answer = self.sidecar("doctor", "stage", status="smoke-crashed", env=env)
        self.assertEqual(answer["output"].splitlines(),
                         ["first words", *(f"frame {i}" for i in range(1000))])
        self.assertIn("\n  frame 500\n", self.execute(SIDECAR, "doctor", "stage", env=env).stdout)

    def test_a_driver_that_has_to_compile(self):
        self.declare("sm_80 compute_80")
        self.sidecar("verify", "stage", saying=["the driver is compiling", "--timeout"])
        self.host("timeout=700", "open=stage", env={"FAULT": "hangs"}, status="smoke-timeout",
                  saying=["the driver was compiling", "timeout_ms"])
        self.assertEqual(self.sidecar("verify", "stage", env={"DRIVER_DEVICES": "86"})["findings"],
                         [])

    def test_the_driver_s_errors_as_cuda_h_describes_them(self):
        self.declare()
        for error, status, saying in [
                (36, "driver-too-old", "newer driver"), (223, "unsupported-device", "turned off"),
                (805, "driver-failed", "MPS control daemon"), (806, "driver-failed", "MPS server"),
                (807, "device-busy", "not ready"), (808, "device-busy", "another client"),
                (809, "device-busy", "connections"), (810, "driver-failed", "ended this client"),
                (811, "unsupported-device", "dynamic parallelism")]:
            for where in "RESULT", "DRIVER_CONTEXT":
                self.host(env={where: str(error)}, status=status, saying=saying)
        for error, saying in (226, "contained"), (721, "tensor memory"):
            self.host(env={"DRIVER_STICKY": str(error)}, status="smoke-crashed", saying=saying)

    def test_a_prohibited_gpu_is_noticed_though_the_pass_is_remembered(self):
        self.declare()
        self.host("remember=memory", "open=stage")
        self.host("remember=memory", "open=stage", env={"DRIVER_MODE": "2"}, status="device-busy",
                  saying="prohibited")

    def test_an_old_driver_is_noticed_though_the_test_makes_no_cuda_call(self):
        old = {"DRIVER_VERSION": "11080"}
        self.declare()
        self.both("ok", env=old)
        registry = self.dir / "registry.c"
        registry.write_text(registry.read_text().replace('"test"', '"cuda13"'))
        self.build_host()
        self.assertEqual(self.both("driver-too-old", ["CUDA 13", "11.8"], env=old), [])
        self.declare("sm_90", self.library("stage/libcudart.so.12", "dependency.c"))
        self.assertEqual(self.both("driver-too-old", ["CUDA 12", "11.8"], env=old), [])
        self.both("ok", env={"DRIVER_VERSION": "12000"})

    def test_doctor_tells_of_a_missing_driver_before_it_hashes(self):
        """Hashing a sparse file of 100 GiB would outlast the test."""
        with self.put("huge", b"").open("r+b") as huge:
            self.declare()
            huge.truncate(100 << 30)
        pins = self.dir / "registry.pins"
        pins.write_text(pins.read_text().replace('"huge", 0,', f'"huge", {100 << 30},'))
        with subprocess.Popen([SIDECAR, "doctor", "stage"], cwd=self.dir, stdout=subprocess.PIPE,
                              env={**self.env, "DRIVER_INIT": "34"}, encoding="utf-8") as doctor:
            said = next(line for line in doctor.stdout if "expect" in line)
            still_hashing = doctor.poll() is None
            doctor.kill()
        self.assertIn("no-driver", said)
        self.assertTrue(still_hashing)


class Machine(Hosted, WithFolder):
    def test_an_illegal_instruction(self):
        self.pin_backend()
        self.build_host()
        self.assertEqual(self.both("smoke-crashed", "this CPU's instruction set (",
                                   env={"FAULT": "illegal"}), [PROBE])

    @plain_build_only
    def test_in_place_on_a_noexec_mount(self):
        self.pin_backend()
        self.build_host()
        mounted = self.in_namespace("mount --bind stage stage; mount -o remount,bind,noexec stage")
        self.assert_says(self.must(*mounted, "./host", "in-place", "open=stage"),
                         ["status unsupported-platform", "noexec"])
        self.assertIn("status ok", self.must(*mounted, "./host", "open=stage"))

    def test_no_static_tls_is_left(self):
        (self.dir / "tls.c").write_text(
            "__thread char big[1 << 20]; int dependency_answer(void) { return big[1]; }")
        self.pin_backend("tls.c", "-ftls-model=initial-exec")
        self.build_host()
        self.both("dependency-conflict", ["static TLS", "GLIBC_TUNABLES"])

    def with_versions(self, path, script):
        (self.dir / "versions.map").write_text(script)
        return self.library(path, "dependency.c", "-Wl,--version-script=versions.map")

    def test_an_old_system_library_is_the_machine_s_fault_and_a_bundled_one_is_not(self):
        new = self.with_versions("new/libv.so.1", "V2 { global: dependency_answer; };")
        self.env["LD_LIBRARY_PATH"] = str(self.dir / "system")
        for script in "V1 { global: dependency_answer; };", "V2 { local: *; };":
            self.with_versions("system/libv.so.1", script)
            self.pin_backend(CALLS_DEPENDENCY, new, rows=['SIDECAR_NEEDS("libv.so.1")'])
            self.build_host()
            self.both("dependency-missing", ["newer library", "V2"])
            bundled = self.with_versions("stage/libv.so.1", script)
            self.pin(*BACKEND_ROWS)
            self.sidecar("verify", "stage", status="load-failed", saying="V2")
            bundled.unlink()
