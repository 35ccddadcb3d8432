"""`sidecar install`: the old package or the new, and never anyone else's file."""

import io
import shutil
import signal
import subprocess
import tarfile
import time
import zipfile

from support import MIB, SIDECAR, Project, flip, noise, prose

RECORD = ".sidecar-installed"


def tree(folder):
    return {str(path.relative_to(folder)): path.read_bytes()
            for path in folder.rglob("*") if path.is_file() and path.name != RECORD}


class Install(Project):
    def setUp(self):
        super().setUp()
        self.to = self.dir / "engine/backends/demo"
        self.put("only-in-1/old", b"old")
        self.version("1")
        shutil.rmtree(self.stage / "only-in-1")
        self.put("bin/tool", b"#!/bin/sh\n", 0o755)
        self.put("empty", b"")
        self.version("2")
        self.zip = self.part(".zip")

    def version(self, version):
        self.put("sub dir/données", prose(100000, version) + noise(2 * MIB, version))
        self.pin_backend(f"-DANSWER={version}", version=version)
        self.sidecar("pack")
        self.compile("-c", "registry.c", "-o", f"{version}.o")
        shutil.copy(self.part(".zip"), self.dir / f"{version}.zip")
        self.trees = {**getattr(self, "trees", {}), version: tree(self.stage)}

    def command(self, version, archive=None):
        return ["install", archive or f"{version}.zip", "--to", self.to, "--registry",
                f"{version}.o"]

    def install(self, version="2", archive=None, **expected):
        return self.sidecar(*self.command(version, archive), **expected)

    def holds(self, version):
        self.assertEqual(tree(self.to), self.trees[version])
        self.assertEqual(list(self.to.parent.iterdir()), [self.to])

    def refused(self, archive, status, saying=(), **options):
        self.install("1")
        self.install("2", archive, status=status, saying=saying, **options)
        self.holds("1")

    def test_a_first_install_and_an_upgrade_run_no_package_code(self):
        self.install("1")
        self.holds("1")
        self.assertEqual(self.install()["findings"], [])
        self.holds("2")
        self.assertFalse((self.to / "only-in-1").exists())
        self.assertEqual((self.to / "bin/tool").stat().st_mode & 0o700, 0o700)
        self.assertEqual((self.to / "empty").stat().st_mode & 0o700, 0o600)
        self.assertEqual(self.take_marks(), [])
        self.sidecar("verify", self.to)

    def piped(self, archive, **expected):
        with subprocess.Popen(["cat", archive], stdout=subprocess.PIPE, cwd=self.dir) as source:
            self.install("2", "-", stdin=source.stdout, **expected)

    def test_from_a_pipe(self):
        self.piped(self.zip)
        self.holds("2")
        self.piped("/dev/zero", status="limit-exceeded")
        self.piped("/dev/null", status="integrity-failed")
        self.holds("2")

    def test_wrong_bytes_leave_the_old_version(self):
        flip(self.zip)
        self.refused(self.zip, "integrity-failed", "données")

    def test_a_download_that_was_cut_short(self):
        self.zip.write_bytes(self.zip.read_bytes()[:MIB])
        self.refused(self.zip, "integrity-failed")

    def test_another_release(self):
        self.refused("1.zip", "package-incomplete", ["bin/tool", "libb.so"])

    def repack(self, files):
        with zipfile.ZipFile(self.dir / "again.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return "again.zip"

    def test_a_repacked_zip_installs_with_a_note(self):
        files = {f"demo/{name}": data for name, data in self.trees["2"].items()}
        self.install("2", self.repack({"__MACOSX/demo/._libb.so": b"junk", **files}),
                     saying="was repacked")
        self.holds("2")
        self.assertEqual((self.to / "bin/tool").stat().st_mode & 0o100, 0o100)

    def test_a_tar_gz(self):
        with tarfile.open(self.dir / "demo.tar.gz", "w:gz", compresslevel=1) as archive:
            archive.add(self.stage, "./demo-2")
        self.piped("demo.tar.gz", saying="was repacked")
        self.holds("2")

    def test_nothing_is_written_outside_whatever_the_archive_names(self):
        outside = self.scratch / "outside"
        outside.mkdir()
        files = {f"{outside}/a": b"x", "../../../../outside/b": b"x", **self.trees["2"]}
        with tarfile.open(self.dir / "evil.tar.gz", "w:gz", compresslevel=1) as archive:
            link = tarfile.TarInfo("bin")
            link.type, link.linkname = tarfile.SYMTYPE, str(outside)
            archive.addfile(link)
            for name, data in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
        self.install("2", "evil.tar.gz")
        self.holds("2")
        self.assertEqual(list(outside.iterdir()), [])

    def test_a_repacked_zip_with_a_changed_file(self):
        self.refused(self.repack({**self.trees["2"], "bin/tool": b"#!/bin/SH\n"}),
                     "integrity-failed", "bin/tool")

    def test_files_that_it_did_not_install_are_never_deleted(self):
        for name in "notes.txt", "sub dir/notes.txt", "new/notes.txt":
            self.install("1")
            (self.to / name).parent.mkdir(exist_ok=True)
            (self.to / name).write_text("mine")
            self.install(status="usage", saying=name.split("/")[0])
            self.assertEqual(tree(self.to), {**self.trees["1"], name: b"mine"})
            shutil.rmtree(self.to)

    def test_a_folder_that_was_unpacked_by_hand(self):
        shutil.copytree(self.stage, self.to)
        self.install(status="usage", saying="did not put there")
        self.holds("2")

    def test_a_link_to_the_folder_stays_a_link(self):
        self.install("1")
        (self.dir / "current").symlink_to(self.to)
        self.sidecar("install", "2.zip", "--to", "current/")
        self.assertTrue((self.dir / "current").is_symlink())
        self.holds("2")

    def start(self, version):
        return subprocess.Popen([SIDECAR, *self.command(version), "--quiet"], cwd=self.dir)

    def test_sixteen_at_once(self):
        runs = [self.start("12"[i % 2]) for i in range(16)]
        self.assertEqual([run.wait() for run in runs], [0] * 16)
        self.holds("2" if (self.to / "empty").exists() else "1")

    def test_a_kill_at_any_moment_leaves_the_old_package_or_the_new(self):
        began = time.monotonic()
        self.install("1")
        whole = time.monotonic() - began
        for step in range(30):
            run = self.start("21"[step % 2])
            time.sleep(whole * step / 25)
            run.send_signal(signal.SIGKILL)
            run.wait()
            self.assertIn(tree(self.to), self.trees.values())
        self.install()
        self.holds("2")

    def test_a_running_host_is_unharmed(self):
        self.install()
        self.build_host()
        self.host(f"open={self.to}", f"overwrite={self.to}/libb.so", "call",
                  saying="answer 2\n" * 2)
        self.install()
        self.holds("2")

    def test_what_is_missing_from_the_command(self):
        self.sidecar("install", "2.zip", status="usage", saying="--to")
        self.sidecar("install", "absent.zip", "--to", self.to, status="io-error", saying="absent")
        self.sidecar("install", "2.zip", "--to", "registry.c", status="usage", saying="no folder")
        self.assertFalse(self.to.parent.exists())
