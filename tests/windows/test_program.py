"""What is particular to sidecar.exe: its paths, its arguments, and the programs that it runs."""

import re
import shutil
import subprocess

from serving import tree
from support import BACKEND_ROWS, BUILD, PLATFORM, ROOT, SIDECAR, noise, prose
from wine import SIDECAR_EXE, SYSTEM_LIBRARIES, WINDOWS, WINDOWS_CC, WindowsProgram, windows_path

# Every Windows 10 has these.
SYSTEM_DLLS = {"advapi32.dll", "bcrypt.dll", "crypt32.dll", "kernel32.dll", "msvcrt.dll",
               "normaliz.dll", "ntdll.dll", "user32.dll", "ws2_32.dll"}


class Staged(WindowsProgram):
    def setUp(self):
        super().setUp()
        self.put("données/张伟.txt", prose(5000))
        self.put("model.bin", noise(100000))
        self.write_registry()
        self.must(SIDECAR, "pin")
        self.must(SIDECAR, "export", "demo.registry")

    def verb(self, *arguments, **expected):
        return self.sidecar(*arguments, "--registry", "demo.registry", **expected)


class LinuxHost(WindowsProgram):
    def test_it_is_refused_rather_than_left_unchecked(self):
        self.library("stage/libb.so", "backend.c")
        self.write_registry(*BACKEND_ROWS, platform=PLATFORM)
        self.must(SIDECAR, "pin")
        self.compile(self.source("main.c", "int main(void) { return 0; }"), "registry.c", "-ohost")
        self.sidecar("export", "records", "--registry", "host")
        for verb in (("pack", "--release"), ("verify", "--release", "--no-smoke"),
                     ("verify", "stage", "--no-smoke")):
            self.sidecar(*verb, "--registry", "records")
            self.sidecar(*verb, "--registry", "host", status="usage", saying="a Linux host")
        self.sidecar("pack", "--release", "--registry", "records", "--provide", ".", status="usage")


class Program(Staged):
    def test_it_needs_only_the_system_s_dlls(self):
        for file, own in [(SIDECAR_EXE, set()),
                          (WINDOWS / "lib/libsidecar-fetch.dll", {"libsidecar.dll"})]:
            listing = self.must("x86_64-w64-mingw32-objdump", "-p", file).lower()
            self.assertIn("bcrypt.dll", listing)
            self.assertEqual(set(re.findall(r"dll name: (\S+)", listing)) - set(SYSTEM_DLLS), own)

    def test_each_binary_has_aslr_and_dep(self):
        for file in SIDECAR_EXE, *WINDOWS.glob("lib*/*.dll"), *WINDOWS.glob("lib*/*.exe"):
            self.assert_says(self.must("x86_64-w64-mingw32-objdump", "-p", file),
                             ["DYNAMIC_BASE", "HIGH_ENTROPY_VA", "NX_COMPAT"])

    def test_it_prints_what_linux_s_does_byte_for_byte(self):
        for arguments in ["--help"], ["install", "--help"], ["张伟"]:
            ours, theirs = (subprocess.run([*program, *arguments], capture_output=True)
                            for program in (self.command_for(SIDECAR_EXE), [SIDECAR]))
            self.assertEqual((ours.returncode, ours.stdout, ours.stderr),
                             (theirs.returncode, theirs.stdout, theirs.stderr))

    def test_pack_and_verify_give_linux_s_release(self):
        self.must(SIDECAR, "pack", "--release", "--sbom", "--dist", "linux")
        self.must(WINDOWS / "bin/pack.exe", "--release", "--sbom", "--registry", "demo.registry")
        self.assertEqual(tree(self.dist), tree(self.dir / "linux"))
        self.assertEqual(len(tree(self.dist)), 4)
        self.must(WINDOWS / "bin/verify.exe", "--release", "--registry", "demo.registry")

    def test_a_chinese_user_and_a_path_of_over_260_characters(self):
        home = self.dir / "Users/张伟" / ("x" * 150) / ("y" * 150)
        shutil.copytree(self.stage, home / "stage")
        self.verb("pack", "--stage", windows_path(home / "stage"), "--dist",
                  windows_path(home / "dist") + "\\")
        for _ in "first", "again":
            self.verb("install", windows_path(home / f"dist/{self.release}.zip"), "--to",
                      windows_path(home / "后端") + "\\", env={"TMP": windows_path(home)})
        self.assertEqual(tree(home / "后端"), tree(self.stage))
        self.verb("verify", "\\\\?\\" + windows_path(home / "后端"))
        self.assertEqual({path.name for path in home.iterdir()}, {"stage", "dist", "后端"})

    def test_a_file_url_with_a_drive(self):
        self.verb("pack")
        self.verb("fetch", "--to", "out", "--from", self.dist.as_uri().replace("///", "///Z:/"))
        self.assertEqual(tree(self.dir / "out"), tree(self.stage))

    def test_it_expands_wildcards(self):
        self.verb("pack")
        self.verb("install", "dist\\*.zip", "--to", "out")
        self.assertEqual(tree(self.dir / "out"), tree(self.stage))

    def test_a_release_that_is_open_is_not_half_replaced(self):
        self.verb("pack", "--release")
        for path in self.dist.iterdir():
            path.write_text("old")
        before = tree(self.dist)
        self.hold("open", self.part(".sha256"))
        self.verb("pack", "--release", status="io-error",
                  saying=[".sha256: ", "Another program is using it", "close the program"])
        self.assertEqual(tree(self.dist), before)


