"""The registry's macros, its rules, and reading it from every form."""

import shutil

from support import BACKEND_ROWS, CC, ROOT, Project, needs, sha256

HASH = sha256(b"x")
STRICT = ["-Wall", "-Wextra", "-pedantic-errors", "-Werror"]


class Forms(Project):
    def setUp(self):
        super().setUp()
        self.put("a.txt", b"x")
        self.pin()
        (self.dir / "main.c").write_text("int main(void) { return 0; }\n")

    def digest(self, *arguments):
        return self.sidecar("verify", "stage", "--no-smoke", *arguments)["package_digest"]

    def check_every_form(self, *compiler):
        expected = self.digest()
        forms = {
            "object": ["-c"],
            "library": ["-shared", "-fPIC", "-s"],
            "hidden": ["-shared", "-fPIC", "-fvisibility=hidden", "-s"],
            "pie": ["main.c", "-fPIE", "-pie", "-s"],
            "fixed": ["main.c", "-fno-pie", "-no-pie", "-s"],
            "collected": ["main.c", "-O2", "-fdata-sections", "-Wl,--gc-sections", "-s"],
        }
        if compiler == ("gcc",):
            forms["lto"] = [*forms["collected"], "-flto"]
        for name, flags in forms.items():
            with self.subTest(name):
                self.must(*compiler, *STRICT, f"-I{ROOT}/include", "registry.c", *flags, "-o", name)
                self.assertEqual(self.digest("--registry", name, "--package", "demo"), expected)

    @needs("gcc")
    def test_every_form_from_gcc(self):
        self.check_every_form("gcc")

    @needs("clang")
    def test_every_form_from_clang(self):
        self.check_every_form("clang", "-std=c11")

    @needs("g++")
    def test_every_form_from_cxx(self):
        (self.dir / "main.c").write_text("int main() { return 0; }\n")
        self.check_every_form("g++", "-std=c++17")

    def test_several_in_a_stripped_executable(self):
        with open(self.dir / "registry.c", "a") as source:
            source.write('SIDECAR_REGISTRY(other) = { SIDECAR_PACKAGE("other", "2", "any", "x"),'
                         f'SIDECAR_FILE("a.txt", 1, "{HASH}"), SIDECAR_END }};\n')
        self.compile("-O2", "registry.c", "main.c", "-s", "-o", "host")
        for registry in "registry.c", "host":
            command = ["verify", "stage", "--registry", registry]
            self.sidecar(*command, status="usage", saying=["several", "demo", "other"])
            self.sidecar(*command, "--package", "third", status="usage", saying="third")
            self.assertEqual(self.sidecar(*command, "--package", "demo")["release"], self.release)
            self.assertEqual(self.sidecar(*command, "--package=other")["release"], "other-2-any-x")

    def test_nothing_in_it_runs(self):
        self.library("holder.so", "dependency.c", "registry.c")
        self.digest("--registry", "holder.so")
        self.assertEqual(self.take_marks(), [])

    def test_compiler_flags_are_passed_on(self):
        (self.dir / "inc").mkdir()
        (self.dir / "inc/version.h").write_text('#define VERSION MAJOR ".5"\n')
        source = self.dir / "registry.c"
        source.write_text('#include "version.h"\n' + source.read_text().replace('"1.0"', "VERSION"))
        self.sidecar("pack", status="registry-invalid", saying=["version.h", "-I"])
        answer = self.sidecar("pack", "-I", "inc", '-DMAJOR="7"', env={"CC": f"env {CC[0]} -O1"})
        self.assertTrue(answer["release"].startswith("demo-7.5-"))

    def test_crlf_and_a_byte_order_mark(self):
        expected = self.digest()
        for name in "registry.c", "registry.pins":
            path = self.dir / name
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
        self.assertEqual(self.digest(), expected)
        self.sidecar("pin", "--check")

    def test_files_that_hold_no_registry(self):
        self.compile("main.c", "-o", "plain")
        self.compile("main.c", "registry.c", "-o", "host")
        (self.dir / "cut").write_bytes((self.dir / "host").read_bytes()[:5000])
        for name, status in [("plain", "registry-invalid"), ("main.c", "registry-invalid"),
                             ("cut", "unreadable-input"), ("stage/a.txt", "unreadable-input"),
                             ("stage", "unreadable-input"), ("absent.c", "io-error")]:
            self.sidecar("pack", "--registry", name, status=status, saying=name)
        self.sidecar("pack", env={"CC": "no-such-cc"}, status="io-error", saying="no-such-cc")

    def test_digest_follows_meaning(self):
        shutil.rmtree(self.stage)
        self.pin_backend()
        source = self.dir / "registry.c"
        original, first = source.read_text(), self.digest()
        source.write_text(original.replace("1e-4", "1e-3"))
        self.assertNotEqual(self.digest(), first)
        self.write_registry(*reversed(BACKEND_ROWS))
        self.assertEqual(self.digest(), first)


