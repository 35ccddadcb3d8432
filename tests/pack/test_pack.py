"""`pack`: the bytes that it writes, who can read them, and when it writes none."""

import os
import resource
import shutil
import struct
import subprocess
import zipfile

from support import (FIXTURES, MIB, NATIVE_SIDECAR, SIDECAR, Project, flip, needs, noise, prose,
                     sha256)

ENDINGS = [".zip", ".manifest.json", ".sha256"]

# These pin the formats. If one changes, releases that users have made can no longer be reproduced.
GOLDEN = {
    "deflate-1": ["439eb56ed32a87e72e5dacdc2b1769fc3fc8c2b672d5b75b06d9c7fa460e3762",
                  "1cb2ebf1ae71cec2145d38972a4774e4e32f4c3b039014863739aafb5f96c392"],
    "store": ["5b7bc10bb634720683cedf7d9400629e6eaa49b48eb9bdce7c91838e16204164",
              "12dee24d258e413ac3c9113da2324f502e0073c8605abbcfb7bc147ec051c795"],
}


def near_noise():
    """Segments on both sides of where the profile stops taking data for noise."""
    segments = [bytearray(noise(32768, seed)) for seed in range(100, 164)]
    for index, segment in enumerate(segments[:48]):
        for at in struct.unpack(f"<{900 + 10 * index}H", noise(1800 + 20 * index, index)):
            segment[at % 32768] = 0
    for index, segment in enumerate(segments[48:]):
        for at in range(0, index % 8 * 4096, 4096):
            segment[at + 2048:at + 2448] = segment[at + 1:at + 401]
    return b"".join(segments)


def golden_files():
    return {
        "Zebra": b"upper case sorts first\n",
        "bin/run": b"#!/bin/sh\n",
        "données/é.txt": prose(5000),
        "empty": b"",
        "exactly-two-blocks": prose(2 * MIB, 1),
        "mixed": prose(700_001, 2) + noise(900_000, 3) + bytes(MIB) + noise(3000, 4) * 300,
        "near-noise": near_noise(),
        "noise": noise(MIB + 4097, 5),
    }


class Golden(Project):
    def stage_files(self, *rows, order=1):
        self.files = golden_files()
        for name, data in list(self.files.items())[::order]:
            self.put(name, data, 0o755 if name == "bin/run" else 0o644)
        self.write_registry(*rows, platform="linux-x86_64")
        # Only Linux can tell that a file is executable.
        self.must(NATIVE_SIDECAR, "pin")

    def hashes(self, *arguments, **options):
        shutil.rmtree(self.dist, ignore_errors=True)
        self.sidecar("pack", "--release", *arguments, **options)
        archive, manifest = (sha256(self.part(ending).read_bytes()) for ending in ENDINGS[:2])
        self.assertEqual(self.part(".sha256").read_text(),
                         f"{manifest}  {self.release}.manifest.json\n"
                         f"{archive}  {self.release}.zip\n")
        return [archive, manifest]


