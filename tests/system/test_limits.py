"""Past a limit the refusal needs no memory, and nothing waits on a FIFO or reads a device."""

import os
import resource
import struct

from support import BACKEND_ROWS, MIB, SANITIZED, Project

TIB = 1 << 40


def confine():
    """Reading what is refused would run past both. A sanitizer needs its address space."""
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (200 * MIB, 200 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


class Limits(Project):
    def setUp(self):
        super().setUp()
        self.put("a", b"a")
        self.pin()
        self.compile("-c", "registry.c")
        self.sidecar("pack", "--release")

    def refused(self, *arguments, status="limit-exceeded", saying=()):
        self.sidecar(*arguments, status=status, saying=saying, preexec_fn=confine)

    def test_a_staged_file(self):
        os.truncate(self.stage / "a", TIB + 1)
        self.refused("pin", saying="1 TiB")

    def test_a_file_far_larger_than_its_pin_is_not_read(self):
        (self.stage / "a").write_bytes(b"text\n" * 1000)
        os.truncate(self.stage / "a", TIB)
        for command in ["pack"], ["verify", "stage"]:
            self.refused(*command, status="integrity-failed", saying=str(TIB))

    def test_a_row_for_64_gib_is_within_the_limits(self):
        for size, status in (64 << 30, "package-incomplete"), (TIB + 1, "registry-invalid"):
            self.write_registry(f'SIDECAR_FILE("b", {size}, "{"0" * 64}")')
            self.refused("pack", status=status)

    def test_a_registry_of_too_many_rows(self):
        data = bytearray((self.dir / "registry.o").read_bytes())
        at = data.index(struct.pack("<QIIQ", 3 * 576, 0, 0, 8))
        data[at:at + 8] = struct.pack("<Q", 1_000_001 * 576)
        (self.dir / "registry.o").write_bytes(data)
        os.truncate(self.dir / "registry.o", 600 * MIB)
        self.refused("pack", "--registry", "registry.o", saying="1000000 rows")

    def test_a_manifest_and_a_list(self):
        os.truncate(self.part(".sha256"), 64 * MIB + 1)
        self.refused("verify", "--checksums", self.part(".sha256"), saying=str(64 * MIB))
        self.refused("verify", "--release", saying=str(64 * MIB))
        os.truncate(self.part(".manifest.json"), 512 * MIB + 1)
        self.refused("verify", "--release", saying=str(512 * MIB))

    def test_a_manifest_or_sbom_of_millions_of_values_is_not_parsed(self):
        self.sidecar("pack", "--release", "--sbom")
        listed = [path for path in self.dist.iterdir() if path != self.part(".sha256")]
        for path in self.dist.glob("*.json"):
            good = path.read_bytes()
            path.write_bytes(b"[" + b"0," * (4 * MIB) + b"0]")
            self.part(".sha256").write_text(self.must("sha256sum", *listed))
            self.refused("verify", "--release", "--threads", "1", status="release-mismatch",
                         saying=f"{path.name}: holds far more")
            path.write_bytes(good)

    def test_a_manifest_nested_without_end(self):
        self.part(".manifest.json").write_bytes(b"[" * 50000)
        self.refused("verify", "--release", status="integrity-failed", saying="not valid JSON")

    def test_an_archive_far_larger_than_the_package_is_not_read(self):
        os.truncate(self.part(".zip"), TIB)
        self.refused("verify", "--release", status="release-mismatch", saying=str(TIB))
        self.refused("install", self.part(".zip"), "--to", "to", status="integrity-failed")


class NotFiles(Project):
    def replacing(self, path):
        """Puts a FIFO and then a device at `path`, and in the end the file again."""
        path = self.dir / path
        kept = path.rename(self.scratch / "kept")
        for make in os.mkfifo, lambda path: path.symlink_to("/dev/zero"):
            make(path)
            yield
            path.unlink()
        kept.rename(path)

    def test_every_input(self):
        self.pin_backend()
        self.compile("-c", "registry.c")
        self.sidecar("pack", "--release")
        archive, release = self.part(".zip"), ["verify", "--release", "--registry", "registry.o"]
        for path, commands in {
            "registry.c": [["pin"], ["pack"], ["verify", "stage"], ["doctor", "stage"]],
            "registry.pins": [["pin"], ["pack"], ["verify", "stage"]],
            "registry.o": [release, ["inspect", "registry.o"]],
            "stage/libb.so": [["pin"], [*release, "--provide", "stage/libb.so"]],
            archive: [release, ["install", archive, "--to", "to"], ["diff", archive, archive]],
            self.part(".manifest.json"): [release],
            self.part(".sha256"): [release],
        }.items():
            for _ in self.replacing(path):
                for command in commands:
                    with self.subTest(path, command=command):
                        self.sidecar(*command, status="unreadable-input",
                                     saying=os.path.basename(path))

    def test_a_package_s_file(self):
        self.pin_backend()
        self.build_host()
        for _ in self.replacing("stage/libb.so"):
            for command in ["pack"], ["verify", "stage"], ["doctor", "stage"]:
                self.sidecar(*command, status="package-incomplete", saying="not a regular file")
            self.host(status="package-incomplete", saying="not a regular file")

    def test_in_place_of_a_folder_or_an_output(self):
        self.library("stage/libb.so", "backend.c")
        self.pin(*BACKEND_ROWS)
        os.mkfifo(self.dir / "fifo")
        self.sidecar("pin", "--stage", "fifo", status="package-missing")
        self.sidecar("verify", "fifo", status="package-missing")
        self.sidecar("pack", "--dist", "fifo", status="io-error")
        self.sidecar("contract", "fifo", status="usage")
        self.sidecar("verify", "stage", "--probe", "./fifo", status="probe-unavailable")
        self.dist.mkdir()
        os.mkfifo(self.part(".zip"))
        self.sidecar("pack")
        self.assertTrue(self.part(".zip").is_file())
        self.sidecar("install", self.part(".zip"), "--to", "fifo", status="usage")
