"""Names from users and archives stay text: in C, in JSON, in a shell and on the terminal."""

import json
import re
import zipfile

from support import SIDECAR, Project

FILES = ['"), SIDECAR_END }; #', "*/ #error", "??=x", "%n%s", "$(touch pwned)", "`touch pwned`",
         "it's; touch pwned", "@list", "--help", " lead", "a\u202eb", '{"a": 1}']
DRIVES_A_TERMINAL = re.compile("[\0-\t\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffd]")


class Names(Project):
    def tearDown(self):
        self.assertEqual(list(self.scratch.rglob("pwned")), [])

    def plain(self, *arguments, status):
        """Runs a verb for a terminal and for JSON, and returns what it printed for the first."""
        self.sidecar(*arguments, status=status)
        done = self.execute(SIDECAR, *arguments)
        self.assertNotRegex(done.stdout + done.stderr, DRIVES_A_TERMINAL)
        return done.stdout + done.stderr

    def test_files_from_the_stage_to_an_installed_folder(self):
        for name in FILES:
            self.put(name, name.encode())
        self.sidecar("init", "--name", "n", "--version", "1", "--variant", "v", "--platform", "p")
        self.sidecar("pack", "--release")
        self.plain("verify", "--release", status="ok")
        manifest = json.loads((self.dist / "n-1-p-v.manifest.json").read_bytes())
        self.assertEqual([file["name"] for file in manifest["files"]], sorted(FILES))
        self.plain("inspect", "dist/n-1-p-v.zip", status="ok")
        self.plain("install", "dist/n-1-p-v.zip", "--to", "$(touch pwned)\x1b", status="ok")
        for name in FILES:
            self.assertEqual((self.dir / "$(touch pwned)\x1b" / name).read_text(), name)
            self.put(name, b"changed")
        self.plain("pin", "--check", status="integrity-failed")

    def test_a_library_s_name_in_a_first_registry(self):
        name = '*/ "), lib??=.so'
        self.library("libb.so", "backend.c").rename(self.put(name, b""))
        self.sidecar("init", "--name", "n", "--version", "1", "--variant", "v", "--library", name)
        self.assertEqual(self.sidecar("verify", "stage")["smoke"], "passed")

    def test_what_may_not_be_a_name(self):
        self.write_registry()
        for name in "a\nb", "\x1b[2J", "a\\b", "\udcff", "\x9b":
            path = self.put(name, b"")
            self.plain("pin", status="registry-invalid")
            path.unlink()

    def test_the_compiler_gets_paths_as_paths(self):
        self.put("a", b"a")
        self.write_registry()
        (self.dir / "x").write_text("--no-such-option")
        for name in "@x", "-x", "$(touch pwned)", "a b;touch pwned", "=x":
            (self.dir / name).mkdir()
            (self.dir / f"{name}.c").write_bytes((self.dir / "registry.c").read_bytes())
            self.sidecar("pin", f"--registry={name}.c", f"--pins={name}/registry.pins")

    def test_a_shell_reads_the_upload_command_back(self):
        self.put("a", b"a")
        self.pin()
        for dist, tag in ("-it's $(touch pwned)", "`touch pwned`"), ('~ "é" \\ !', "a;b"):
            self.sidecar("pack", "--release", f"--dist={dist}")
            answer = self.sidecar("verify", "--release", f"--dist={dist}", "--tag", tag)
            words = self.must("sh", "-c", 'gh() { printf "%s\\n" "$@"; }; '
                              + answer["upload_command"]).splitlines()
            self.assertEqual(words[:3], ["release", "upload", tag])
            self.assertFalse(any(word.startswith("-") for word in words))
            self.assertEqual({self.dir / word for word in words[3:]},
                             set((self.dir / dist).iterdir()))

    def test_no_upload_command_is_given_that_would_mean_something_else(self):
        self.put("a", b"a")
        self.pin()
        for dist in "a#b", "a\nb":
            self.sidecar("pack", "--release", "--dist", dist)
            answer = self.sidecar("verify", "--release", "--dist", dist, saying="another folder")
            self.assertNotIn("upload_command", answer)
        self.sidecar("pack", "--release")
        self.sidecar("verify", "--release", "--tag=--clobber", status="usage")

    def test_names_in_an_archive_or_a_list(self):
        self.put("a", b"a")
        self.pin()
        self.sidecar("pack", "--release")
        good = self.part(".zip").rename(self.dir / "good.zip")
        with zipfile.ZipFile(self.part(".zip"), "w") as archive:
            for name in "\x1b]0;x\a.zip", "b\nerror: forged", "\u202egpj.exe", "\x9b2J", "%n":
                archive.writestr(name, b"")
        self.part(".sha256").write_text(f"{'0' * 64}  \x1b[2J%n\n")
        for *command, status in [
            ("verify", "--release", "release-mismatch"),
            ("verify", "--checksums", self.part(".sha256"), "package-incomplete"),
            ("install", self.part(".zip"), "--to", "to", "integrity-failed"),
            ("diff", good, self.part(".zip"), "release-mismatch"),
        ]:
            said = self.plain(*command, status=status)
            self.assertIn("\\x1b", said)
            self.assertNotIn("\nerror: forged", said)
