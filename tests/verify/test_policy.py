"""Receipts held to a policy, on a machine with no GPU."""

import shutil

from proof import POLICIES, SHARDS, TEST_ROWS, Checkout
from support import SIDECAR, flip


class Judging(Checkout):
    def setUp(self):
        super().setUp()
        self.qualify()
        self.commit()

    def verify(self, *arguments, policy=None, **options):
        return self.sidecar("verify", "--release", "--policy", policy or self.policy(), *arguments,
                            env={"DRIVER_INIT": "100"}, **options)

    def accept(self, name="release", **keys):
        self.sidecar("pack", "--release", "--policy", self.policy(name, **keys))
        answer = self.verify(policy=self.policy(name, **keys))
        self.assertEqual(answer["smoke"], "receipt")
        self.assertIn("gh release upload", answer["upload_command"])
        return answer

    def refuse(self, saying, status="unqualified", name="release", **keys):
        policy = self.policy(name, **keys)
        shutil.rmtree(self.dist, ignore_errors=True)
        self.sidecar("pack", "--release", "--policy", policy, status=status, saying=saying)
        self.assertFalse(self.part(".zip").exists())
        self.sidecar("pack", "--release")
        self.assertEqual(self.verify(policy=policy, status=status, saying=saying)["smoke"],
                         "skipped")


class Passing(Judging):
    def test_a_committed_receipt_stands_in_for_the_gpu(self):
        self.write("README", "not a listed source")
        self.commit()
        receipt, = self.accept()["receipts"]
        self.assertEqual([receipt[key] for key in ("architecture", "tests", "skipped", "carried")],
                         ["sm_90", 4, 0, 0])
        self.verify(saying="no receipt on these targets of the package: sm_80")
        self.sidecar("verify", "--release", env={"DRIVER_INIT": "100"}, status="no-device")
        self.assertNotIn("upload_command", self.verify("--no-smoke"))
        said = self.must(SIDECAR, "verify", "--release", "--policy", self.policy(),
                         env={"DRIVER_INIT": "100"})
        self.assertRegex(said, r"(?s)on the word of releases.*stand in for it\ngh release upload")

    def test_the_shipped_policies_as_they_are(self):
        self.sidecar("pack", "--release", "--sign", self.key)
        for name in "everyday", "release":
            self.verify("--signers", self.signers, policy=POLICIES / f"{name}.json")
            self.verify(policy=POLICIES / f"{name}.json", status="usage", saying="who may sign")

    def test_receipts_among_the_sources(self):
        self.write_suite(sources=["."])
        self.commit()
        self.qualify()
        self.commit()
        self.qualify()
        self.accept()

    def test_where_there_is_a_gpu_the_smoke_test_counts(self):
        self.accept()
        arguments = "verify", "--release", "--policy", self.policy()
        self.assertEqual(self.sidecar(*arguments)["smoke"], "passed")
        self.sidecar(*arguments, env={"FAULT": "just-outside"}, status="smoke-failed")

    def test_a_receipt_does_not_stand_in_for_the_bytes(self):
        self.accept()
        flip(self.part(".zip"))
        self.verify(status="integrity-failed")
        flip(self.stage / "libb.so")
        self.sidecar("pack", "--release", "--policy", self.policy(), status="integrity-failed")

    def test_a_policy_as_windows_saves_it(self):
        self.accept()
        policy = self.policy()
        policy.write_bytes(b"\xef\xbb\xbf" + policy.read_bytes().replace(b", ", b",\r\n"))
        self.verify(policy=policy)

    def test_qualified_in_a_copy_without_git(self):
        copy = shutil.copytree(self.dir, self.scratch / "copy",
                               ignore=shutil.ignore_patterns(".git"))
        self.qualify("--receipts", self.dir / "receipts", cwd=copy)
        self.assertEqual(self.predicate()["tree"], "unknown")
        self.accept()
        self.write(".gitignore", "changed")
        self.refuse("outside a git checkout")


