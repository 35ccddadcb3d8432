"""`make install`, `deb` and `portable`, and building against what they give."""

import re
import shutil

from installed import Installed
from project.test_manual import broken_links
from serving import Server, without_network_settings
from support import BUILD, CC, FIXTURES, HOST_FLAGS, ROOT, needs, plain_build_only

GLIBC = {"libc", "libm", "libdl", "libpthread", "libresolv", "librt"}


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


class Installing(Installed):
    def test_common_names_stay_out_of_bin(self):
        self.assertEqual(files_in(self.prefix / "bin"), {"sidecar"})
        self.put("a", b"a")
        self.pin()
        for verb in "pack", "verify":
            self.must(self.prefix / "libexec/sidecar" / verb, "--release")

    def test_a_host_builds_with_pkg_config_alone(self):
        self.pin_backend()
        shared, static = self.flags(), self.flags("--static")
        static[static.index("-lsidecar")] = "-l:libsidecar.a"
        for flags in shared, static, self.must(
                "pkg-config", "--cflags", "--libs", "sidecar-static").split():
            self.must(*CC, "-D_GNU_SOURCE", *HOST_FLAGS, FIXTURES / "host.c", "registry.c", *flags,
                      "-o", "host")
            self.host(saying="answer 42")
            self.assertEqual("[libsidecar.so.0]" in self.must("readelf", "-d", "host"),
                             flags is shared)

    def test_a_host_that_fetches_builds_with_pkg_config_alone(self):
        self.put("a", b"a")
        self.pin()
        self.sidecar("pack")
        shared = self.flags(package="sidecar-fetch")
        static = [re.sub("^-l(sidecar.*)", r"-l:lib\1.a", flag)
                  for flag in self.flags("--static", package="sidecar-fetch")]
        for name, flags in ("shared", shared), ("static", static):
            self.must(*CC, "-D_GNU_SOURCE", *HOST_FLAGS, FIXTURES / "fetching_host.c", "registry.c",
                      *flags, "-pthread", "-o", "host")
            self.host(name, "from=dist")
            self.assertEqual((self.dir / name / "a").read_bytes(), b"a")
            self.assertEqual("[libsidecar-fetch.so.0]" in self.must("readelf", "-d", "host"),
                             flags is shared)

    def test_uninstall_takes_all_of_ours_and_nothing_else(self):
        place = [f"DESTDIR={self.dir}/root", "PREFIX=/opt/x y"]
        self.make("install", *place)
        tree = self.dir / "root/opt/x y"
        self.assertEqual(files_in(tree), files_in(self.prefix))
        self.assertLessEqual({"share/man/man1/sidecar.1", "share/man/man3/sidecar_open.3",
                              "share/zsh/site-functions/_sidecar",
                              "share/sidecar/policies/release.json"}, files_in(tree))
        (tree / "share/sidecar/mine").touch()
        self.make("uninstall", *place)
        self.assertEqual(files_in(tree), {"share/sidecar/mine"})

    def test_every_link_in_the_installed_manual_leads_somewhere(self):
        manual = self.prefix / "share/doc/sidecar"
        self.assertEqual(broken_links(manual), [])
        self.assertEqual(files_in(manual / "docs"), {
            path.name for path in (ROOT / "docs").iterdir() if path.is_file()})
        readme = (manual / "README.md").read_text()
        for kept in "](docs/concepts.md)", "](kernels)", "`runtime/open.c`":
            self.assertIn(kept, readme)

    def test_a_relative_prefix_is_refused(self):
        done = self.execute("make", "-C", ROOT, "uninstall", "PREFIX=here")
        self.assertIn("here/bin is not absolute", done.stderr)


@plain_build_only
class Archives(Installed):
    def script(self, name):
        """Runs a packaging script on a copy of the build, and gives the files that it names."""
        build = self.scratch / "build"
        for folder in "bin", "lib", "libexec", "portable":
            if (BUILD / folder).exists():
                shutil.copytree(BUILD / folder, build / folder, symlinks=True)
        version = self.must("sidecar", "--version").split()[1]
        return self.must(f"packaging/{name}.sh", cwd=ROOT, env={
            "BUILD": str(build), "VERSION": version, "SONAME": "libsidecar.so.0",
            "CC": " ".join(CC)}).split()

    @needs("dpkg-shlibdeps")
    def test_debian_packages(self):
        packages = self.script("deb")
        self.assertEqual([self.must("dpkg-deb", "-f", path, "Package") for path in packages],
                         ["libsidecar0\n", "libsidecar-fetch0\n", "sidecar\n", "libsidecar-dev\n"])
        needs = [self.must("dpkg-deb", "-f", path, "Depends") for path in packages]
        self.assertEqual(["libcurl" in each for each in needs], [False, True, False, False])
        self.assertIn("libarchive", needs[2])
        for path in packages:
            self.must("dpkg-deb", "-x", path, "root")
        self.assertIn("sidecar ", self.must("root/usr/bin/sidecar", "--version"))
        self.assertEqual([path for path in (self.dir / "root").rglob("*") if not path.exists()], [])

    def test_the_portable_program_needs_only_glibc_from_the_system(self):
        self.must("tar", "-xzf", *self.script("portable"), "--strip-components=1")
        outside = [line.split()[0] for line in self.must("ldd", "bin/sidecar").splitlines()
                   if "=>" in line and "lib/sidecar/" not in line]
        self.assertLessEqual({name.split(".")[0] for name in outside}, GLIBC)
        self.pin_backend()
        self.must("bin/sidecar", "pack", "--release")
        self.assertIn("gh release upload", self.must("bin/sidecar", "verify", "--release"))

        server = Server(self.dist)
        self.addCleanup(server.close)
        self.env = without_network_settings(self.env)
        done = self.execute("bin/sidecar", "fetch", "--to", "to", "--from", server.url,
                            env={"LD_DEBUG": "libs"})
        self.assertEqual(done.returncode, 0, done.stdout)
        loaded = re.findall(r"calling init: .*?(lib/sidecar/)?(lib\w+)[^/]*$", done.stderr, re.M)
        self.assertIn(("lib/sidecar/", "libcurl"), loaded)
        self.assertLessEqual({name for bundled, name in loaded if not bundled}, GLIBC)
