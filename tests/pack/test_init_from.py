"""`init --from`: stages someone else's archive, and writes its SIDECAR_SOURCE rows."""

import gzip
import re
import tarfile
import zipfile

from install.archives import tarred, zipped
from serving import Server, tree, without_network_settings
from support import MIB, Project, noise

INIT = "init", "--name", "demo", "--version", "1.0", "--variant", "test"


class InitFrom(Project):
    def setUp(self):
        super().setUp()
        self.env = without_network_settings(self.env)
        self.server = Server(self.dir)
        self.addCleanup(self.server.close)

    def init(self, *archives, **expected):
        for number, data in enumerate(archives):
            (self.dir / f"{number}.any").write_bytes(data)
        return self.sidecar(*INIT, *(f"--from={self.server.url}{number}.any"
                                     for number in range(len(archives))), **expected)

    def rows(self):
        return re.findall(r'SIDECAR_SOURCE\(".*/(.*)", "(.*)"\)',
                          (self.dir / "registry.c").read_text())

    def test_the_top_folders_are_dropped_and_links_are_resolved(self):
        self.stage.rmdir()
        self.init(tarred({"./v1/bin/tool": b"#!/bin/sh\n", "v1/bin/a/data": b"data",
                          "v1/bin/b/second": "../first", "v1/bin/first": "./a/data"}))
        expected = {"tool": b"#!/bin/sh\n", "a/data": b"data", "first": b"data",
                    "b/second": b"data"}
        self.assertEqual((tree(self.stage), self.rows()), (expected, [("0.any", "*")]))
        self.sidecar("fetch", "--to", "installed")
        self.assertEqual(tree(self.dir / "installed"), expected)
        self.sidecar("install", "0.any", "--to", "second")
        self.assertEqual(tree(self.dir / "second"), expected)
        self.assertTrue((self.dir / "installed/tool").stat().st_mode & 0o100)

    def test_each_archive_gets_patterns_that_match_only_its_files(self):
        self.put("lib-own", b"ours")
        self.put("LICENSE", b"same")
        self.init(zipped({"LICENSE": b"same", "lib-a.1": b"1", "lib-a.2": b"2", "x[1]": b"3"}),
                  tarred({"t/doc/a": b"4", "t/doc/b": b"5", "t/lib-b": b"6"}),
                  saying="lib-own: comes from no source")
        self.assertEqual(self.rows(), [("0.any", "LICENSE"), ("0.any", "lib-a.*"),
                                       ("0.any", r"x\?1]"), ("1.any", "doc/*"),
                                       ("1.any", "lib-b")])
        self.sidecar("pack", "--release")
        self.assertEqual(zipfile.ZipFile(self.part(".zip")).namelist(), ["lib-own"])
        self.sidecar("verify", "--release")

    def test_a_second_archive_with_the_same_files_is_a_mirror(self):
        files = {"one": b"1", "two": b"22"}
        self.init(zipped(files), zipped({"one": b"1"}), tarred(files))
        self.assertEqual(self.rows(), [("0.any", "*"), ("2.any", "*")])
        (self.dir / "0.any").unlink()
        self.sidecar("fetch", "--to", "installed")
        self.assertEqual(tree(self.dir / "installed"), files)

    def test_a_local_archive_is_named_by_a_file_url_with_a_warning(self):
        (self.dir / "a b.zip").write_bytes(zipped({"one": b"1"}))
        self.sidecar(*INIT, "--from", "a b.zip", saying="name a file on this machine")
        self.assertEqual(self.rows(), [("a%20b.zip", "*")])
        self.sidecar("fetch", "--to", "installed")
        self.sidecar("pack", "--release")
        self.assertNotIn("upload_command",
                         self.sidecar("verify", "--release", saying="from a file URL"))

    def test_a_query_is_not_published(self):
        (self.dir / "a.zip").write_bytes(zipped({"one": b"1"}))
        said = self.sidecar(*INIT, "--from", f"{self.server.url}a.zip?token=secret",
                            saying="has a query")
        self.sidecar("pack", "--release", "--sbom")
        self.sidecar("verify", "--release")
        self.assertNotIn("secret", str(said))
        for part in ".manifest.json", ".cdx.json":
            self.assertIn(f'"{self.server.url}a.zip"', self.part(part).read_text())

    def test_the_metadata_of_macos_is_left_out(self):
        self.init(tarred({"._top": b"attributes", "top/._one": b"attributes", "top/one": b"1"}),
                  zipped({"__MACOSX/top/._two": b"attributes", "top/two": b"2"}))
        self.assertEqual(tree(self.stage), {"one": b"1", "two": b"2"})

    def test_what_a_user_could_not_fetch_is_not_staged(self):
        with zipfile.ZipFile(self.dir / "b.zip", "w", zipfile.ZIP_BZIP2) as archive:
            archive.writestr("one", b"1")
        sparse = tarfile.TarInfo("holes")
        sparse.size, sparse.pax_headers = 1, {
            "GNU.sparse.size": "9999", "GNU.sparse.numblocks": "1", "GNU.sparse.map": "5000,1"}
        for data, saying in [
                ((self.dir / "b.zip").read_bytes(), "another method than deflate"),
                (gzip.compress(tarred({"one": b"1"})), "compressed twice"),
                (gzip.compress(sparse.tobuf(tarfile.PAX_FORMAT) + bytes(2048)), "sparse file")]:
            self.init(data, status="unreadable-input", saying=saying)
            self.assertEqual(tree(self.stage), {})

    def test_no_link_leaves_the_stage(self):
        secret = self.source("secret", "secret")
        self.init(tarred({"one": b"1", "up": "../secret", "root": str(secret), "loop": "loop",
                          "out": "..", "out/planted": b"2"}), saying="up: is left out")
        self.assertEqual(tree(self.stage), {"one": b"1", "out/planted": b"2"})
        self.assertFalse((self.dir / "planted").exists())

    def test_a_refusal_leaves_the_stage_as_it_was(self):
        self.put("own", b"ours")
        good = {"a/one": b"1", "big": noise(100000)}
        bomb = tarfile.TarInfo("zeros")
        bomb.size = 4096 * MIB
        for data, status, saying in [
                (tarred({**good, "../planted": b""}), "registry-invalid", "cannot be staged"),
                (tarred({**good, "own": b"theirs"}), "usage", "has other bytes for it"),
                (tarred({**good, "A/one": b"2"}), "registry-invalid", "case"),
                (tarred(good)[:-999], "integrity-failed", "cut short"),
                (zipped(good)[:-999], "integrity-failed", "cut short"),
                (gzip.compress(bomb.tobuf() + bytes(MIB)), "integrity-failed",
                 ["without limit", "row yourself"]),
                (tarred({**good, "./big": b"2"}), "unreadable-input", "twice"),
                (b"<html>Sign in</html>", "download-failed", "HTML page")]:
            with self.subTest(saying):
                self.init(tarred({"first": b"0"}), data, status=status, saying=saying)
                self.assertEqual([path.name for path in self.stage.iterdir()], ["own"])
                self.assertEqual(tree(self.stage), {"own": b"ours"})
                self.assertFalse((self.dir / "registry.c").exists())
        self.assertFalse((self.dir / "planted").exists())

    def test_a_password_is_neither_sent_nor_shown(self):
        url = self.server.url.replace("//", "//me:secret@") + "a.zip"
        for given in url, url.removeprefix("http://"):
            self.assertNotIn("secret", str(self.sidecar(*INIT, "--from", given,
                                                        status="registry-invalid")))
        self.assertEqual(self.server.requests, [])
