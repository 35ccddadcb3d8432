"""What a receipt says of the source tree: links, git's hooks, and changes that git hides."""

import json
import shlex

from proof import Checkout
from support import SIDECAR


class Sources(Checkout):
    def tree(self, *arguments, **options):
        self.qualify("--only", "smoke", *arguments, **options)
        return self.predicate()["tree"]

    def gate(self, **options):
        self.sidecar("pack", "--release", "--policy", self.policy("everyday"), **options)

    def add_submodule(self):
        upstream = self.scratch / "upstream"
        upstream.mkdir()
        (upstream / "a.h").write_text("1")
        (upstream / "config.h").symlink_to("../../config.h")
        self.git("init", "-q", cwd=upstream)
        self.commit(cwd=upstream)
        self.git("submodule", "-q", "add", upstream, "src/vendor")
        self.commit()

    def test_a_link_out_of_the_sources(self):
        self.write("common/a.h", "1")
        link = self.dir / "src/a.h"
        for target in "../common", "../checks/script.py", "../common/a.h":
            link.unlink(missing_ok=True)
            link.symlink_to(target)
            self.qualify(status="unreadable-input", saying="outside the listed sources")
        self.write_suite(ignore=["a.h"])
        self.qualify("--plan")
        for listed in "common", "src/a.h":
            self.write_suite(sources=["src", listed])
            self.qualify()
            self.gate()
            self.write("common/a.h", listed)
            self.gate(status="unqualified", saying=f"the sources in {listed} have changed")

    def test_a_link_that_leads_out_only_later(self):
        (self.dir / "src/a.h").symlink_to("../a.h")
        self.qualify()
        self.write("a.h", "1")
        self.gate(status="unreadable-input", saying="outside the listed sources")

    def test_a_link_is_checked_for_each_test_and_without_git(self):
        self.write("data/a.txt", "1")
        (self.dir / "checks/a.txt").symlink_to("../data/a.txt")
        (self.dir / ".git").rename(self.scratch / "git")
        tests = [{"name": "steady", "sources": ["checks", "data"]},
                 {"name": "shaky", "sources": ["checks"]}]
        self.write_suite(tests=tests[:1])
        self.qualify("--plan")
        self.write_suite(tests=tests)
        self.qualify("--plan", status="unreadable-input", saying="outside the listed sources")

    def test_from_a_hook(self):
        """In a linked work tree git sets GIT_DIR, which makes any folder the top of the tree."""
        self.write("src/suite.json", json.dumps(
            {"format": "sidecar-suite", "format_version": 1, "sources": ["kernel.cu"]}))
        self.commit()
        self.git("worktree", "add", "-q", self.scratch / "linked")
        hook = self.dir / ".git/hooks/post-commit"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text("#!/bin/sh\n" + shlex.join(map(str, [
            SIDECAR, "qualify", "--only", "smoke", "--suite", "src/suite.json", "--stage",
            self.stage, "--receipts", self.dir / "receipts"])))
        hook.chmod(0o755)
        self.git("commit", "--allow-empty", "-m", "nothing", cwd=self.scratch / "linked")
        self.assertEqual((self.predicate()["tree"], self.predicate()["commit"]),
                         ("clean", self.git("rev-parse", "linked")))

    def test_the_environment_names_another_checkout(self):
        other = self.scratch / "other"
        self.git("clone", "-q", self.dir, other)
        self.write("registry.c", (self.dir / "registry.c").read_text() + "\n")
        self.assertEqual(self.tree(env={"GIT_DIR": f"{other}/.git", "GIT_WORK_TREE": str(other)}),
                         "dirty")
        self.commit()
        self.assertEqual(self.tree(env={"GIT_INDEX_FILE": f"{other}/.git/index"}), "clean")

    def test_changes_that_git_is_told_to_overlook(self):
        self.write("notes.txt", "1")
        self.commit()
        self.git("config", "core.ignoreStat", "true")
        for mark, if_deleted in ("assume-unchanged", "dirty"), ("skip-worktree", "clean"):
            with self.subTest(mark):
                self.write("notes.txt", "1")
                self.git("update-index", f"--{mark}", "notes.txt")
                index = (self.dir / ".git/index").read_bytes()
                self.assertEqual(self.tree(), "clean")
                self.write("notes.txt", "2")
                self.assertEqual(self.tree(), "dirty")
                (self.dir / "notes.txt").unlink()
                self.assertEqual(self.tree(), if_deleted)
                self.assertEqual((self.dir / ".git/index").read_bytes(), index)
                self.git("update-index", f"--no-{mark}", "notes.txt")

    def test_the_same_inside_a_submodule(self):
        self.add_submodule()
        self.git("update-index", "--assume-unchanged", "a.h", cwd=self.dir / "src/vendor")
        self.qualify()
        self.assertEqual(self.predicate()["tree"], "clean")
        self.write("src/vendor/a.h", "2")
        self.gate(status="unqualified", saying="the sources in src have changed")
        self.assertEqual(self.tree(), "dirty")
        self.write("config.h", "")
        self.qualify(status="unreadable-input", saying="outside the listed sources")
