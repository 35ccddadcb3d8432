"""SIDECAR_SOURCE: files that are left out of our zip, and come from other people's archives."""

import gzip
import json
import lzma
import shutil
import tarfile
import zipfile
import zlib

from install.archives import tarred, zipped
from serving import TOKEN, Fetching, Request, Server, answering, tree
from support import BUILD, HOST_FLAGS, MIB, flip, noise, plain_build_only

KINDS = {"theirs+1.whl": zipped, "theirs.tar.gz": tarred}


class Sources(Fetching):
    """Release 3 has the files in vendor/ from an archive on the server of a third party."""

    def setUp(self):
        super().setUp()
        self.theirs = self.dir / "theirs"
        self.theirs.mkdir()
        self.third = Server(self.theirs)
        self.addCleanup(self.third.close)
        big, small = noise(300000, "big"), noise(900, "small")
        for name, data in {"big": big, "small": small, "twin": small, "void": b""}.items():
            self.put(f"vendor/{name}", data)
        self.files = {"top/unused": noise(MIB, "unused"), "top/small": noise(900, "decoy"),
                      "../" + "long/" * 40 + "x": small, "top/nothing": b"", "top/big.1.2": big}

    def use(self, name, *rows):
        (self.theirs / name).write_bytes(KINDS[name](self.files))
        self.publish("3", f'SIDECAR_SOURCE("{self.third.url}{name}", "vendor/*")', *rows)
        self.start_over()
        self.third.behaviour, self.third.requests, self.third.sent = Request.serve, [], 0
        return self.theirs / name

    def fetch(self, *more, version="3", **expected):
        return super().fetch(*more, version=version, **expected)

    def test_files_are_left_out_and_found_by_their_bytes(self):
        for name in KINDS:
            self.use(name)
            self.assertEqual(zipfile.ZipFile(self.zip).namelist(),
                             ["backend", "empty", "lib/large", "z/tool"])
            self.fetch()
            self.start_over()
            self.third.behaviour = Request.serve_whole
            self.fetch()

    def test_only_the_wanted_part_of_a_zip_is_downloaded_and_only_once(self):
        self.use("theirs+1.whl")
        self.fetch()
        self.assertLess(self.third.sent, 320000)
        self.publish("4", f'SIDECAR_SOURCE("{self.third.url}gone.zip", "vendor/*")')
        self.fetch(version="4")

    def test_a_member_that_cannot_be_read_matters_only_if_it_is_needed(self):
        def with_bzip2(member):
            with zipfile.ZipFile(archive, "w") as written:
                for name, data in self.files.items():
                    written.writestr(name, data, zipfile.ZIP_BZIP2 * name.endswith(member))

        archive = self.use("theirs+1.whl")
        with_bzip2("/x")
        self.fetch(status="integrity-failed", saying="another method than deflate")
        with_bzip2("top/small")
        self.fetch()

    def test_each_form_of_tar_is_read(self):
        archive = self.use("theirs.tar.gz")
        pax = tarred({"link": "top/small", **self.files}, tarfile.PAX_FORMAT)
        plain = gzip.decompress(pax)
        for data in pax, gzip.compress(plain[:70001]) + gzip.compress(plain[70001:]):
            archive.write_bytes(data)
            self.start_over()
            self.fetch()

    def test_a_bad_source_has_its_own_message_and_leaves_the_old_package(self):
        lacking = {**self.files, "top/big.1.2": noise(300001)}
        for name, pack in KINDS.items():
            archive = self.use(name)
            good = archive.read_bytes()
            for data, status, saying in [
                    (pack({"other": b"other"}), "integrity-failed", "is another archive"),
                    (pack(lacking), "package-incomplete", "vendor/big: is missing from"),
                    (good[:-100000], "integrity-failed", "cut short"),
                    (lzma.compress(b"tar"), "integrity-failed", "not a zip, a wheel or a tar.gz"),
                    (gzip.compress(noise(999)), "integrity-failed", "no tar archive"),
                    (b"<html>Sign in</html>", "download-failed", "but an HTML page")]:
                with self.subTest(name=name, saying=saying):
                    archive.write_bytes(data)
                    self.refused(status, [saying, name])
            archive.unlink()
            self.assertNotIn("token", self.refused("download-failed", ["404", name])["message"])

    def test_other_bytes_of_the_same_size_are_refused(self):
        other = {**self.files, "top/big.1.2": noise(300000)}
        self.use("theirs+1.whl").write_bytes(zipped(other))
        self.refused("integrity-failed", "vendor/big: its SHA-256 is")
        self.use("theirs.tar.gz").write_bytes(tarred(other))
        self.refused("package-incomplete", "nothing in it has the pinned bytes")

    def test_a_source_that_expands_without_limit_is_refused(self):
        header = tarfile.TarInfo("zeros")
        header.size = 4096 * MIB
        self.use("theirs.tar.gz").write_bytes(
            gzip.compress(header.tobuf()) + gzip.compress(bytes(MIB)) * 4096)
        self.refused("integrity-failed", "expands without limit")
        self.use("theirs+1.whl").write_bytes(zipped({str(i): bytes(300000) for i in range(400)}))
        self.refused("integrity-failed", "expands without limit")

    def test_rows_with_the_same_pattern_are_mirrors(self):
        (self.theirs / "theirs.tar.gz").write_bytes(tarred(self.files))
        flip(self.use("theirs+1.whl",
                      f'SIDECAR_SOURCE("{(self.theirs / "theirs.tar.gz").as_uri()}", "vendor/*")'),
             -100000)
        self.assertEqual([f["level"] for f in self.fetch()["findings"]], ["warning"])

    def test_a_broken_connection_is_continued(self):
        self.use("theirs.tar.gz")
        self.third.behaviour = lambda request: request.serve(
            stop_after=MIB if request.number == 1 else None)
        self.fetch(saying="trying again")
        self.assertLess(self.third.sent, 1.5 * MIB)

    def test_a_source_gets_no_token(self):
        shutil.copy(self.use("theirs.tar.gz"), self.dist)
        self.publish("3", f'SIDECAR_SOURCE("{self.third.url}theirs.tar.gz", "vendor/big")',
                     f'SIDECAR_SOURCE("{self.server.url}theirs.tar.gz", "vendor/*")')
        self.fetch(env={"SIDECAR_TOKEN": TOKEN})
        self.assertEqual(self.third.tokens(), {None})
        self.assertEqual({(seen.path[-3:], seen.headers["Authorization"])
                          for seen in self.server.requests},
                         {("zip", f"Bearer {TOKEN}"), (".gz", None)})

    def test_a_folder_with_the_archives_needs_no_network(self):
        for name in KINDS:
            archive = self.use(name)
            install = "install", self.zip, "--to", self.to, "--registry", "3.o"
            self.sidecar(*install, status="package-incomplete", saying=f"comes from {name}")
            self.assertEqual(self.fetch("--from", self.server.url)["findings"], [])
            self.third.requests.clear()
            shutil.copy(archive, self.dist)
            for place in self.dist, self.zip, self.dist.as_uri(), self.server.url:
                self.start_over()
                self.fetch("--from", place)
            self.start_over()
            self.sidecar(*install)
            self.holds("3")
            (self.dist / name).unlink()
            self.sidecar(*install)
            self.assertEqual(self.third.requests, [])

    def test_a_copy_may_be_named_itself_and_one_that_is_not_there_is_mentioned(self):
        copy = self.use("theirs.tar.gz").rename(self.dir / "theirs.tar.gz")
        self.fetch("--from", "dist", "--from", "nowhere", status="download-failed",
                   saying=["HTTP 404", "nowhere/theirs.tar.gz: cannot open it"])
        self.fetch("--from", "dist", "--from", copy)

    def test_verify_release_refuses_a_stream_that_only_some_builds_can_inflate(self):
        # One block whose only two distance codes have two bits each, which leaves codes unused.
        lengths = "".join("10" if symbol in (ord("a"), 256) else "0" for symbol in range(257))
        order = 16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1
        bits = ("101" + "00000" + "10000" + "0111"
                + "".join({0: "100", 1: "010", 2: "010"}.get(each, "000") for each in order)
                + lengths + "1111" + "0" + "1")
        stream = int(bits[::-1], 2).to_bytes(len(bits) // 8 + 1, "little")
        self.assertRaisesRegex(zlib.error, "invalid distances set", zlib.decompress, stream, -15)
        shutil.rmtree(self.stage / "vendor")
        self.put("vendor/a", b"a")
        with zipfile.ZipFile(self.theirs / "odd.zip", "w") as archive:
            archive.writestr("a", stream)
            member = archive.getinfo("a")
            member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, 1
        self.publish("3", f'SIDECAR_SOURCE("{self.third.url}odd.zip", "vendor/*")')
        self.sidecar("pack", "--release")
        self.sidecar("verify", "--release", status="integrity-failed",
                     saying="invalid distances set")

    def test_a_host_that_has_only_our_zip_names_the_archive(self):
        self.use("theirs.tar.gz")
        zipfile.ZipFile(self.zip).extractall(self.to)
        self.build_host()
        self.host(f"open={self.to}", status="package-incomplete",
                  saying=["vendor/big: is missing: it comes from theirs.tar.gz", "sidecar fetch"])

    @plain_build_only
    def test_the_library_reads_a_tar_with_only_zlib(self):
        self.use("theirs.tar.gz")
        self.source("host.c", """#include <sidecar_fetch.h>
            SIDECAR_DECLARE(demo);
            int main(int count, char **words) { return sidecar_fetch(demo, words[1], 0, 0, 0); }""")
        self.compile(*HOST_FLAGS, "host.c", "3.o", BUILD / "lib/libsidecar-fetch.a",
                     BUILD / "lib/libsidecar.a", "-lz", "-lcrypto", "-pthread", "-ldl", "-ohost")
        self.must("./host", self.to)
        self.holds("3")

    def test_a_package_may_be_sources_alone(self):
        self.files = tree(self.stage)
        (self.theirs / "all.tar.gz").write_bytes(tarred(self.files))
        self.pin(f'SIDECAR_SOURCE("{self.third.url}all.tar.gz", "*")')
        self.sidecar("fetch", "--to", self.to)
        self.assertEqual(tree(self.to), self.files)
        self.sidecar("pack", "--release")
        self.assertEqual(zipfile.ZipFile(self.part(".zip")).namelist(), [])
        self.sidecar("verify", "--release")
        shutil.copy(self.theirs / "all.tar.gz", self.dist)
        self.sidecar("install", self.part(".zip"), "--to", "second")
        self.assertEqual(tree(self.dir / "second"), self.files)

    def test_the_release_says_where_files_come_from_and_a_mirror_can_be_added(self):
        self.use("theirs.tar.gz")
        url = self.third.url + "theirs.tar.gz"
        self.sidecar("pack", "--release", "--sbom")
        manifest = json.loads(self.part(".manifest.json").read_text())
        expected = {name: url if name.startswith("vendor/") else None for name in tree(self.stage)}
        self.assertEqual({file["name"]: file.get("source") for file in manifest["files"]}, expected)
        parts = json.loads(self.part(".cdx.json").read_text())["components"]
        self.assertEqual({part["name"]: part.get("externalReferences", [{}])[0].get("url")
                          for part in parts}, expected)
        self.write_registry(f'SIDECAR_SOURCE("{url}", "vendor/*")',
                            f'SIDECAR_SOURCE("{url}?mirror", "vendor/*")', version="3")
        self.sidecar("verify", "--release")
        self.write_registry(version="3")
        self.sidecar("pack", "--release")
        self.assertEqual(json.loads(self.part(".manifest.json").read_text())["package_digest"],
                         manifest["package_digest"])

    def test_verify_release_gets_every_mirror(self):
        mirror = self.theirs / "mirror.tar.gz"
        self.use("theirs+1.whl", f'SIDECAR_SOURCE("{self.third.url}{mirror.name}", "vendor/*")')
        self.sidecar("pack", "--release")
        self.sidecar("verify", "--release", status="download-failed", saying=mirror.name)
        mirror.write_bytes(tarred({**self.files, "top/big.1.2": b"newer"}))
        self.sidecar("verify", "--release", status="package-incomplete", saying=mirror.name)
        mirror.write_bytes(tarred(self.files))
        self.assertIn("upload_command", self.sidecar("verify", "--release"))
        self.third.behaviour = answering(403)
        self.sidecar("verify", "--release", status="download-failed", saying="theirs+1.whl")
        self.assertFalse(self.store.exists())

    def test_pack_checks_the_files_that_it_leaves_out(self):
        self.use("theirs.tar.gz")
        flip(self.stage / "vendor/big")
        self.sidecar("pack", status="integrity-failed", saying="vendor/big")

    def test_wrong_rows_are_refused(self):
        for url, pattern, saying in [("ftp://a/b.zip", "*", "not an https"),
                                     ("https://me:secret@a/b.zip", "*", "password"),
                                     ("https://a", "*", "file name"),
                                     ("https://a/", "*", "file name"),
                                     ("https://a/..%2Fb.zip", "*", "file name"),
                                     ("https://a/b.zip", "", "pattern is empty"),
                                     ("https://a/b.zip", "big", "matches no pinned file")]:
            self.write_registry(f'SIDECAR_SOURCE("{url}", "{pattern}")')
            answer = self.sidecar("pin", status="registry-invalid", saying=saying)
            self.assertNotIn("secret", str(answer))