class Refusing(Judging):
    def test_a_rebuilt_library(self):
        self.library("stage/libn.so", "named.c", "-O2")
        self.repin()
        self.refuse("libn.so was rebuilt or changed")

    def test_a_loosened_tolerance(self):
        self.repin([row.replace("1e-4", "1e-2") for row in TEST_ROWS])
        self.refuse("ran with the tolerance 0.0001, and the registry says 0.01")

    def test_other_changes_to_the_registry(self):
        self.repin([row.replace(" 3,", " 9,") for row in TEST_ROWS])
        self.refuse("ran 3 cases")
        self.repin([*TEST_ROWS, TEST_ROWS[1].replace('"steady"', '"new"')])
        self.refuse("the test new is missing")
        self.repin([*TEST_ROWS, 'SIDECAR_SYMBOL("n_steady")'])
        self.refuse("a row of the registry has changed")
        self.put("weights.bin", b"1")
        self.repin()
        self.refuse("ran on 2 files, and the registry pins 3")

    def test_an_edited_receipt(self):
        text = self.receipt_path().read_text()
        for edited, saying in [(text.replace("clean", "dirty"), "changed after it was signed"),
                               (text.replace("\n", "\r\n"), ".gitattributes")]:
            self.receipt_path().write_bytes(edited.encode())
            self.refuse(saying, "signature-invalid")

    def test_an_unknown_signer_or_none(self):
        self.stock_sign(self.receipt_path(), "sidecar-receipt", self.make_key("other"))
        self.refuse("not an allowed signer", "signature-invalid")
        self.sidecar("qualify")
        self.refuse("is not signed", "signature-invalid")

    def test_a_signature_from_the_other_namespace(self):
        self.stock_sign(self.receipt_path(), "sidecar")
        self.refuse("another namespace", "signature-invalid")

    def test_changed_sources(self):
        for change in (lambda: self.write("src/kernel.cu", "// another\n"),
                       lambda: self.write("src/new.cu", ""),
                       lambda: (self.dir / "src/link").symlink_to("kernel.cu"),
                       lambda: self.git("mv", "src/kernel.cu", "src/other.cu")):
            change()
            self.refuse("the sources in src have changed")
            self.git("reset", "-q", "--hard")
            self.git("clean", "-qf")
        self.write("src/ignored.o", "")
        self.accept()

    def test_a_changed_suite(self):
        for keys, saying in [({"sources": []}, "is bound to the sources in src"),
                             ({"sources": ["src", "registry.c"]}, "no fingerprint of registry.c"),
                             ({"script": {"run": ["true"]}}, "the command or the source paths"),
                             ({"script": {"name": "other"}}, "has the test script, which")]:
            self.write_suite(**keys)
            self.refuse(saying)

    def test_a_submodule_by_its_commit(self):
        upstream = self.scratch / "upstream"
        upstream.mkdir()
        (upstream / "a.h").write_text("1")
        self.git("init", "-q", cwd=upstream)
        self.commit(cwd=upstream)
        self.git("submodule", "-q", "add", upstream, "src/vendor")
        self.commit()
        self.qualify()
        self.write("src/vendor/a.h", "2")
        self.refuse("the sources in src have changed")
        self.commit(cwd=self.dir / "src/vendor")
        self.refuse("the sources in src have changed")
        self.git("submodule", "-q", "deinit", "-f", "src/vendor")
        self.accept()

    def test_a_missing_architecture(self):
        for architectures in ["sm_80", "sm_90"], "declared":
            self.refuse("no receipt for the architecture sm_80", architectures=architectures)
        for ending in "", ".sig":
            shutil.copy(f"{self.receipt_path()}{ending}", f"{self.receipt_path('sm_80')}{ending}")
        self.refuse("is really the receipt of", architectures="declared")
        self.qualify(env={"DRIVER_DEVICES": "80"})
        self.assertEqual(len(self.accept(architectures="declared")["receipts"]), 2)
        shutil.rmtree(self.dir / "receipts")
        self.refuse("on any architecture")

    def test_a_missing_test(self):
        self.accept(tests=SHARDS)
        self.refuse("the test gone is missing", tests=[*SHARDS, "gone"])
        self.refuse("has the test script, which", tests=SHARDS[:3])
        self.qualify("--only", "smoke")
        self.refuse([f"the test {name} is missing" for name in SHARDS[1:]])
        self.refuse("the test steady is missing", tests=SHARDS)

    def test_a_failed_test(self):
        self.qualify(env={"NAMED": "wrong"}, status="unqualified")
        self.refuse("the test shaky failed (smoke-failed")
        self.forge(lambda predicate: predicate["tests"][2].update(outcome="passed"))
        self.refuse("its worst error is 0.001")

    def test_an_unexpected_skip(self):
        part = "print('test_a[1]', file=open(os.environ['SIDECAR_SKIPS'], 'a'))"
        for env, name, pattern in [({"NAMED": "skips"}, "shaky", "shaky"),
                                   ({"NAMED": "skips-one"}, "shaky/1", "shaky/*"),
                                   ({"SCRIPT": "sys.exit(77)"}, "script", "script"),
                                   ({"SCRIPT": part}, "script/test_a[1]", "script/test_a[1]")]:
            self.qualify(env=env)
            self.refuse(f"{name} was skipped", expected_skips={"sm_80": [pattern]})
            self.accept(expected_skips={"*" if "/" in name else "sm_90": [pattern]})

    def test_an_expired_or_future_date(self):
        self.redate(29)
        self.accept()
        self.redate(31)
        self.refuse("has expired")
        self.redate(-1)
        self.refuse("in the future")

    def test_a_carried_shard(self):
        self.redate(20)
        self.qualify("--refresh", "--signers", self.signers)
        self.refuse("allows no carried test")
        self.assertEqual(self.accept("everyday")["receipts"][0]["carried"], 4)
        self.refuse("the carried test smoke has expired", name="everyday", max_carried_days=10)

    def test_a_dirty_tree(self):
        self.write("src/new.cu", "")
        self.qualify(saying="will say it was dirty")
        self.refuse("from a dirty tree")
        self.accept("everyday")

    def test_bad_policies(self):
        self.sidecar("pack", "--release")
        for keys, saying in [({"max_age": 3}, 'unknown key "max_age"'),
                             ({"format": "other"}, "sidecar-policy"),
                             ({"max_age_days": None}, '"max_age_days" is missing'),
                             ({"allow_dirty": "no"}, "true or false"),
                             ({"architectures": []}, "asks for nothing"),
                             ({"architectures": ["sm_90a"]}, "is no architecture"),
                             ({"tests": "some"}, 'make it "all"'),
                             ({"expected_skips": ["shaky"]}, "is no object")]:
            self.verify(policy=self.policy(**keys), status="unreadable-input", saying=saying)
        self.sidecar("pack", "--policy", self.policy(), status="usage", saying="--release")

    def test_signed_receipts_that_cannot_be_read(self):
        self.sidecar("pack", "--release")
        for change, saying in [(lambda p: p.update(extra=1), 'unknown key "extra"'),
                               (lambda p: p.update(time="2026-04-31T00:00:00Z"), "is no time"),
                               (lambda p: p.update(tests=[]), "has no tests"),
                               (lambda p: p.update(tests=p["tests"] * 2), "two results"),
                               (lambda p: p["tests"][0].update(seed="x"), "a seed")]:
            self.git("checkout", "-q", "receipts")
            self.forge(change)
            self.verify(status="unreadable-input", saying=saying)
        for text, saying in [("{}", "not an in-toto Statement"),
                             (self.receipt_path().read_text().replace("receipt:v1", "receipt:v2"),
                              "use the sidecar that wrote it")]:
            self.receipt_path().write_text(text)
            self.sidecar("sign", "--key", self.key, self.receipt_path(), status="unreadable-input",
                         saying=saying)
