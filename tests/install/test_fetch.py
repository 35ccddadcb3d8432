"""The core of `sidecar fetch` and sidecar_fetch(). tests/fetch/ has the rest."""

import re

from serving import Fetching, tree
from support import BUILD, FIXTURES, SIDECAR, Project, flip


class Fetch(Fetching):
    def test_a_first_fetch_then_an_update_then_nothing(self):
        first = self.fetch(version="1")
        self.assertEqual((first["package"], first["downloaded_bytes"], first["reused_bytes"]),
                         ("demo", self.server.sent, 0))
        self.assertEqual(len(self.server.requests), 3)
        self.assertEqual((self.to / "z/tool").stat().st_mode & 0o100, 0o100)

        self.server.sent = 0
        update = self.fetch()
        self.assertEqual((update["downloaded_bytes"], update["reused_bytes"]),
                         (self.server.sent, len(self.large) + 10))
        self.assertLess(self.server.sent, 101000)

        self.server.requests.clear()
        self.assertEqual(self.fetch(saying="is already in")["downloaded_bytes"], 0)
        self.assertEqual(self.server.requests, [])
        self.sidecar("verify", self.to)

    def test_it_continues_inside_a_file_after_a_kill(self):
        run = self.stall_in_the_large_file()
        run.kill()
        run.wait()
        self.assertFalse(self.to.exists())
        self.fetch()
        self.assertLess(self.server.sent, self.zip.stat().st_size // 2)

    def test_a_changed_or_missing_zip_leaves_the_old_package(self):
        flip(self.zip, 1000)
        self.refused("integrity-failed", ["backend: ", "damaged or replaced"])
        self.zip.unlink()
        self.refused("download-failed", "no such file (HTTP 404)")
        self.holds("1")

    def test_the_library(self):
        self.build_host(BUILD / "lib/libsidecar-fetch.a", "-lz",
                        source=FIXTURES / "fetching_host.c")
        self.host("backends/demo", "cancel=step:3", status="download-failed", saying="cancelled",
                  cwd=self.scratch)
        self.assertFalse(self.to.exists())
        self.host("backends/demo", saying="step 4 downloaded 0 of 0")
        self.assertEqual(tree(self.to), self.trees["2"])


class WithoutNetwork(Project):
    def test_only_a_download_loads_libcurl(self):
        for binary in SIDECAR, BUILD / "lib/libsidecar.so", BUILD / "lib/libsidecar-fetch.so":
            self.assertNotIn("curl", self.must("readelf", "-d", binary))
        imports = self.must("nm", "-Du", BUILD / "lib/libsidecar.so")
        self.assertNotRegex(imports, r"\b(connect|getaddrinfo|inflate)\b")
        exported = self.must("nm", "-D", "--defined-only", BUILD / "lib/libsidecar-fetch.so")
        self.assertEqual(re.findall(r" T (\w+)", exported), ["sidecar_fetch"])

    def test_a_mirror_changes_no_release(self):
        self.put("a", b"a")
        self.pin()
        self.sidecar("pack", "--release")
        self.pin(f'SIDECAR_URL("{self.dist.as_uri()}")')
        self.sidecar("verify", "--release")
        self.sidecar("fetch", "--to", "to")
        self.assertEqual(tree(self.dir / "to"), {"a": b"a"})

    def test_what_is_no_mirror(self):
        self.put("a", b"a")
        for url in "ftp://localhost/", "dist", "https://", "https://localhost/a b", \
                "https://me:word@localhost/":
            self.write_registry(f'SIDECAR_URL("{url}")')
            self.sidecar("pin", status="registry-invalid", saying="SIDECAR_URL")
