"""The generated backend on a real GPU. Nothing here skips."""

import re
import shutil

from example import show, steps_of
from generated import ENGINE_SHAPES, SOURCES, Generated
from support import ROOT

FORMS = ["rmsnorm", "rmsnorm --weight", "rmsnorm --residual", "rmsnorm --weight --residual",
         "layernorm", "softmax", "swiglu"]


def shapes_in(file, table):
    """The fields of each entry in one of rowops's tables of cases."""
    body = (ROOT / "kernels" / file).read_text().split(f" {table}[] = {{")[1].split("};")[0]
    return [dict(re.findall(r"\.(\w+) = (\w+)", entry)) for entry in re.findall("{.*}", body)]


def rowops_shapes():
    for shape in shapes_in("row_cases.h", "shapes"):
        for form in FORMS:
            epsilon = f" --epsilon {shape['epsilon']}" if "epsilon" in shape else ""
            yield (f"{form} --rows {shape['rows']} --columns {shape['columns']}"
                   + epsilon * ("norm" in form))
    for shape in shapes_in("checks.c", "products"):
        yield f"matmul --rows {shape['rows']} --columns {shape['columns']} --outputs {shape['n']}"


class Package(Generated):
    def setUp(self):
        super().setUp()
        said = self.must("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
        self.target = "sm_" + said.split()[0].replace(".", "")

    def test_every_kernel_agrees_with_its_reference(self):
        shapes = list(dict.fromkeys([*ENGINE_SHAPES, *rowops_shapes()]))
        self.build(shapes, self.target)
        result = self.check_release()
        show(f"{len(shapes)} kernels, {result['cases']} cases, worst error "
             f"{result['worst_error']:.2g} of {result['tolerance']}")

    def test_the_engine_selects_pads_and_falls_back(self):
        self.build(ENGINE_SHAPES, self.target)
        self.check_release()
        self.check_engine(self.target)

    def test_the_example_host_gets_the_cubins_for_this_gpu(self):
        self.build((SOURCES / "shapes.txt").read_text().splitlines(),
                   f"sm_80 sm_90 sm_100 {self.target}", goal="host")
        shutil.copy(self.built / "host", self.dir)
        said = self.must("./host", "--backend", "stage")
        show(said)
        steps, expected = steps_of(said), steps_of(self.must("./host"))
        self.assertEqual(([name for name, step in steps.items() if step[0] == "CPU"], len(steps)),
                         (["softmax M=4", "matmul M=257"], 8))
        for name, (place, numbers, note) in steps.items():
            self.assertTrue(place == "CPU" or note.startswith(self.target + "/"), note)
            for got, want, delta in zip(numbers, expected[name][1], [2e-4, 2e-4, 2e-3]):
                self.assertAlmostEqual(got, want, delta=delta, msg=name)

    def test_each_program_prints_the_reference_s_sum(self):
        self.check_programs([*(f"{form} --rows 7 --columns 1031" for form in FORMS),
                             "layernorm --rows 2 --columns 20000 --epsilon 0.5",
                             "matmul --rows 17 --columns 33 --outputs 9"], self.target)
