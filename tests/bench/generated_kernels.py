"""Times each generated row kernel beside a device-to-device copy and rowops's general kernel.

Usage: generated_kernels.py COLUMNS...
"""

import ctypes
import itertools
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Callable

from kernels import ELEMENTS, Case, bind, build, cases, import_torch, medians
from timing import BUILD, ROOT, toolkit

SOURCES = ROOT / "kernels/generated"
GENERATOR = BUILD / "bin/rowops-gen"
TARGET = 0.9  # of the copy's bandwidth

# In the order of cases(). The numbers are where its arguments have the buffers of problem.h.
FORMS = {"rmsnorm": (1, 2, 3, None), "rmsnorm --weight": (1, 2, 3, None),
         "rmsnorm --residual": (1, 2, 3, None), "rmsnorm --weight --residual": (1, 2, 3, None),
         "layernorm": (1, None, 2, 3), "softmax": (1, None, None, None),
         "swiglu": (1, 2, None, None)}


def shape(form: str, columns: int) -> str:
    return f"{form} --rows {ELEMENTS // columns} --columns {columns}"


def build_generated(folder: Path, target: str, widths: list[int]) -> None:
    (folder / "shapes").write_text(
        "\n".join(shape(form, columns) for columns in widths for form in FORMS))
    subprocess.run([sys.executable, SOURCES / "build.py", GENERATOR, folder / "shapes", folder,
                    target], check=True, stdout=subprocess.DEVNULL)
    stubs, = toolkit("stubs")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", f"-I{ROOT}/include",
                    f"-I{stubs.parent.parent}/include", "-Wl,-Bsymbolic", SOURCES / "launcher.c",
                    f"-L{stubs}", "-lcuda", "-o", folder / "liblauncher.so"], check=True)


def load(folder: Path, target: str, form: str, columns: int, case: Case) -> Callable[[], None]:
    """Returns a function that launches the generated kernel on the buffers of the case."""
    name = subprocess.check_output([GENERATOR, *shape(form, columns).split(), "--target", target,
                                    "--print", "name"], text=True).strip()
    cubin = (folder / "stage" / target / f"{name}.cubin").read_bytes()
    launcher, kernel = ctypes.CDLL(f"{folder}/liblauncher.so"), ctypes.c_void_p()
    if error := launcher.rowops_set_device(0) or \
            launcher.rowops_kernel_load(ctypes.byref(kernel), cubin):
        sys.exit(f"loading {name} returned {error}")
    tensors = [None if at is None else case.arguments[at] for at in (*FORMS[form], 0)]
    buffers = (ctypes.c_void_p * 5)(*(None if each is None else each.data_ptr()
                                      for each in tensors))

    # The default argument keeps the cubin's bytes alive.
    def launch(_: bytes = cubin) -> None:
        if error := launcher.rowops_kernel_launch(kernel, buffers, None):
            sys.exit(f"launching {name} returned {error}")

    return launch


def measure(torch: Any, folder: Path, target: str, columns: int) -> None:
    rowops = ctypes.CDLL(f"{folder}/librowops.so")
    source, copied = (torch.randn(ELEMENTS, device="cuda") for _ in range(2))
    copy = bind(rowops, "copy", [copied, source, source.nbytes])
    print(f"{f'generated, {columns} columns':26}{'us':>8}{'GB/s':>7}{'of copy':>9}"
          f"{'general us':>12}{'speed':>8}{'copy GB/s':>11}")
    for form, case in zip(FORMS, itertools.islice(cases(torch, columns), len(FORMS))):
        generated, out = load(folder, target, form, columns, case), case.arguments[0]
        out.fill_(float("nan"))
        generated()
        want = case.eager()
        if not (out - want).abs().max() <= 1e-4 * want.abs().max():
            sys.exit(f"{form} differs from PyTorch; run `make test-gpu ONLY=generated`")
        ours, general, copying = medians(torch, generated,
                                         bind(rowops, case.function, case.arguments), copy)
        rate = sum(getattr(value, "nbytes", 0) for value in case.arguments) / ours
        copy_rate = 2 * source.nbytes / copying
        print(f"{case.name:26}{ours * 1e6:8.1f}{rate / 1e9:7.0f}{rate / copy_rate:9.0%}"
              f"{general * 1e6:12.1f}{general / ours:7.2f}x{copy_rate / 1e9:11.0f}"
              + (f"  below {TARGET:.0%}" if rate < TARGET * copy_rate else ""), flush=True)


def main() -> None:
    widths = [int(word) for word in sys.argv[1:]]
    torch = import_torch()
    capability = "%d%d" % torch.cuda.get_device_capability()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        folder, target = Path(scratch), f"sm_{capability}"
        general = pool.submit(build, ROOT / "kernels", folder, capability)
        build_generated(folder, target, widths)
        general.result()
        print(torch.cuda.get_device_name())
        for columns in widths:
            measure(torch, folder, target, columns)


if __name__ == "__main__":
    main()
