"""The operation gates: which row sidecar_select gives, and why it gives none."""

import json

from support import BACKEND_ROWS, Project

(QUERY, DEVICE, FAMILY, TYPE, SHAPE, BUCKET, CAPABILITY, UNQUALIFIED) = range(1, 9)
CORRECT, DETERMINISTIC = 1, 2
SYMBOLS = ["small", "large", "portable", "exact", "untested", "fast"]


def operation(symbol, family="gemm", k=0, n=0, max_m=0, capability=0, facts=CORRECT):
    return (f'SIDECAR_OPERATION("{family}", "{symbol}", "bf16", "nt", {k}, {n}, {max_m}, '
            f'{capability}, {facts})')


GEMM = [operation("portable", max_m=256), operation("large", max_m=256, capability=80),
        operation("small", max_m=64, capability=80)]


class Select(Project):
    def setUp(self):
        super().setUp()
        self.library("stage/libb.so", "backend.c",
                     *(f"-Wl,--defsym={symbol}=b_answer" for symbol in SYMBOLS))
        self.use_driver()

    def declare(self, *rows, targets="sm_75 sm_80 sm_90"):
        self.pin(*BACKEND_ROWS, f'SIDECAR_CUDA("{targets}")', *rows)
        self.build_host()

    def select(self, *steps, family="gemm", type="bf16,nt", m=1, k=8, n=8, device=0, facts=0,
               **options):
        """Gives the symbol and files of the row, or the number of the reason."""
        query = f"select={family},{type},{m},{k},{n},{device},{facts}"
        _, number, words = self.host(*steps, "open=stage", query,
                                     **options).splitlines()[-1].split(" ", 2)
        return int(number) or words

    def test_the_smallest_bucket_that_holds_m(self):
        self.declare(*GEMM)
        self.assertEqual([self.select(m=m) for m in (1, 64, 65, 256, 257, 2**32 + 1)],
                         ["small", "small", "large", "large", BUCKET, BUCKET])

    def test_nothing_is_inferred_or_interpolated(self):
        self.declare(operation("exact", k=4096, n=1024), operation("fast", k=4096, n=4096),
                     operation("small", family="gemv"))
        self.assertEqual(self.select(k=4096, n=1024, m=10**6), "exact")
        self.assertEqual(self.select(family="gemv", k=4096, n=1024), "small")
        for query, reason in [({"k": 4096, "n": 2048}, SHAPE), ({"k": 1024, "n": 4096}, SHAPE),
                              ({"k": 0, "n": 0}, SHAPE), ({"family": "gem"}, FAMILY),
                              ({"family": "zzz"}, FAMILY), ({"type": "f16,nt"}, TYPE),
                              ({"type": "bf16,nn"}, TYPE)]:
            self.assertEqual(self.select(**query), reason, query)

    def test_an_older_or_unknown_device_gets_the_portable_row(self):
        self.declare(*GEMM, operation("fast", family="attention", capability=80))
        self.use_driver(devices="90 75 61")
        self.assertEqual([self.select("devices=0,1,2", device=device) for device in range(-1, 4)],
                         ["portable", "small", "portable", DEVICE, DEVICE])
        for device in -1, 1:
            self.assertEqual(self.select("device=1", family="attention", device=device), CAPABILITY)

    def test_the_capability_is_that_of_the_code_that_will_run(self):
        for targets, env, symbol in [
            ("compute_75", {}, "portable"),
            ("sm_75 compute_80", {}, "small"),
            ("sm_90 compute_75", {}, "small"),
            ("sm_90 compute_75", {"CUDA_FORCE_PTX_JIT": "1"}, "portable"),
            ("sm_90 compute_75", {"CUDA_FORCE_JIT": "1"}, "portable"),
            ("sm_90 compute_75", {"CUDA_FORCE_JIT": "1", "CUDA_FORCE_PTX_JIT": "0"}, "small"),
            ("compute_80", {"CUDA_DISABLE_JIT": "1", "CUDA_DISABLE_PTX_JIT": "0"}, "small"),
        ]:
            self.declare(*GEMM, targets=targets)
            self.assertEqual(self.select(env=env), symbol, (targets, env))
        self.host(env={"CUDA_DISABLE_JIT": "1"}, status="unsupported-device",
                  saying="unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT")

    def test_an_unqualified_row_is_declined_though_its_bytes_are_intact(self):
        rows = [operation("untested", family="new", facts=DETERMINISTIC),
                operation("small", max_m=64), operation("large", facts=CORRECT | DETERMINISTIC)]
        self.declare(*rows)
        self.assertEqual([self.select(family="new"), self.select(),
                          self.select(facts=DETERMINISTIC), self.select(facts=1 << 32)],
                         [UNQUALIFIED, "small", "large", UNQUALIFIED])
        self.declare(*rows, "SIDECAR_REQUIRE(SIDECAR_FACT_DETERMINISTIC)")
        self.assertEqual(self.select(), "large")

    def test_a_row_s_files_come_with_it(self):
        self.put("a.bin", b"a")
        self.put("b.bin", b"b")
        self.declare(GEMM[0], 'SIDECAR_OPERATION_FILE("b.bin")', 'SIDECAR_OPERATION_FILE("a.bin")',
                     GEMM[2])
        self.assertEqual([self.select(m=65), self.select()], ["portable b.bin a.bin", "small"])

    def test_it_makes_no_system_call_and_keeps_no_memory(self):
        self.declare(*GEMM)
        said = self.host("open=stage", "select-confined=gemm,bf16,nt,65,8,8,0,0")
        if "confined never" in said:
            self.skipTest("this system has no seccomp filters")
        self.assertIn("confined selected", said)

    def test_a_missing_symbol_refuses_the_package(self):
        self.declare(operation("absent"))
        self.host(status="symbol-missing", saying="absent")

    def test_rows_that_make_no_sense(self):
        for rows, saying in [
            ([operation("small"), operation("large")], "the very same cases"),
            (['SIDECAR_OPERATION_FILE("libb.so")'], "belongs to no operation"),
            ([operation("small"), 'SIDECAR_OPERATION_FILE("absent")'], "not pinned"),
        ]:
            self.write_registry(*BACKEND_ROWS, *rows)
            self.sidecar("pin", status="registry-invalid", saying=saying)

    def test_the_manifest_shows_them_and_the_digest_covers_them(self):
        digests = set()
        for facts in CORRECT, CORRECT | DETERMINISTIC:
            self.pin(*BACKEND_ROWS, operation("small", max_m=64, facts=facts))
            digests.add(self.sidecar("pack", "--release")["package_digest"])
        self.assertEqual(len(digests), 2)
        row, = json.loads(self.part(".manifest.json").read_text())["operations"]
        self.assertEqual((row["family"], row["symbol"], row["max_m"]), ("gemm", "small", 64))
