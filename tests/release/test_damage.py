"""Damage on the way from the build to the user: every command refuses it, and names the cause."""

import shutil
import zipfile

from support import Project, flip, needs

PTX = b".version 8.0\n.target sm_80\n" + b"// a line\n" * 1000
PAGE = b"<!DOCTYPE html>\n<title>Sign in</title>\n"


class Damaged(Project):
    def setUp(self):
        super().setUp()
        self.put("k.txt", PTX)
        self.put("dos.txt", PTX.replace(b"\n", b"\r\n"))
        self.pin_backend("-Wl,--build-id")
        self.compile("-c", "registry.c")
        self.run_on("pack", "--release")
        self.zip, self.library_path = self.part(".zip"), self.stage / "libb.so"

    def run_on(self, *arguments, **expected):
        return self.sidecar(*arguments, "--registry", "registry.o", **expected)

    def zip_stage(self, folder="", extra=()):
        with zipfile.ZipFile(self.zip, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in self.stage.iterdir():
                archive.write(path, folder + path.name)
            for name in extra:
                archive.writestr(name, b"junk")

    def download_is_refused(self, *saying, status="integrity-failed"):
        """The cause must be in the first message, which is all that some callers see."""
        for answer in [self.run_on("verify", "--release", status="integrity-failed"),
                       self.run_on("install", self.zip, "--to", "to", status=status)]:
            self.assert_says(answer["message"], saying)
        self.assertFalse((self.dir / "to").exists())
        self.assertEqual(self.take_marks(), [])


class Files(Damaged):
    def refused(self, *saying):
        self.build_host()
        self.host(status="integrity-failed", saying=[*saying, f"{self.release}.zip"])
        self.run_on("verify", "stage", status="integrity-failed", saying=saying)
        self.run_on("pack", status="integrity-failed", saying=saying)
        self.zip_stage()
        self.download_is_refused(*saying)

    def test_a_truncated_library(self):
        whole = self.library_path.read_bytes()
        for size in 5000, len(whole) - 1:
            self.put("libb.so", whole[:size])
            self.refused(f"libb.so: truncated: {size} of {len(whole)} bytes")

    def test_strip_after_pinning(self):
        self.must("strip", self.library_path)
        self.refused("same build ID", "pin last")

    @needs("patchelf")
    def test_patchelf_after_pinning(self):
        self.must("patchelf", "--set-rpath", "$ORIGIN", self.library_path)
        self.refused("same build ID", "pin last")

    def test_a_change_that_keeps_the_size(self):
        flip(self.library_path)
        self.refused("same build ID", "damaged")

    def test_a_binary_that_is_not_loaded(self):
        self.pin()
        self.must("strip", self.library_path)
        self.sidecar("verify", "stage", status="integrity-failed", saying="same build ID")

    def test_another_build(self):
        self.library("stage/libb.so", "backend.c", "-DANSWER=1", "-Wl,--build-id=0x" + "ab" * 20)
        self.refused("another build", "ab" * 8)

    def test_crlf(self):
        self.put("k.txt", PTX.replace(b"\n", b"\r\n"))
        self.refused("k.txt: would match with LF line ends")

    def test_lf(self):
        self.put("dos.txt", PTX)
        self.refused("dos.txt: would match with CRLF line ends")

    def test_line_ends_are_not_blamed_for_another_change(self):
        self.put("k.txt", PTX.replace(b"\n", b"\r\n").replace(b"80", b"90"))
        self.refused(f"the registry pins {len(PTX)}")

    def test_a_link_that_became_text(self):
        self.put("libb.so", b"libb.so.1.2")
        self.refused("libb.so: is a link to libb.so.1.2", "text file")

    def test_what_a_failed_download_leaves(self):
        for data, saying in [(b"", "an empty file"), (PAGE, "an HTML page"),
                             (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS")]:
            self.put("libb.so", data)
            self.refused(f"libb.so: is {saying}")

    def test_the_files_of_another_version(self):
        old = shutil.copytree(self.stage, self.dir / "old")
        flip(self.stage / "k.txt")
        self.put("new", b"only in 2")
        self.pin_backend("-DANSWER=2", version="2")
        self.build_host()
        saying = ["k.txt", "libb.so", "new", f"unpack {self.release}.zip"]
        self.assertNotIn("dos.txt", self.host("open=old", status="package-incomplete",
                                              saying=saying))
        self.sidecar("verify", old, status="package-incomplete", saying=saying)

    def test_unpacked_in_the_wrong_place_or_not_at_all(self):
        self.run_on("verify", "dist", status="package-incomplete", saying="zip is in the folder")
        shutil.copytree(self.stage, self.dist / self.release)
        self.run_on("verify", "dist", status="package-incomplete", saying="one folder too deep")
        self.library_path.unlink()
        self.library_path.symlink_to("libb.so.1")
        self.run_on("verify", "stage", status="package-incomplete", saying="a link to nothing")


class Archives(Damaged):
    def refused(self, saying):
        self.download_is_refused(saying)
        self.sidecar("verify", "--checksums", self.part(".sha256"), status="integrity-failed",
                     saying=saying)

    def test_something_else_under_the_zip_s_name(self):
        for data, saying in [(b"", "an empty file"), (PAGE, "an HTML page"), (PTX, "text"),
                             (b'{"message": "Bad credentials"}', "JSON"),
                             (b'<?xml version="1.0"?><Error>', "XML"),
                             (self.library_path.read_bytes(), "an ELF binary")]:
            self.zip.write_bytes(data)
            self.refused(f"is no zip archive: it is {saying}")

    def test_a_download_that_was_cut_short(self):
        whole = self.zip.read_bytes()
        for size in 3, 1000, len(whole) - 1:
            self.zip.write_bytes(whole[:size])
            self.refused("is truncated")
            self.run_on("verify", "--release", status="integrity-failed",
                        saying=f"{size} of {len(whole)} bytes")

    def test_http_headers_before_the_zip(self):
        whole = self.zip.read_bytes()
        for headers in b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/2 302 \r\n\r\nHTTP/2 200 \r\n\r\n":
            self.zip.write_bytes(headers + whole)
            self.run_on("verify", "--release", status="integrity-failed", saying="HTTP headers")
            self.sidecar("verify", "--checksums", self.part(".sha256"), status="integrity-failed",
                         saying="HTTP headers")
            self.sidecar("inspect", self.zip, status="unreadable-input", saying="HTTP headers")
            self.run_on("install", self.zip, "--to", "intact", saying="HTTP headers")
            self.zip.write_bytes(headers + whole[:1000])
            self.refused("HTTP headers")

    def test_one_part_of_a_split_archive(self):
        whole, saying = self.zip.read_bytes(), "one part of a split archive"
        first, last = b"PK\7\10" + whole[:1000], whole[1000:-18] + b"\1\0\1\0" + whole[-14:]
        for part in first, last:
            self.zip.write_bytes(part)
            self.refused(saying)
        self.zip.unlink()
        for ending, data in [(".zip.001", whole[:1000]), (".zip.002", whole[1000:2000]),
                             (".zip.003", whole[2000:]), (".z01", first)]:
            part = self.part(ending)
            part.write_bytes(data)
            self.run_on("install", part, "--to", "to", status="integrity-failed", saying=saying)
            self.sidecar("inspect", part, status="unreadable-input", saying=saying)
            self.sidecar("diff", part, self.library_path, status="release-mismatch", saying=saying)
            self.sidecar("verify", "--checksums", self.part(".sha256"), part,
                         status="release-mismatch", saying=saying)
        self.run_on("verify", "--release", status="package-incomplete", saying=saying)
        self.sidecar("verify", "--checksums", self.part(".sha256"), status="package-incomplete",
                     saying=saying)

    def test_a_zip_in_a_zip(self):
        whole = self.zip.read_bytes()
        for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
            with zipfile.ZipFile(self.zip, "w", method) as archive:
                archive.writestr("notes.txt", "")
                archive.writestr(f"dist/{self.zip.name}", whole)
            self.refused(f"the release is inside this archive, as dist/{self.zip.name}")

    def test_zipped_again_on_a_mac(self):
        extra = ["__MACOSX/demo/._libb.so", "demo/.DS_Store"]
        self.zip_stage("demo/", extra)
        answer = self.run_on("verify", "--release", status="integrity-failed", saying="__MACOSX")
        self.assert_says(answer["message"], ["was repacked", "every file in it is intact"])
        flip(self.stage / "k.txt")
        self.zip_stage("demo/", extra)
        self.download_is_refused("k.txt")
        self.run_on("verify", "--release", status="integrity-failed",
                    saying=["was repacked", "only 2 of 3 files in it are intact"])
