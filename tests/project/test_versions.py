"""Building against libraries that are too old or missing."""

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

    def test_the_build_names_libcurl_s_package(self):
        (self.scratch / "curl").mkdir()
        (self.scratch / "curl/curl.h").write_text("#error as if it were missing\n")
        (self.scratch / "libcurl.pc").write_text(
            "Name: libcurl\nDescription: unusable\nVersion: 8\nRequires: absent\n")
        done = self.execute("make", "-C", ROOT, f"BUILD={self.scratch}/build",
                            f"CPPFLAGS=-I{self.scratch}",
                            env={"PKG_CONFIG_PATH": str(self.scratch), "MAKEFLAGS": ""})
        self.assertEqual(done.returncode, 2, done.stderr)
        self.assertIn("names: libcurl4-openssl-dev\n", done.stderr)
