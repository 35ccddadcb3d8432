"""The registry's SIDECAR_TEST rows, apart from running them."""

import json

from support import BACKEND_ROWS, Project

ROW = 'SIDECAR_TEST("wide", "b_smoke", "b_smoke_reference", 3, 1e-4)'


class NamedTests(Project):
    def test_a_row_is_in_the_digest_and_the_manifest(self):
        self.pin_backend()
        digests = {self.sidecar("pack", "--release")["package_digest"]}
        self.assertNotIn("tests", json.loads(self.part(".manifest.json").read_text()))
        for row in ROW.replace(" 3,", " 4,"), ROW.replace("1e-4", "1e-3"), ROW:
            self.write_registry(*BACKEND_ROWS, row)
            digests.add(self.sidecar("pack", "--release")["package_digest"])
        self.assertEqual(len(digests), 4)
        self.assertEqual(json.loads(self.part(".manifest.json").read_text())["tests"], [
            {"name": "wide", "test": "b_smoke", "reference": "b_smoke_reference", "cases": 3,
             "tolerance": 1e-4}])

    def test_the_audit_wants_its_symbols(self):
        self.pin_backend(rows=['SIDECAR_TEST("wide", "b_wide", "b_wide_reference", 3, 1e-4)'])
        self.sidecar("pack", "--release", status="symbol-missing",
                     saying=["b_wide, which SIDECAR_TEST", "b_wide_reference, which"])

    def test_rules(self):
        self.pin_backend()
        for rows, saying in [([ROW, ROW], "two tests called wide"),
                             ([ROW.replace("wide", "smoke")], "name of the smoke test"),
                             ([ROW.replace("wide", "../wide")], "goes into file names"),
                             ([ROW.replace(" 3,", " 0,")], "number of cases"),
                             ([ROW.replace("1e-4", "1")], "tolerance"),
                             ([ROW.replace("_reference", "")], "its own reference")]:
            self.write_registry(*BACKEND_ROWS, *rows)
            self.sidecar("pack", status="registry-invalid", saying=saying)
