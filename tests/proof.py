"""Keys, a git checkout and receipts, for the tests of signing and qualifying."""

import json
import os
import shutil
import sys
import time

from fixtures.device_code import linkable, module
from support import BACKEND_ROWS, ROOT, Project

POLICIES = ROOT / "verify/qualify/policies"
TEST_ROWS = ['SIDECAR_LIBRARY("libn.so")',
             'SIDECAR_TEST("steady", "n_steady", "n_reference", 3, 1e-4)',
             'SIDECAR_TEST("shaky", "n_shaky", "n_reference", 3, 1e-4)']
SHARDS = ["smoke", "steady", "shaky", "script"]

# Notes its call as fixtures/named.c does, and then runs $SCRIPT.
SCRIPT = """import os, signal, sys, time
print("script", os.getpid(), 0, os.environ["SIDECAR_SEED"], file=open(os.environ["CALLS"], "a"))
exec(os.environ.get("SCRIPT", ""))
"""


def days_ago(days):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - days * 86400))


class Repository(Project):
    def start_git(self):
        if not shutil.which("git"):
            self.skipTest("git is not installed")
        self.env = {name: value for name, value in self.env.items() if not name.startswith("GIT_")}
        self.env.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CEILING_DIRECTORIES=str(self.scratch))
        self.git("init", "-q")
        self.commit()

    def git(self, *arguments, **options):
        return self.must("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid",
                         "-c", "protocol.file.allow=always", *arguments, **options).strip()

    def commit(self, **options):
        self.git("add", "-A", **options)
        self.git("commit", "-q", "-m", "a change", **options)


class Keys(Repository):
    def setUp(self):
        super().setUp()
        if not shutil.which("ssh-keygen"):
            self.skipTest("ssh-keygen is not installed")
        self.env.pop("SSH_AUTH_SOCK", None)
        self.key = self.make_key("key")
        self.signers = self.scratch / "signers"
        self.signers.write_text(f"releases {self.public(self.key)}\n")

    def make_key(self, name, kind="ed25519"):
        self.must("ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "", "-f", self.scratch / name)
        return self.scratch / name

    def public(self, key):
        return key.with_suffix(".pub").read_text().strip()

    def stock_sign(self, path, namespace, key=None):
        with path.open("rb") as file:
            signature = self.must("ssh-keygen", "-Y", "sign", "-n", namespace, "-f",
                                  key or self.key, stdin=file)
        path.with_name(path.name + ".sig").write_text(signature)

    def stock_verify(self, path, namespace):
        with path.open("rb") as file:
            self.must("ssh-keygen", "-Y", "verify", "-n", namespace, "-f", self.signers, "-I",
                      "releases", "-s", f"{path}.sig", stdin=file)


class Checkout(Keys):
    """A committed project with two named tests and a command, and a stand-in sm_90 driver."""

    def setUp(self):
        super().setUp()
        self.env["CALLS"] = str(self.scratch / "calls")
        self.write(".gitignore", "/stage\n/dist\n/marks\n*.o\n")
        self.write("src/kernel.cu", "// a kernel\n")
        self.write("checks/script.py", SCRIPT)
        self.write_suite()
        self.library("stage/libb.so", "backend.c", self.device_code(module("sm_80 sm_90")))
        self.library("stage/libn.so", "named.c")
        self.repin()
        self.start_git()
        self.use_driver()

    def device_code(self, code):
        return linkable(self.scratch, code)

    def write(self, name, text):
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / name).write_text(text)

    def write_suite(self, script=(), **keys):
        self.write("qualify.json", json.dumps({
            "format": "sidecar-suite", "format_version": 1, "sources": ["src"],
            "tests": [{"name": "script", "run": [sys.executable, "-B", "checks/script.py"],
                       "sources": ["checks"], **dict(script)}], **keys}))

    def repin(self, rows=TEST_ROWS, **package):
        self.pin('SIDECAR_CUDA("sm_80 sm_90")', *BACKEND_ROWS, *rows, **package)

    def qualify(self, *arguments, **options):
        return self.sidecar("qualify", "--sign", self.key, *arguments, **options)

    def take_calls(self):
        """Each call since the last, as its test's name, process, index and seed."""
        calls = self.scratch / "calls"
        lines = calls.read_text().splitlines() if calls.exists() else []
        calls.unlink(missing_ok=True)
        return [tuple(line.split()) for line in lines]

    def take_names(self):
        """The shards but the smoke test that have run, once for each time."""
        return [name for name, _, index, _ in self.take_calls() if index == "0"]

    def receipt_path(self, architecture="sm_90"):
        return self.dir / f"receipts/{self.release}.{architecture}.receipt.json"

    def predicate(self, architecture="sm_90"):
        return json.loads(self.receipt_path(architecture).read_text())["predicate"]

    def results(self, key, architecture="sm_90"):
        return {test["name"]: test.get(key) for test in self.predicate(architecture)["tests"]}

    def forge(self, change):
        """Has the allowed signer sign a receipt that qualify would not have written now."""
        statement = json.loads(self.receipt_path().read_text())
        change(statement["predicate"])
        self.receipt_path().write_text(json.dumps(statement))
        self.stock_sign(self.receipt_path(), "sidecar-receipt")

    def redate(self, days):
        def change(predicate):
            for item in predicate, *predicate["tests"]:
                item["time"] = days_ago(days)
        self.forge(change)

    def policy(self, name="release", **keys):
        """One of the shipped policies, with its signers and these keys changed."""
        path = self.scratch / "policy.json"
        path.write_text(json.dumps({**json.loads((POLICIES / f"{name}.json").read_text()),
                                    "signers": "signers", **keys}))
        return path