class Zip(WindowsProgram):
    def test_it_is_all_that_a_project_needs(self):
        version = self.must(SIDECAR, "--version").split()[1]
        top = self.scratch / f"sidecar-{version}-windows-x86_64"
        shutil.unpack_archive(BUILD / f"{top.name}.zip", self.scratch)
        self.program = top / "bin/sidecar.exe"
        self.env["WINEPATH"] = windows_path(WINDOWS / "tests/bridges")
        self.dll("stage/demo.dll", "backend.c")
        self.sidecar("init", "--name", "demo", "--version", "1.0", "--variant", "test", "--package",
                     "demo", "--library", "demo.dll")
        self.must(*WINDOWS_CC, "-static", f"-I{top}/include", WINDOWS / "tests/host.o",
                  "registry.c", top / "lib/libsidecar.a", *SYSTEM_LIBRARIES, "-lpthread", "-o",
                  "host.exe")
        self.assertIn("answer 42", self.must(self.dir / "host.exe", "open=stage"))
        documents = top / "share/doc/sidecar"
        for library in (ROOT / "packaging/windows/deps/versions").read_text().split()[::3]:
            self.assertIn("Copyright", (documents / f"third-party/{library}.txt").read_text())
        self.assertEqual(len(list(documents.rglob("windows.md"))), 1)


class OutsidePrograms(Staged):
    def stand_in(self, name, **behaviour):
        folder = self.dir / "Program Files"
        folder.mkdir(exist_ok=True)
        self.env.update(behaviour, WINEPATH=windows_path(folder))
        return shutil.copy(WINDOWS / "tests/outside.exe", folder / f"{name}.exe")

    def sign(self, **expected):
        self.verb("pack", "--release", "--sign", "key", **expected)
        self.assertEqual(tree(self.dist), {})

    def test_no_compiler(self):
        self.sidecar("pack", status="io-error",
                     saying=["gcc: cannot run this C compiler", "a compiled registry needs none"])

    def test_a_program_in_the_working_folder_is_not_run(self):
        shutil.copy(WINDOWS / "tests/outside.exe", self.dir / "gcc.exe")
        self.sidecar("pack", status="io-error", saying="gcc: cannot run this C compiler")

    def test_mingw_compiles_the_registry(self):
        pins = (self.dir / "registry.pins").read_bytes()
        (self.dir / "registry.pins").unlink()
        compiler = windows_path(WINDOWS / f"tests/bridges/{WINDOWS_CC[-1]}.exe")
        self.sidecar("pin", env={"CC": compiler})
        self.assertEqual((self.dir / "registry.pins").read_bytes(), pins)

    def test_a_compiler_whose_path_has_a_space(self):
        compiler = self.stand_in("clang", SAYS="error: from clang", EXITS="1")
        self.sidecar("pack", "-DA=\"b c\\\"", env={"CC": windows_path(compiler)},
                     status="registry-invalid", saying=["error: from clang", 'A="b c\\"]'])

    def test_microsoft_s_compiler(self):
        self.stand_in("cl")
        self.sidecar("pack", env={"CC": "cl"}, status="usage", saying=["cl: ", "--registry"])

    def test_no_ssh_keygen(self):
        self.sign(status="io-error", saying=["need ssh-keygen", "install OpenSSH's client"])

    def test_the_ssh_keygen_of_early_windows_10(self):
        self.stand_in("ssh-keygen", EXITS="1",
                      SAYS="unknown option -- Y\nusage: ssh-keygen [-q] [-b bits]")
        self.sign(status="io-error", saying=["too old", "OpenSSH 8.2"])
