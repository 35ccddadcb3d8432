"""A Windows package whose DLLs are made by fixtures/pe_file.py, for tests that run none of them."""

from fixtures.pe_file import pe_file
from support import Project

WINDOWS = "windows-x86_64"
EXPORTS = ["b_answer", "b_smoke", "b_smoke_reference"]
ROWS = ['SIDECAR_LIBRARY("b.dll")', 'SIDECAR_SYMBOL("b_answer")',
        'SIDECAR_SMOKE("b_smoke", "b_smoke_reference", 0)']
STRICT = "SIDECAR_AUDIT(2)"


class DllProject(Project):
    def write_registry(self, *rows, version="1.0", platform=WINDOWS):
        super().write_registry(*rows, version=version, platform=platform)

    def dll(self, name, *exports, **parts):
        return self.put(name, pe_file(exports, **parts))

    def backend(self, **parts):
        return self.dll("b.dll", *EXPORTS, **parts)
