"""`sidecar fetch` with a faulty server, in the cases that take next to no waiting."""

import io
import resource
import struct
import zipfile

from serving import TOKEN, Fetching, Request, answering, at_first, tree
from support import MIB, SIDECAR, flip, noise

LOGIN_PAGE = b"\n<!DOCTYPE html><title>Sign in</title>"
# Where a central directory entry has these fields.
METHOD, PACKED, SIZE, OFFSET = 10, 20, 24, 42


class Answers(Fetching):
    def test_each_refusal_has_its_own_message(self):
        def login_page_by_ranges(request):
            request.serve(LOGIN_PAGE)

        for behaviour, saying in [
            (answering(404), "no such file (HTTP 404)"),
            (answering(401), "refuses access (HTTP 401)"),
            (answering(407), "the proxy asks for a password"),
            (answering(511), "the network asks for a sign-in"),
            (answering(418), "HTTP 418 instead of the file"),
            (answering(429, headers={"Retry-After": 3600}), "too many requests"),
            (answering(200, LOGIN_PAGE), "is not the zip, but an HTML page"),
            (login_page_by_ranges, "is not the zip, but an HTML page"),
            (answering(302), "no https or http address"),
            (lambda request: request.redirect(self.zip.as_uri()), "no https or http address"),
        ]:
            with self.subTest(saying):
                self.start_over(behaviour)
                self.refused("download-failed", saying)
                self.holds("1")
                self.assertLessEqual(len(self.server.requests), 2)

    def test_ten_redirects_are_followed_and_no_more(self):
        self.start_over(at_first(10, lambda request: request.redirect(f"/{request.number}/"
                                                                      + self.zip.name)))
        self.fetch()
        self.start_over(lambda request: request.redirect(request.path))
        self.refused("download-failed", "redirects more than 10 times")
        self.assertEqual(len(self.server.requests), 11)

    def test_a_server_with_no_ranges_or_wrong_ones(self):
        data = self.zip.read_bytes()

        def ranges_get(*answer):
            return lambda request: request.answer(*answer) if request.range else request.serve()

        def short_ranges(request):
            request.range = request.range[0], min(request.range[1], request.range[0] + 300000)
            request.serve()

        for name, behaviour in {
            "ignored": Request.serve_whole,
            "ignored later": lambda request: (request.serve_whole if request.number
                                              else request.serve)(),
            "refused": ranges_get(416),
            "unnamed": ranges_get(206, data[:4]),
            "other": ranges_get(206, data[4:8], {"Content-Range": f"bytes 4-7/{len(data)}"}),
            "short": short_ranges,
        }.items():
            with self.subTest(name):
                self.start_over(behaviour)
                self.fetch()
                self.assertLess(self.server.sent, len(data) + 1000)

    def test_a_dropped_connection_continues_where_it_stopped(self):
        self.start_over(at_first(3, lambda request: request.serve(stop_after=700000)))
        self.fetch(saying="the connection broke")
        self.assertEqual(self.server.requests[3].range[0], 700000)
        self.assertEqual(self.server.sent, self.zip.stat().st_size + 4)

    def test_the_next_mirror_takes_over_and_the_worst_failure_is_returned(self):
        damaged = bytearray(self.zip.read_bytes())
        damaged[1000] ^= 1
        bad = ["--from", self.serve(lambda request: request.serve(damaged)).url,
               "--from", self.serve(answering(404)).url]
        self.fetch(*bad, "--from", self.server.url, saying=["damaged or replaced", "HTTP 404"])
        self.refused("integrity-failed", "HTTP 404", *bad)

        self.server.url, working = bad[3], self.server.url
        self.publish("3", f'SIDECAR_URL("{working}")')
        self.fetch(version="3", saying="HTTP 404")


