"""On Windows, the store holds the packages that are fetched and opened with a NULL directory."""

import json
import re

from hosting import OnWindows
from support import flip
from wine import SIDECAR_EXE


class Store(OnWindows):
    def there(self, *arguments):
        return json.loads(self.must(SIDECAR_EXE, *arguments, "--json"))

    def fetch(self, version, *flags):
        self.put("notes", version.encode())
        self.prepare(*flags, version=version)
        self.sidecar("pack")
        return self.there("fetch", "--from", "dist", "--store", "store", "--registry",
                          "host.exe")["path"]

    def states(self, *options):
        return [(package["version"], package["state"])
                for package in self.there("store", "--store", "store", *options)["packages"]]

    def test_a_fetched_package_is_opened_and_hashed(self):
        self.prepare()
        self.host("store=store", "open", status="package-missing", saying="is not in the store")
        folder = self.fetch("1")
        self.host("store=store", "open", "where=notes", "file=notes", status="ok ok",
                  saying=["answer 42", f"at {folder}/notes", "file 1 1"])
        self.take_marks()
        [notes] = (self.dir / "store").rglob("notes")
        notes.chmod(0o644)
        flip(notes)
        self.host("store=store", "open", status="integrity-failed", saying="notes")
        self.assertEqual(self.take_marks(), [])
        self.fetch("1")
        self.host("store=store", "open")

    def test_an_update_does_not_wait_for_a_running_host(self):
        self.fetch("1")
        host = self.start_host("store=store", "open", "pause", "call", "file=notes")
        self.assertEqual([host.stdout.readline().strip() for _ in range(3)],
                         ["status ok", "answer 42", "paused"])
        (self.dir / "host.exe").rename(self.dir / "running.exe")
        self.fetch("2", "-DANSWER=43")
        self.host("store=store", "open", saying="answer 43")
        self.assertEqual(self.states("--prune"), [("2", "removed"), ("1", "in-use")])
        self.assert_says(host.communicate("\n")[0], ["answer 42", "file 1 1"])
        self.assertEqual(self.states("--prune"), [("1", "removed")])
        self.assertEqual([path for path in (self.dir / "store").rglob("*") if path.is_file()], [])

    def test_an_installed_package_is_locked_and_not_copied(self):
        self.prepare()
        said = self.host("store=store", "open=stage", "where=libb.so")
        self.assertTrue(re.search(r"^at .*stage/libb.so", said, re.M), said)
        self.assertFalse((self.dir / "store").exists())

    def test_the_usual_place(self):
        self.assertRegex(self.there("store")["path"], r"AppData.Local.sidecar$")
