"""Kernels that always trap, and those that merely can."""

from fixtures.device_code import EXIT, EXIT_IF, NOP, TRAP, cubin, ptx
from support import FIXTURES, NVCC, Project, needs

RETURN = 0x7950


def branch(target, skip, opcode=0x7947):
    """A branch over the next instructions; 0x0947 makes it conditional, and 0x7944 a call."""
    return opcode | (skip * 4 << 16 if int(target[3:]) >= 90 else skip * 16 << 32)


class Traps(Project):
    def trapping(self, data):
        (self.dir / "input").write_bytes(data)
        return {kernel["name"] for kernel in self.sidecar("inspect", "input")["trap_kernels"]}

    def test_machine_code(self):
        for target in "sm_75", "sm_120":
            always = {
                "plain": [TRAP],
                "both_ways": [branch(target, 1, 0x0947), NOP, TRAP, EXIT],
                "over_an_exit": [branch(target, 1), EXIT, TRAP],
                "in_a_call": [branch(target, 1, 0x7944), EXIT, TRAP],
                "after_a_call": [branch(target, 1, 0x7944), TRAP, RETURN],
            }
            merely = {
                "checks": [branch(target, 1, 0x0947), TRAP, EXIT],
                "leaves_early": [EXIT_IF, TRAP],
                "dead_trap": [EXIT, TRAP],
                "call_returns": [branch(target, 1, 0x7944), EXIT, RETURN, TRAP],
                "computed_jump": [0x7949, TRAP],
                "runs_off_the_end": [branch(target, 9, 0x0947), TRAP],
            }
            self.assertEqual(self.trapping(cubin(target, {**always, **merely})), set(always))

    def test_ptx(self):
        always = {
            "plain": "trap; ret;",
            "breakpoint": "brkpt; ret;",
            "prints": "@!%p1 bra L; { call.uni (r), vprintf, (a, b); }\nL: trap; ret;",
            "in_a_call": "call.uni\n die, (); ret;",
            "asserts": "call.uni __assertfail, (a); ret;",
            "inner_label": "{ bra L; ret; L: trap; } { L: ret; }",
            "with_lines": ".loc 1 2 3\ntrap;",
        }
        merely = {
            "checks": "@%p1 trap; ret;",
            "branches": "@%p1 bra L; trap;\nL: ret;",
            "comments": "// trap;\n/* trap; */ ret;",
            "label_named_trap": "trap: ld.shared::cta.v2.u32 {%r1, %r2}, [a]; ret;",
            "call_returns": "call.uni (r), check, (); ret;",
            "recurses": "call.uni again, (); ret;",
            "no_return": "@%p1 trap;",
        }
        functions = (".func die();\n.func die() { trap; ret; }\n.func again() { call again; }\n"
                     ".func (.param .b32 r) check() { @%p1 trap; ret; }")
        self.assertEqual(self.trapping(ptx("compute_75", {**always, **merely}, before=functions)),
                         set(always))

    def test_an_unknown_instruction_set_is_not_called_clean(self):
        (self.dir / "input").write_bytes(cubin("sm_150"))
        self.sidecar("inspect", "input", saying="not checked for traps")

    @needs(NVCC)
    def test_nvcc_s_code_for_every_generation(self):
        known = self.must(NVCC, "--list-gpu-code").split()
        chosen = [t for t in ("sm_52", "sm_61", "sm_70", "sm_75", "sm_86", "sm_90", "sm_100",
                              "sm_120") if t in known]
        for targets, flags in (chosen, []), (["sm_75"], ["-G"]):
            self.must(NVCC, "-fatbin", "-DREAL_FROM=999", FIXTURES / "traps.cu", "-o", "k.fatbin",
                      *flags, "-gencode=arch=compute_75,code=compute_75",
                      *(f"-gencode=arch=compute_{t[3:]},code={t}" for t in targets))
            found = self.sidecar("inspect", "k.fatbin")["trap_kernels"]
            self.assertEqual({(kernel["name"], kernel["target"]) for kernel in found}, {
                (name, target) for target in [*targets, "compute_75"] for name in (
                    "lost_plainly", "lost_after_printing", "lost_in_a_call", "lost_to_assert",
                    "stub")})

    @needs(NVCC)
    def test_nvcc_s_code_that_works_only_on_the_higher_target(self):
        self.must(NVCC, "-fatbin", "-DREAL_FROM=80", FIXTURES / "traps.cu", "-o", "k.fatbin",
                  "-gencode=arch=compute_75,code=sm_75", "-gencode=arch=compute_80,code=sm_80")
        answer = self.sidecar("inspect", "k.fatbin", "--device", "7.5")
        self.assertEqual((answer["support"], answer["trap_stubs"]), ("partial: 4 trap-only", 1))
        self.assertEqual(self.sidecar("inspect", "k.fatbin", "--device", "8.0")["coverage"], "full")
