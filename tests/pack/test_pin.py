"""`sidecar init` and `sidecar pin`."""

import json
import os
import re

from support import BACKEND_ROWS, MIB, PLATFORM, Project, needs, noise, sha256

INIT = ["init", "--name", "demo", "--version", "1.0", "--variant", "test"]


class Pin(Project):
    def pins(self):
        return (self.dir / "registry.pins").read_text()

    def files(self):
        self.sidecar("pack", "--release")
        return {file["name"]: file for file in
                json.loads(self.part(".manifest.json").read_bytes())["files"]}

    def test_shows_what_changed(self):
        for name in "kept", "edited", "gone", "run":
            self.put(name, b"1")
        self.pin()
        self.sidecar("pin", "--check")
        before = self.pins()
        self.put("edited", b"2")
        self.put("new", b"1")
        self.put("run", b"1", 0o700)
        (self.stage / "gone").unlink()
        answer = self.sidecar("pin", "--check", status="integrity-failed")
        self.assertEqual({f["file"] for f in answer["findings"]}, {"edited", "new", "gone", "run"})
        self.assertEqual(self.pins(), before)
        self.assertEqual({c["file"]: c["change"] for c in self.sidecar("pin")["changes"]},
                         {"edited": "changed", "run": "changed", "new": "added", "gone": "removed"})

    def test_unchanged_pins_are_not_rewritten(self):
        self.put("a", b"1")
        self.pin()
        os.utime(self.dir / "registry.pins", (1, 1))
        self.assertEqual(self.sidecar("pin")["changes"], [])
        self.assertEqual((self.dir / "registry.pins").stat().st_mtime, 1)

    @needs("fsverity")
    def test_fsverity_agrees(self):
        block, chunk = 4096, 128 * 4096
        sizes = [0, 1, block - 1, block, block + 1, chunk - 1, chunk, chunk + 1, 3 * MIB + 5,
                 128 * chunk, 128 * chunk + 1]
        for size in sizes:
            self.put(str(size), noise(size))
        self.pin('SIDECAR_COMPRESSION("store")')
        rows = re.findall(r'PIN\("(\d+)", \d+, 0644,\s+"(\w+)",\s+"(\w+)"', self.pins())
        self.assertEqual(len(rows), len(sizes))
        for name, plain, verity in rows:
            self.assertEqual(plain, sha256((self.stage / name).read_bytes()))
            self.assertEqual(verity, self.must("fsverity", "digest", "--compact",
                                               self.stage / name).strip())
        # Each of these reaches the digest by a way of its own.
        self.sidecar("pack", "--release")
        self.sidecar("verify", "--release")
        self.sidecar("verify", "stage", "--threads", "3")

    def test_names_stay_text(self):
        names = ['say "hi"', "what??/x", "a*/b/*c", "100%s", "é/日本語", "e\u0301x", "-x",
                 "a/x", "b/x"]
        for name in names:
            self.put(name, name.encode())
        self.pin()
        self.assertEqual({name: file["sha256"] for name, file in self.files().items()},
                         {name: sha256(name.encode()) for name in names})
        self.sidecar("verify", "--release", env={"LC_ALL": "C"})

    def test_a_chain_of_links_is_one_file_under_its_soname(self):
        self.library("stage/libb.so.1.2", "backend.c", soname="libb.so.1")
        (self.stage / "libb.so.1").symlink_to("libb.so.1.2")
        (self.stage / "libb.so").symlink_to("libb.so.1")
        self.write_registry(*BACKEND_ROWS)
        self.sidecar("pin", status="registry-invalid", saying="as libb.so.1;")
        (self.dir / "registry.c").unlink()
        self.sidecar(*INIT, "--library", "stage/libb.so")
        self.assertEqual(list(self.files()), ["libb.so.1"])
        self.sidecar("verify", "--release")

    def test_one_base_name_in_two_folders(self):
        self.put("a/k.bin", b"1")
        self.put("b/k.bin", b"2")
        self.pin()
        self.put("a/k.bin", b"2")
        self.put("b/k.bin", b"1")
        findings = self.sidecar("verify", "stage", status="integrity-failed")["findings"]
        self.assertEqual([finding["file"] for finding in findings], ["a/k.bin", "b/k.bin"])

    def test_dependencies_are_loaded_first(self):
        last = self.library("stage/sub/libz9.so", "dependency.c")
        middle = self.library("stage/liba.so", "dependency.c", last)
        self.library("stage/libzz.so", "dependency.c")
        self.pin_backend(middle)
        order = sorted(self.files().values(), key=lambda file: file["load_order"])
        self.assertEqual([file["soname"] for file in order],
                         ["libz9.so", "liba.so", "libzz.so", "libb.so"])

    def test_what_must_not_become_the_trusted_hash(self):
        self.pin_backend()
        before, good = self.pins(), (self.stage / "libb.so").read_bytes()
        pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
        for data, status, saying in [(pointer, "package-incomplete", "Git LFS"),
                                     (b"", "package-incomplete", "empty"),
                                     (good[:5000], "package-incomplete", "truncated"),
                                     (b"<html>", "package-incomplete", "HTML page"),
                                     (b"libb.so.1", "package-incomplete", "a link"),
                                     (b"MZ", "contract-violated", "no 64-bit ELF")]:
            self.put("libb.so", data)
            self.sidecar("pin", status=status, saying=["libb.so", saying])
            self.assertEqual(self.pins(), before)

    def test_libraries_that_cannot_be_bundled(self):
        self.pin_backend()
        for soname, status, saying in [("libcuda.so.1", "contract-violated", "libcuda.so.1"),
                                       ("libb.so", "registry-invalid", "same SONAME")]:
            self.library("stage/libd.so", "dependency.c", soname=soname)
            self.sidecar("pin", status=status, saying=["libd.so", saying])

    def test_libraries_that_need_each_other(self):
        first = self.library("stage/lib1.so", "dependency.c")
        second = self.library("stage/lib2.so", "dependency.c", first)
        self.library("stage/lib1.so", "dependency.c", second)
        self.library("stage/libb.so", "backend.c")
        self.write_registry(*BACKEND_ROWS)
        self.sidecar("pin", status="contract-violated", saying="in turn needs it")

    def test_things_that_are_not_files(self):
        self.write_registry()
        self.sidecar("pin", status="package-missing", saying="holds no file")
        self.sidecar("pin", "--stage", "absent", status="package-missing", saying="absent")
        self.put("a", b"1")
        for make, name, status in [(os.mkfifo, "pipe", "unreadable-input"),
                                   (lambda p: p.symlink_to("none"), "link", "package-incomplete"),
                                   (lambda p: p.symlink_to("."), "loop", "unreadable-input"),
                                   (lambda p: p.touch(), "line\nbreak", "registry-invalid")]:
            make(self.stage / name)
            self.sidecar("pin", status=status, saying=name.replace("\n", "\\x0a"))
            (self.stage / name).unlink()
        self.assertFalse((self.dir / "registry.pins").exists())

    def test_a_row_written_by_hand_is_checked_and_kept(self):
        self.put("by-hand", b"x")
        self.put("other", b"y")
        self.pin(f'SIDECAR_FILE("by-hand", 1, "{sha256(b"x")}")')
        self.assertNotIn("by-hand", self.pins())
        self.assertEqual(list(self.files()), ["by-hand", "other"])
        self.put("by-hand", b"z")
        self.sidecar("pin", status="integrity-failed", saying="SIDECAR_FILE")
        self.sidecar("verify", "stage", status="integrity-failed", saying="SHA-256")

    def test_pins_that_the_registry_does_not_include(self):
        self.put("a", b"1")
        self.write_registry()
        source = self.dir / "registry.c"
        source.write_text(source.read_text().replace('#include "registry.pins"', ""))
        self.sidecar("pin", status="registry-invalid", saying='#include "registry.pins"')
        self.assertFalse((self.dir / "registry.pins").exists())

    def test_a_link_is_kept_and_its_file_is_written(self):
        (self.dir / "locks").mkdir()
        (self.dir / "registry.pins").symlink_to("locks/current")
        (self.dir / "locks/current").symlink_to("1.pins")
        (self.dir / "records").symlink_to(self.dir / "locks/1.records")
        for name in "first", "second":
            self.put(name, b"x")
            self.pin()
            self.sidecar("export", "records")
            for written in "1.pins", "1.records":
                self.assertIn(name.encode(), (self.dir / "locks" / written).read_bytes())
            for link in "registry.pins", "locks/current", "records":
                self.assertTrue((self.dir / link).is_symlink())
        (self.dir / "loop").symlink_to("loop")
        self.sidecar("export", "loop", status="io-error", saying="symbolic links")

    def test_another_file_is_never_overwritten(self):
        self.put("a", b"1")
        self.pin()
        (self.dir / "notes.txt").write_text("mine")
        self.sidecar("pin", "--pins", "notes.txt", status="usage", saying="not a pins file")
        self.assertEqual((self.dir / "notes.txt").read_text(), "mine")


