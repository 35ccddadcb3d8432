"""What `make deb` and `make portable` give."""

import re
import shutil

from installed import Installed
from serving import Server, without_network_settings
from support import BUILD, CC, ROOT, needs, plain_build_only

GLIBC = {"libc", "libm", "libdl", "libpthread", "libresolv", "librt"}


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
