"""Each way to install the package gives a working module and program."""

import shutil

from bindings.python_project import Installing
from support import ROOT

# These builds start from nothing, and their speed does not matter.
UNOPTIMISED = {"CFLAGS": "-O0", "MAKEFLAGS": ""}


class From(Installing):
    def build(self, kind):
        self.must(self.tools / "python", "-m", "build", "--no-isolation", kind, "--outdir",
                  self.scratch / "built", ROOT)
        built, = (self.scratch / "built").iterdir()
        return built

    def test_a_git_url(self):
        clone = shutil.copytree(ROOT, self.scratch / "repository",
                                ignore=shutil.ignore_patterns(".git", "build", "target"))
        self.must("bash", "-ec", "git init -q; git add -A; "
                  "git -c user.name=test -c user.email=test@example.org commit -qm all", cwd=clone)
        self.install(f"git+{clone.as_uri()}", env=UNOPTIMISED)
        self.check_installed()

    def test_an_sdist(self):
        self.install(self.build("--sdist"), env=UNOPTIMISED)
        self.check_installed()

    def test_a_wheel(self):
        self.install(self.build("--wheel"))
        self.check_installed()

    def test_the_checkout(self):
        self.install(ROOT)
        self.check_installed()
        self.assertEqual(self.execute("sidecar", "verify", "stage").returncode, 1)