class Init(Project):
    def test_a_library_with_a_smoke_test_is_ready_to_release(self):
        host = self.library("libhost.so.1", "dependency.c")
        self.library("stage/libb.so", "backend.c", host)
        self.assertEqual(self.sidecar(*INIT, "--library", "libb.so")["status"], "ok")
        self.assert_says((self.dir / "registry.c").read_text(), [
            f'SIDECAR_PACKAGE("demo", "1.0", "{PLATFORM}", "test")', 'SIDECAR_SYMBOL("b_answer")',
            'SIDECAR_NEEDS("libhost.so.1")', 'SIDECAR_SMOKE("b_smoke", "b_smoke_reference"'])
        self.sidecar("pack", "--release")
        self.sidecar("verify", "--release", status="dependency-missing", saying="--provide")
        self.assertEqual(self.sidecar("verify", "--release", "--provide", host)["smoke"], "passed")

    def test_a_library_without_one_gets_one_that_fails_until_it_is_filled_in(self):
        self.library("stage/libd.so", "dependency.c")
        self.sidecar(*INIT, "--library", "libd.so", saying=["demo_smoke.c", "see to the warnings"])
        self.sidecar("pack", "--release", status="contract-violated",
                     saying=["not been filled in", "demo_smoke_reference in demo_smoke.c"])
        self.sidecar("verify", "stage", status="smoke-failed",
                     saying="fill in demo_smoke() in demo_smoke.c")
        source = self.dir / "demo_smoke.c"
        source.write_text(source.read_text().replace("return not_filled_in(__func__);",
                                                     "*out = 42, *count = 1; return 0;"))
        self.compile("-shared", "-fPIC", source, "-o", "stage/libdemo_smoke.so")
        self.sidecar("pin")
        self.sidecar("pack", "--release")
        self.assertEqual(self.sidecar("verify", "--release")["smoke"], "passed")

    def test_the_user_s_own_smoke_source_is_kept(self):
        self.library("stage/libd.so", "dependency.c")
        (self.dir / "demo_smoke.c").write_text("mine")
        self.sidecar(*INIT, "--library", "libd.so", saying="out of the comment")
        self.assertEqual((self.dir / "demo_smoke.c").read_text(), "mine")
        self.sidecar("pack", "--release", status="symbol-missing", saying="demo_smoke")

    def test_it_says_what_the_audit_will_refuse(self):
        self.library("stage/libb.so", "backend.c", "-Wl,-rpath,/home/me/build")
        findings = self.sidecar(*INIT, "--library", "libb.so", saying="/home/me/build")["findings"]
        self.assertEqual([(each["level"], each["status"]) for each in findings],
                         [("warning", "contract-violated")])

    def test_never_replaces_a_registry(self):
        self.put("a", b"1")
        (self.dir / "registry.c").write_text("mine")
        self.sidecar(*INIT, status="usage", saying="exists already")
        self.assertEqual((self.dir / "registry.c").read_text(), "mine")

    def test_leaves_nothing_where_it_fails(self):
        self.put("a", b"1")
        self.sidecar(*INIT, "--library", "libx.so", status="package-incomplete", saying="libx.so")
        self.sidecar(*INIT, "--name", 'a") }; //', status="registry-invalid", saying="file names")
        self.assertEqual(os.listdir(self.dir), ["stage"])