class Bytes(Golden):
    def test_default_profile(self):
        self.stage_files()
        self.assertEqual(self.hashes(), GOLDEN["deflate-1"])

    def test_store_profile(self):
        self.stage_files('SIDECAR_COMPRESSION("store")')
        self.assertEqual(self.hashes(), GOLDEN["store"])

    def test_any_number_of_threads(self):
        self.stage_files()
        for threads in 1, 2, 3, 16:
            self.assertEqual(self.hashes("--threads", threads), GOLDEN["deflate-1"])

    def test_any_zone_locale_umask_time_mode_and_path(self):
        self.stage_files(order=-1)
        moved = self.stage.rename(self.scratch / "elsewhere")
        for index, name in enumerate(self.files):
            os.utime(moved / name, (index * 10**8, index * 10**8))
            (moved / name).chmod(0o500)
        (moved / "not-pinned").write_text("not packed")
        for zone, locale, umask in [("JST-9", "C", 0o077), ("PST8PDT", "C.UTF-8", 0),
                                    ("UTC0", "tr_TR.UTF-8", 0o027)]:
            env = {"TZ": zone, "LC_ALL": locale, "SOURCE_DATE_EPOCH": str(umask * 10**7)}
            self.assertEqual(self.hashes("--stage", f"{moved}/", env=env, umask=umask),
                             GOLDEN["deflate-1"])

    def test_plain_pack_writes_the_same_zip_alone(self):
        self.stage_files()
        self.sidecar("pack")
        self.assertEqual(os.listdir(self.dist), [f"{self.release}.zip"])
        self.assertEqual(sha256(self.part(".zip").read_bytes()), GOLDEN["deflate-1"][0])

    def test_noise_is_stored_and_repeated_noise_is_not(self):
        self.put("noise", noise(MIB))
        self.put("repeated", noise(20_011) * 52)
        self.pin()
        self.sidecar("pack")
        with zipfile.ZipFile(self.part(".zip")) as archive:
            self.assertEqual(archive.getinfo("noise").compress_size, MIB + 17 * 5 + 2)
            self.assertLess(archive.getinfo("repeated").compress_size, MIB // 10)

    def test_another_compressor_is_refused(self):
        other = self.library("other.so", "other_zlib.c", "-lz", "-ldl")
        env = {"LD_PRELOAD": "./" + other.name, "ASAN_OPTIONS": "verify_asan_link_order=0"}
        self.stage_files()
        self.sidecar("pack", "--release", env=env, status="compressor-mismatch", saying='"store"')
        self.assertFalse(self.dist.exists())
        self.pin('SIDECAR_COMPRESSION("store")', platform="linux-x86_64")
        self.assertEqual(self.hashes(env=env), GOLDEN["store"])


class Readers(Golden):
    def each_profile(self):
        self.env["LC_ALL"] = "C.UTF-8"
        for profile in GOLDEN:
            self.stage_files(f'SIDECAR_COMPRESSION("{profile}")')
            self.sidecar("pack", "--release")
            (self.dir / profile).mkdir()
            yield self.dir / profile

    def check_unpacked(self, folder):
        self.assertEqual({str(path.relative_to(folder)): sha256(path.read_bytes())
                          for path in folder.rglob("*") if path.is_file()},
                         {name: sha256(data) for name, data in self.files.items()})
        self.assertTrue((folder / "bin/run").stat().st_mode & 0o100)
        self.assertFalse((folder / "noise").stat().st_mode & 0o100)

    def piped(self, *command):
        with subprocess.Popen(["cat", self.part(".zip")], stdout=subprocess.PIPE) as cat:
            return self.must(*command, stdin=cat.stdout)

    def test_zipfile(self):
        for _ in self.each_profile():
            with zipfile.ZipFile(self.part(".zip")) as archive:
                self.assertEqual(archive.namelist(), sorted(self.files, key=str.encode))
                for member in archive.infolist():
                    self.assertEqual(archive.read(member), self.files[member.filename])
                    self.assertEqual((member.date_time, member.extra), ((1980, 1, 1, 0, 0, 0), b""))

    @needs("unzip")
    def test_unzip(self):
        for folder in self.each_profile():
            self.must("unzip", self.part(".zip"), "-d", folder)
            self.check_unpacked(folder)

    @needs("7zz", "7z")
    def test_7zip(self):
        for folder in self.each_profile():
            said = self.must(shutil.which("7zz") or "7z", "x", self.part(".zip"), f"-o{folder}")
            self.assertNotIn("WARNING", said.upper())
            self.check_unpacked(folder)

    @needs("bsdtar")
    def test_bsdtar_from_a_pipe(self):
        for folder in self.each_profile():
            self.piped("bsdtar", "-xf", "-", "-C", folder)
            # Modes are in the central directory, which a pipe brings too late.
            (folder / "bin/run").chmod(0o755)
            self.check_unpacked(folder)

    @needs("javac")
    def test_java_zip_input_stream(self):
        for _ in self.each_profile():
            self.assertEqual(self.piped("java", FIXTURES / "ReadZip.java").splitlines(),
                             [f"{sha256(data)}  {name}" for name, data in self.files.items()])

    @needs("sha256sum")
    def test_sha256sum(self):
        for _ in self.each_profile():
            said = self.must("sha256sum", "--strict", "-c", self.part(".sha256"), cwd=self.dist)
            self.assertEqual(said.count(": OK"), 2)


class Refusals(Project):
    def setUp(self):
        super().setUp()
        self.put("a", prose(3 * MIB))
        self.put("b", b"b")
        self.pin()
        self.sidecar("pack", "--release")
        self.before = self.outputs()

    def outputs(self):
        return {path.name: (path.stat().st_ino, sha256(path.read_bytes()))
                for path in self.dist.iterdir() if path.is_file()}

    def refuse(self, **expected):
        answer = self.sidecar("pack", "--release", **expected)
        self.assertEqual(self.outputs(), self.before)
        return answer

    def test_every_changed_file_is_named(self):
        flip(self.stage / "a")
        flip(self.stage / "b")
        answer = self.refuse(status="integrity-failed", saying="sidecar pin")
        self.assertEqual([finding["file"] for finding in answer["findings"]], ["a", "b"])

    def test_a_file_that_grew(self):
        self.put("b", b"bb")
        self.refuse(status="integrity-failed", saying="has 2 bytes")

    def test_a_missing_file(self):
        (self.stage / "b").unlink()
        self.refuse(status="package-incomplete", saying="b: is missing")

    def test_a_pipe_in_a_file_s_place(self):
        (self.stage / "b").unlink()
        os.mkfifo(self.stage / "b")
        self.refuse(status="package-incomplete", saying="not a regular file")

    def test_pins_whose_two_digests_disagree(self):
        pins = self.dir / "registry.pins"
        text = pins.read_text()
        pins.write_text(text.replace(text.split('"')[-2], "0" * 64))
        self.refuse(status="integrity-failed", saying="fs-verity")

    def test_a_write_that_fails(self):
        limit = (200_000, 200_000)
        self.refuse(status="limit-exceeded", saying="ulimit -f",
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))

    def test_a_last_output_that_cannot_be_replaced(self):
        self.part(".sha256").unlink()
        self.part(".sha256").mkdir()
        self.before = self.outputs()
        self.refuse(status="io-error", saying=".sha256")

    def test_two_packs_into_one_folder(self):
        packs = [subprocess.Popen([SIDECAR, "pack", "--release", "--quiet"], cwd=self.dir)
                 for _ in range(4)]
        self.assertEqual([pack.wait() for pack in packs], [0] * 4)
        self.assertEqual(self.outputs().keys(), self.before.keys())
        self.sidecar("verify", "--release")
