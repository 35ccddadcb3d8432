"""The example is qualified on a real GPU, and its release is then checked without one."""

import shutil

from example import FAMILIES, Example, show
from proof import POLICIES, Keys
from support import ROOT, SIDECAR


class Qualifying(Example, Keys):
    def test_the_release_policy_is_met_with_the_gpu_hidden(self):
        self.take("cuda")
        shutil.copytree(ROOT / "kernels", self.dir, dirs_exist_ok=True)
        (self.dir / ".gitignore").write_text("/host\n/stage\n/dist\n")
        self.start_git()
        done = self.execute(SIDECAR, "qualify", "--registry", "host", "--sign", self.key)
        self.assertEqual(done.returncode, 0, done.stderr)
        show("\n".join(line for line in done.stderr.splitlines() if "running" not in line))
        self.commit()

        self.env["CUDA_VISIBLE_DEVICES"] = ""
        policy = ["--release", "--registry", "host", "--policy", POLICIES / "release.json",
                  "--signers", self.signers]
        self.sidecar("pack", *policy, "--sign", self.key, "--sbom")
        answer = self.sidecar("verify", *policy)
        self.assertEqual((answer["smoke"], answer["receipts"][0]["tests"]),
                         ("receipt", len(["smoke", *FAMILIES, "huge"])))
        show(self.must(SIDECAR, "verify", *policy))
