"""sidecar_file: a package's files as verified bytes."""

from support import MIB, Project


class Data(Project):
    def declare(self):
        self.pin()
        self.build_host()

    def test_sizes_on_both_sides_of_a_page_and_a_mapping(self):
        sizes = [0, 1, 4096, 256 * 1024 - 1, 256 * 1024, 2 * MIB]
        for size in sizes:
            self.put(f"f{size}", (b"x\n" + b"y" * size)[:size])
        self.declare()
        self.host("open=stage", *(f"file=f{size}" for size in sizes), status="ok " * 7,
                  saying=[f"file {size} {'x'[:size]}\n" for size in sizes])

    def test_a_file_that_changed_since_the_open_is_refused(self):
        for text in b"same", b"same\n" + b"." * MIB:
            self.put("weights", text)
            self.declare()
            self.host("open=stage", "overwrite-copy=weights", "file=weights",
                      status="ok integrity-failed", saying="weights")

    def test_bytes_that_are_held_stay_until_the_last_release(self):
        self.put("weights", b"same")
        self.declare()
        said = self.host("open=stage", "file=weights", "replace-copy=weights", "file=weights",
                         "release=weights", "file=weights", *["release=weights"] * 3,
                         "release=absent", "file=weights", status="ok ok ok ok integrity-failed")
        self.assertEqual(said.count("file 4 same"), 3)

    def test_only_pinned_files_are_given(self):
        self.put("weights", b"w")
        self.declare()
        self.put("stray", b"s")
        self.host("open=stage", "file=stray", "file=../registry.c", status="ok usage usage",
                  saying="pins no such file")

    def numbered(self, count):
        for i in range(count):
            self.put(f"n/{i}", f"n/{i}".encode())
        self.declare()
        return f"file-count={count}"

    def test_ten_thousand_files_with_few_descriptors(self):
        self.host(self.numbered(10000), "descriptor-limit=256", "open=stage", "files",
                  saying="10000 files right")

    def test_from_many_threads(self):
        said = self.host(self.numbered(200), "open=stage", "files-in-threads")
        self.assertEqual(said.count("200 files right"), 8)