class Token(Fetching):
    def setUp(self):
        super().setUp()
        self.env["SIDECAR_TOKEN"] = TOKEN

    def test_it_goes_only_to_the_first_mirror_s_origin(self):
        other_port, other_host, mirror = self.serve(), self.serve(address="127.0.0.2"), self.serve()
        self.server.behaviour = lambda request: request.redirect(other_port.url)
        other_port.behaviour = lambda request: request.redirect(other_host.url + "absent")
        proxy = self.serve(answering(403))
        self.fetch("--from", self.server.url, "--from", mirror.url)
        self.refused("download-failed", "HTTP 403", env={"http_proxy": proxy.url})
        self.assertEqual(self.server.tokens(), {f"Bearer {TOKEN}"})
        for server in other_port, other_host, mirror, proxy:
            self.assertEqual(server.tokens(), {None})

    def test_it_is_never_sent_unencrypted_or_shown(self):
        elsewhere = self.serve(lambda request: request.answer(403, TOKEN.encode()), "127.0.0.2")
        self.refused("usage", "would be sent unencrypted", "--from", elsewhere.url)
        self.refused("usage", "a line break", env={"SIDECAR_TOKEN": TOKEN + "\r\nA: b"})
        self.assertEqual(elsewhere.requests + self.server.requests, [])

        self.server.behaviour = lambda request: request.redirect(f"{elsewhere.url}{TOKEN}?{TOKEN}")
        with_password = self.server.url.replace("//", f"//me:{TOKEN}@") + f"?key={TOKEN}"
        for more, token in ([], TOKEN), (["--json"], TOKEN), (["--from", with_password], ""):
            done = self.execute(SIDECAR, *self.command(*more), env={"SIDECAR_TOKEN": token})
            self.assertIn("refuses access", done.stdout + done.stderr)
            self.assertNotIn(TOKEN, done.stdout + done.stderr)
        self.assertEqual(elsewhere.tokens(), {None})


class WrongZips(Fetching):
    def with_field(self, at, form, value):
        """The zip, with one field changed in the directory's entry for the file `backend`."""
        data = bytearray(self.zip.read_bytes())
        struct.pack_into(form, data, data.rindex(b"backend") - 46 + at, value)
        return data

    def repacked(self, files):
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return bytearray(data.getvalue())

    def serve_only(self, data):
        self.start_over(lambda request: request.serve(data))

    def test_offsets_and_sizes_are_not_trusted(self):
        for data, saying in [
            (self.with_field(SIZE, "<I", 100001), "but the registry pins 100000"),
            (self.with_field(PACKED, "<I", 1000000), "impossible place or compressed size"),
            (self.with_field(PACKED, "<I", 50000), "it ends early"),
            (self.with_field(OFFSET, "<I", 2**31), "impossible place or compressed size"),
            (self.with_field(OFFSET, "<I", 7), "its header is wrong"),
            (self.with_field(METHOD, "<H", 12), "another method than deflate"),
            (self.zip.read_bytes()[:-30], "cut short or damaged"),
            (noise(1000), "is not a zip"),
        ]:
            with self.subTest(saying):
                self.serve_only(data)
                self.refused("integrity-failed", saying)

    def test_a_changed_file(self):
        flip(self.zip, 1000)
        self.refused("integrity-failed", ["backend: ", "damaged or replaced"])
        self.holds("1")
        data = self.zip.read_bytes()
        self.start_over(lambda request: request.serve(data + b" " * request.number))
        self.refused("integrity-failed", "bytes during the download")

    def test_names_are_not_trusted(self):
        outside = self.scratch / "outside"
        self.serve_only(self.repacked({"../../outside": b"x", str(outside): b"x", **{
            f"../{name}": data for name, data in self.trees["2"].items()}}))
        before = tree(self.scratch)
        self.fetch()
        self.assertEqual(len(tree(self.scratch)), len(before) + len(self.trees["2"]))

    def test_reading_stops_at_the_pinned_sizes(self):
        longer = self.repacked({"backend": self.trees["2"]["backend"][:1000] + bytes(16 * MIB)})
        struct.pack_into("<I", longer, longer.rindex(b"backend") - 46 + SIZE, 100000)
        self.serve_only(longer)
        self.refused("integrity-failed", "damaged or replaced", preexec_fn=self.limit_files)

        endless = b"PK\3\4" + bytes(16 * MIB)
        for length in len(endless), None:
            self.start_over(answering(200, endless, {"Content-Length": length}))
            answer = self.refused("integrity-failed", "more than any zip of the package")
            self.assertLess(answer["downloaded_bytes"], 4 * MIB if length is None else 1000)

    @staticmethod
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 * MIB, 2 * MIB))
