"""Signed releases: pack --sign, sidecar sign, --signers and --no-registry."""

import shutil
import subprocess
import time

from proof import Keys
from support import SIDECAR, flip


class Signing(Keys):
    def setUp(self):
        super().setUp()
        self.pin_backend()
        self.list, self.sig = self.part(".sha256"), self.part(".sha256.sig")
        self.sidecar("pack", "--release", "--sign", self.key)

    def verify(self, *arguments, **options):
        return self.sidecar("verify", "--release", "--signers", self.signers, *arguments, **options)

    def refuse(self, saying, status="signature-invalid"):
        self.take_marks()
        self.verify(status=status, saying=saying)
        self.verify("--no-registry", status=status, saying=saying)
        self.assertEqual(self.take_marks(), [])

    def test_stock_ssh_keygen_agrees_both_ways(self):
        self.stock_verify(self.list, "sidecar")
        self.stock_sign(self.list, "sidecar")
        answer = self.verify()
        self.assertEqual((answer["trusted"], answer["smoke"]), ("registry", "passed"))
        self.assertRegex(answer["signer"], r"^releases \(ED25519 key SHA256:")
        self.assertTrue(answer["upload_command"].endswith(".sha256.sig"))

    def test_signers_as_people_save_them(self):
        key, other = self.public(self.key), self.public(self.make_key("other", "ecdsa"))
        for text in [f"{other}\n{key}\n", key, f"\ufeff# ours\r\n\r\n{key} a comment\r\n",
                     f"{other}\na,b {key}\n", f'releases namespaces="git,sidecar" {key}\n',
                     f'a namespaces="git" {key}\nb namespaces="sidecar" {key}\n']:
            with self.subTest(text):
                self.signers.write_bytes(text.encode())
                self.verify("--no-smoke")

    def test_signers_that_do_not_allow_it(self):
        key = self.public(self.key)
        for text, saying in [(self.public(self.make_key("other")), "not an allowed signer"),
                             (f'releases namespaces="git" {key}', "for this namespace"),
                             (f'releases valid-before="20200101" {key}', "at this date")]:
            self.signers.write_text(text)
            self.refuse(saying)

    def test_signers_that_cannot_be_read(self):
        for data, saying in [(b"", "holds no key"), (b"# ours\nNot Found", "line 2"),
                             (self.key.read_bytes(), "is a private key"),
                             (self.public(self.key).encode("utf-16"), "UTF-16")]:
            self.signers.write_bytes(data)
            self.refuse(saying, "unreadable-input")

    def test_a_missing_signature(self):
        self.sig.unlink()
        self.refuse("is not signed")
        self.assertNotIn(".sig", self.sidecar("verify", "--release")["upload_command"])

    def test_a_signature_for_another_purpose(self):
        for namespace in "sidecar-receipt", "git":
            self.stock_sign(self.list, namespace)
            self.refuse("another namespace")

    def test_a_damaged_signature(self):
        text = self.sig.read_text()
        self.sig.write_text(text[:100])
        self.refuse("signature is damaged")
        self.sig.write_text("<html>Not Found</html>")
        self.refuse("not an SSH signature")
        self.sig.write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
        self.verify()

    def test_a_list_changed_after_signing(self):
        self.list.write_text(self.list.read_text() + "# a remark\n")
        self.refuse("changed after it was signed")
        self.sidecar("verify", "--release", status="signature-invalid")

    def test_an_old_signature_is_never_kept(self):
        self.put("notes.txt", b"new")
        self.sidecar("pin")
        self.sidecar("pack", "--release", "--sign", self.key)
        self.stock_verify(self.list, "sidecar")
        self.sidecar("pack", "--release")
        self.stock_verify(self.list, "sidecar")
        self.put("notes.txt", b"newer")
        self.sidecar("pin")
        self.sidecar("pack", "--release")
        self.assertFalse(self.sig.exists())

    def test_a_key_that_cannot_sign_leaves_the_release(self):
        before = {path: path.read_bytes() for path in self.dist.iterdir()}
        self.put("notes.txt", b"new")
        self.sidecar("pin")
        for key in self.scratch / "absent", self.signers:
            self.sidecar("pack", "--release", "--sign", key, status="unreadable-input",
                         saying="cannot sign with it")
        self.assertEqual({path: path.read_bytes() for path in self.dist.iterdir()}, before)

    def test_an_ssh_keygen_that_succeeds_with_a_stale_signature(self):
        stale, fake = self.scratch / "stale", self.scratch / "bin/ssh-keygen"
        stale.write_text("other bytes")
        self.stock_sign(stale, "sidecar")
        fake.parent.mkdir()
        fake.write_text(f'#!/bin/sh\n[ "$2" = sign ] && exec cat {stale}.sig\n'
                        f'exec {shutil.which("ssh-keygen")} "$@"\n')
        fake.chmod(0o755)
        self.sidecar("sign", "--key", self.key, self.list, status="signature-invalid",
                     env={"PATH": f"{fake.parent}:{self.env['PATH']}"})
        self.stock_verify(self.list, "sidecar")

    def test_without_ssh_keygen_nothing_counts_as_checked(self):
        self.verify("--no-registry", env={"PATH": str(self.dir)}, status="io-error",
                    saying="need ssh-keygen")

    def test_sign_replaces_a_signature_and_checks_the_files_first(self):
        self.stock_sign(self.list, "sidecar", self.make_key("other"))
        self.assertEqual(self.sidecar("sign", "--key", self.key, self.list)["outputs"],
                         [str(self.sig)])
        self.stock_verify(self.list, "sidecar")
        self.sidecar("sign", "--key", self.key, self.part(".zip"), status="usage",
                     saying="through its checksum list")
        self.sidecar("sign", self.list, status="usage", saying="--key")
        self.sig.unlink()
        flip(self.part(".zip"))
        self.sidecar("sign", "--key", self.key, self.list, status="integrity-failed")
        self.assertFalse(self.sig.exists())

    def test_a_key_in_an_agent(self):
        socket = self.scratch / "agent"
        agent = subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL)
        self.addCleanup(agent.wait)
        self.addCleanup(agent.kill)
        self.env["SSH_AUTH_SOCK"] = str(socket)
        while agent.poll() is None and self.execute("ssh-add", self.key).returncode:
            time.sleep(0.02)
        self.key.unlink()
        self.sig.unlink()
        self.sidecar("sign", "--key", self.key.with_suffix(".pub"), self.list)
        self.stock_verify(self.list, "sidecar")

    def test_by_signature_alone(self):
        (self.dir / "registry.c").unlink()
        self.verify(status="io-error", saying="registry.c")
        answer = self.verify("--no-registry", saying=["only that signature was trusted",
                                                      "no package code ran"])
        self.assertEqual((answer["trusted"], answer["smoke"]), ("signature", "skipped"))
        self.assertNotIn("upload_command", answer)
        self.assertIn("releases", self.must(SIDECAR, "verify", "--release", "--no-registry",
                                            "--signers", self.signers, self.list))
        self.assertEqual(self.take_marks(), [])
        self.sidecar("verify", "--release", "--no-registry", status="usage", saying="--signers")
        self.verify("--no-registry", "--policy", "p.json", status="usage")

    def test_by_signature_alone_every_file_counts(self):
        flip(self.part(".zip"))
        self.verify("--no-registry", status="integrity-failed", saying=".zip")
        self.part(".zip").unlink()
        self.verify("--no-registry", status="package-incomplete", saying=".zip")
        self.verify("--no-registry", "--dist", "stage", status="package-missing")

    def test_an_older_release_under_this_ones_name(self):
        newer = self.dist / self.list.name.replace("1.0", "2.0")
        shutil.copy(self.list, newer)
        shutil.copy(self.sig, f"{newer}.sig")
        self.verify("--no-registry", status="usage", saying="several releases")
        self.verify("--no-registry", newer, status="release-mismatch", saying="another release's")