class Rules(Project):
    def refuse(self, rows, saying):
        self.write_registry(*rows)
        self.sidecar("pack", status="registry-invalid", saying=saying)
        self.assertFalse(self.dist.exists())

    def test_a_string_too_long_does_not_compile(self):
        self.put("n" * 255, b"x")
        self.write_registry(f'SIDECAR_FILE("{"n" * 255}", 1, "{HASH.upper()}")')
        self.sidecar("pack")
        shutil.rmtree(self.dist)
        self.refuse([f'SIDECAR_FILE("{"n" * 256}", 1, "{HASH}")'], "too long")
        self.refuse([f'SIDECAR_SMOKE("a", "{"n" * 80}", 0.1)'], "too long")

    def test_clashing_names(self):
        for names, saying in [(["a", "a"], "twice"), (["Lib/x", "lib/X"], "case"),
                              (["É", "é"], "case"), (["a", "a-b", "A/b"], "folder"),
                              (["../a"], ".."), (["a\\0b"], "NUL")]:
            self.refuse([f'SIDECAR_FILE("{name}", 1, "{HASH}")' for name in names], saying)

    def test_case_is_compared_alike_without_any_locale(self):
        (self.dir / "no_locale.c").write_text("void *newlocale(void) { return 0; }\n")
        self.compile("-shared", "-fPIC", "no_locale.c", "-o", "no_locale.so")
        self.write_registry(*(f'SIDECAR_FILE("{name}", 1, "{HASH}")' for name in "Éé"))
        (self.dir / "registry.pins").touch()
        self.compile("-c", "registry.c")
        self.sidecar("inspect", "registry.o", "--package", "demo", status="registry-invalid",
                     saying="only in case", env={"LD_PRELOAD": "./no_locale.so",
                                                 "ASAN_OPTIONS": "verify_asan_link_order=0"})

    def test_which_letters_differ_only_in_case(self):
        for pair in "Ÿÿ", "Žž", "Σσ", "Яя", "Ảả", "\u212ak", "𐐀𐐨":
            self.refuse([f'SIDECAR_FILE("{name}", 1, "{HASH}")' for name in pair], "only in case")
        for name in "eéèāăßıiςσ×÷日本":
            self.put(name, b"x")
        self.pin()

    def test_rows_that_make_no_sense(self):
        file, library = f'SIDECAR_FILE("a", 1, "{HASH}")', 'SIDECAR_LIBRARY("a")'
        for rows, saying in [
            ([], "pins no file"),
            (['SIDECAR_FILE("a", 1, "abc")'], "64 hexadecimal"),
            ([f'SIDECAR_FILE("a", -1, "{HASH}")'], "size"),
            ([f'SIDECAR_PIN("a", 1, 04755, "{HASH}", "{HASH}")'], "mode"),
            ([file, 'SIDECAR_PACKAGE("b", "1", "any", "x")'], "second SIDECAR_PACKAGE"),
            ([file, 'SIDECAR_CUDA("8.6")'], "as nvcc spells"),
            ([file, 'SIDECAR_COMPRESSION("zstd")'], "deflate-1"),
            ([file, 'SIDECAR_NEEDS("/usr/lib/libx.so")'], "not a path"),
            ([file, 'SIDECAR_SYMBOL("f")'], "no library"),
            ([file, library], "must have a smoke test"),
            ([file, library, 'SIDECAR_SMOKE("f", "g", 0.1)'], "not pinned as a library"),
            ([file, library, 'SIDECAR_SMOKE("f", "f", 0.1)'], "its own reference"),
            ([file, library, 'SIDECAR_SMOKE("f", "g", 1)'], "tolerance"),
            ([file, library, 'SIDECAR_SMOKE("f", "g", __builtin_nan(""))'], "tolerance"),
        ]:
            with self.subTest(saying):
                self.refuse(rows, saying)

    def test_what_a_later_sidecar_wrote_is_never_passed_over(self):
        for row in ["{ SIDECAR_RECORD_FORMAT, 999 }",
                    "{ SIDECAR_RECORD_FORMAT + (1 << 24), SIDECAR_ROW_SYMBOL }",
                    '{ SIDECAR_RECORD_FORMAT, SIDECAR_ROW_NEEDS, { 1 }, 0, "libx.so" }']:
            self.refuse([f'SIDECAR_FILE("a", 1, "{HASH}")', row], "unknown to sidecar")

    def test_a_version_cannot_name_another_folder(self):
        self.write_registry(f'SIDECAR_FILE("a", 1, "{HASH}")', version="1/../../x")
        self.sidecar("pack", status="registry-invalid", saying="file names")

    def test_a_missing_end(self):
        self.write_registry(f'SIDECAR_FILE("a", 1, "{HASH}")')
        source = self.dir / "registry.c"
        source.write_text(source.read_text().replace("SIDECAR_END", ""))
        self.sidecar("pack", status="registry-invalid", saying="SIDECAR_END")
