"""sidecar as `make install` leaves it, in a tree that has since been moved."""

import os

from support import BUILD, ROOT, Project

EXAMPLES = ROOT / "examples"


class Installed(Project):
    def make(self, *arguments):
        """The build is taken as it is, since other tests are using it."""
        return self.must("make", "-s", "-C", ROOT, f"BUILD={BUILD}", "-o", "all", *arguments)

    def setUp(self):
        super().setUp()
        self.make("install", f"PREFIX={self.scratch}/first")
        self.prefix = (self.scratch / "first").rename(self.scratch / "moved")
        self.env.update(PATH=f"{self.prefix}/bin:{os.environ['PATH']}",
                        PKG_CONFIG_PATH=f"{self.prefix}/lib/pkgconfig",
                        CMAKE_PREFIX_PATH=str(self.prefix),
                        LD_LIBRARY_PATH=f"{self.prefix}/lib:" + os.getenv("LD_LIBRARY_PATH", "/"))

    def flags(self, *options, package="sidecar"):
        return self.must("pkg-config", "--cflags", "--libs", *options, package).split()

    def shell(self, script, **options):
        return self.must("bash", "-euo", "pipefail", "-c", script, **options)
