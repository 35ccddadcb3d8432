"""pack --release --sbom."""

import json
import sys

from support import ROOT, Project, sha256


class Sbom(Project):
    def setUp(self):
        super().setUp()
        bundled = self.library("stage/libd.so.1", "dependency.c")
        outside = self.library("outside/libhost.so.1", "dependency.c")
        self.put("données/w \"1\".bin", b"weights")
        self.pin_backend(bundled, outside, rows=['SIDECAR_NEEDS("libhost.so.1")'])
        self.sidecar("pack", "--release", "--sbom")
        self.path = self.part(".cdx.json")

    def test_it_lists_files_hashes_and_outside_dependencies(self):
        bill = json.loads(self.path.read_text(encoding="utf-8"))
        self.assertEqual({item["name"]: item["hashes"][0]["content"]
                          for item in bill["components"] if "hashes" in item},
                         {str(path.relative_to(self.stage)): sha256(path.read_bytes())
                          for path in self.stage.rglob("*") if path.is_file()})
        outside = {item["name"]: item["properties"][0]["value"]
                   for item in bill["components"] if "hashes" not in item}
        self.assertEqual((outside["libhost.so.1"], outside["libc.so.6"]), ("host", "system"))
        needs = {item["ref"]: set(item["dependsOn"]) for item in bill["dependencies"]}
        self.assertLess({"file:libd.so.1", "outside:libhost.so.1"}, needs["file:libb.so"])
        self.assertLessEqual(set().union(*needs.values()),
                             {item["bom-ref"] for item in bill["components"]})

    def test_it_is_valid_against_the_published_schema(self):
        folder = ROOT / "build/validators"
        schema = next(folder.glob("cyclonedx/schema/_res/bom-1.6.*schema.json"), None)
        if not schema:
            self.skipTest("CycloneDX's schema is not installed; scripts/validators.sh does that")
        sys.path.append(str(folder))
        from jsonschema import Draft7Validator
        validator = Draft7Validator(json.loads(schema.read_bytes()))
        text = self.path.read_bytes()
        validator.validate(json.loads(text))
        self.assertFalse(validator.is_valid(json.loads(text.replace(b"SHA-256", b"SHA256"))))

    def test_it_is_reproducible(self):
        self.sidecar("pack", "--release", "--sbom", "--dist", "again", "--threads", 1,
                     env={"TZ": "Asia/Tokyo", "SOURCE_DATE_EPOCH": "5"})
        self.assertEqual((self.dir / "again" / self.path.name).read_bytes(), self.path.read_bytes())

    def test_it_is_verified_and_uploaded_with_the_release(self):
        verify = "verify", "--release", "--provide", "outside/libhost.so.1"
        self.assertIn(self.path.name, self.sidecar(*verify)["upload_command"])
        good, listed = self.path.read_bytes(), self.part(".sha256")
        bad = good.replace(b'"host"', b'"system"')
        self.path.write_bytes(bad)
        self.sidecar(*verify, status="integrity-failed", saying=self.path.name)
        listed.write_text(listed.read_text().replace(sha256(good), sha256(bad)))
        self.sidecar(*verify, status="release-mismatch", saying="does not describe this package")
        self.path.unlink()
        self.sidecar(*verify, status="package-incomplete", saying=self.path.name)

    def test_a_release_without_one_removes_the_last(self):
        self.sidecar("pack", "--release")
        self.assertFalse(self.path.exists())
        self.sidecar("pack", "--sbom", status="usage", saying="--release")
