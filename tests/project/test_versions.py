"""Building against libraries that are too old."""

from support import ROOT, Project


class Versions(Project):
    def test_the_build_names_the_least_version(self):
        (self.scratch / "libcjson.pc").write_text(
            "Name: cJSON\nDescription: old\nVersion: 1.7.10\nLibs: -lcjson\n")
        env = {"PKG_CONFIG_PATH": str(self.scratch), "SIDECAR_NO_INSTALL": "1", "MAKEFLAGS": ""}
        for command, code in [(["make", "-C", ROOT, f"BUILD={self.scratch}/build"], 2),
                              ([ROOT / "scripts/packages.sh", "build"], 1)]:
            done = self.execute(*command, env=env)
            self.assertEqual(done.returncode, code, done.stderr)
            self.assertIn("needs libcjson 1.7.13 or later, and this system has 1.7.10", done.stderr)
        self.assertFalse((self.scratch / "build/objects").exists())
