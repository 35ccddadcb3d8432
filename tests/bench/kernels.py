"""Times the example's kernels beside a device-to-device copy and PyTorch's eager equivalents.

It builds the backend for this GPU. Each figure is a median of interleaved rounds, on random inputs.
"""

import argparse
import ctypes
import importlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple

ROUNDS, CALLS = 15, 5
ELEMENTS = 1 << 27  # 512 MiB a matrix
EPSILON = 1e-5
BASELINE_FORMAT = 1


class Case(NamedTuple):
    name: str
    kernel: str  # a part of its mangled name
    function: str
    arguments: list[Any]  # the output first
    eager: Callable[[], Any]
    target: float  # a share of the copy's bandwidth, or 0


class Timing(NamedTuple):
    case: Case
    size: int  # each input read once, and the output written once
    ours: float  # seconds
    eager: float
    copy_rate: float  # bytes read and written a second


def build(sources: Path, folder: Path, capability: str) -> str:
    """Gives ptxas's report."""
    done = subprocess.run([str(sources / "build.sh"), str(folder), capability], text=True,
                          env={**os.environ, "NVCC_APPEND_FLAGS": "--resource-usage"},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        sys.exit(done.stdout)
    return done.stdout


def resources(report: str, kernel: str) -> tuple[int, int]:
    """The registers, and the bytes spilled."""
    found = re.search(rf"properties for \S*{kernel}.*?(\d+) bytes spill stores.*?Used (\d+) reg",
                      report, re.S)
    if not found:
        sys.exit(f"ptxas's report has no kernel {kernel}; correct its name in {__file__}")
    return int(found[2]), int(found[1])


def cases(torch: Any, columns: int) -> Iterator[Case]:
    def random(*shape: int) -> Any:
        return torch.randn(*shape, device="cuda")

    functional, rows, shape = torch.nn.functional, ELEMENTS // columns, (columns,)
    x, y, out = random(rows, columns), random(rows, columns), random(rows, columns)
    weight, bias = random(columns), random(columns)
    pack = "ILi4" if columns % 4 == 0 else "ILi1"

    def rmsnorm(name: str, residual: Any, scale: Any) -> Case:
        return Case(name, "norm_kernel" + pack, "rmsnorm",
                    [out, x, residual, scale, rows, columns, EPSILON],
                    lambda: functional.rms_norm(x if residual is None else x + residual, shape,
                                                scale, EPSILON), 0.85)

    def score(count: int, cosine: bool) -> Case:
        questions = max(4 * rows // count, 1)
        q, c, scale = random(questions, columns), random(questions, count, columns), 0.05

        def eager() -> Any:
            logits = torch.bmm(c, q[:, :, None])[:, :, 0]
            if cosine:
                logits = logits / (c.norm(dim=2).clamp_min(EPSILON) *
                                   q.norm(dim=1, keepdim=True).clamp_min(EPSILON))
            return torch.softmax(scale * logits, 1)

        return Case(f"score, {'cosine' if cosine else 'dot'}, K={count}", "score_kernel" + pack,
                    "score", [random(questions, count), q, c, questions, count, columns,
                              ctypes.c_int(cosine), scale, EPSILON], eager, 0.75)

    def matmul(path: str, kernel: str, m: int) -> Case:
        a, b = random(m, columns).bfloat16(), random(4096, columns).bfloat16()
        return Case(f"matmul, {path}, M={m}", kernel, f"matmul_{path}",
                    [random(m, 4096), a, b, m, columns, 4096], lambda: a @ b.T, 0)

    yield rmsnorm("rmsnorm", None, None)
    yield rmsnorm("rmsnorm, weight", None, weight)
    yield rmsnorm("rmsnorm, residual", y, None)
    yield rmsnorm("rmsnorm, both", y, weight)
    yield Case("layernorm", "norm_kernel" + pack, "layernorm",
               [out, x, weight, bias, rows, columns, EPSILON],
               lambda: functional.layer_norm(x, shape, weight, bias, EPSILON), 0.85)
    yield Case("softmax", "softmax_kernel" + pack, "softmax", [out, x, rows, columns],
               lambda: torch.softmax(x, 1), 0.85)
    yield Case("swiglu", "swiglu_kernel" + ("ILi4" if x.numel() % 4 == 0 else "ILi1"), "swiglu",
               [out, x, y, x.numel()], lambda: functional.silu(x) * y, 0.85)
    for count in 16, 255:
        yield score(count, False)
        yield score(count, True)
    yield matmul("portable", "matmul_portable_kernel", 256)
    if torch.cuda.get_device_capability() >= (8, 0):
        yield matmul("tensor64", "matmul_tensor_kernelILi8", 64)
        yield matmul("tensor256", "matmul_tensor_kernelILi32", 256)


def bind(library: ctypes.CDLL, name: str, arguments: list[Any]) -> Callable[[], None]:
    def convert(value: Any) -> Any:
        if hasattr(value, "data_ptr"):
            return ctypes.c_void_p(value.data_ptr())
        if isinstance(value, int):
            return ctypes.c_size_t(value)
        return ctypes.c_float(value) if isinstance(value, float) else value

    function, converted = library[f"rowops_{name}"], [convert(value) for value in arguments]

    def call() -> None:
        if error := function(*converted, None):
            sys.exit(f"rowops_{name} returned {error}")

    return call


def medians(torch: Any, *functions: Callable[[], Any]) -> list[float]:
    times: list[list[float]] = [[] for _ in functions]
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for _ in range(ROUNDS):
        for function, seconds in zip(functions, times):
            # It warms up, and keeps the GPU busy while the timed calls are queued.
            function()
            start.record()
            for _ in range(CALLS):
                function()
            end.record()
            end.synchronize()
            seconds.append(start.elapsed_time(end) / 1e3 / CALLS)
    return [statistics.median(seconds) for seconds in times]


def measure(torch: Any, library: ctypes.CDLL, columns: int) -> Iterator[Timing]:
    source, copied = (torch.randn(ELEMENTS, device="cuda") for _ in range(2))
    copy = bind(library, "copy", [copied, source, source.nbytes])
    for case in cases(torch, columns):
        ours, out = bind(library, case.function, case.arguments), case.arguments[0]
        out.fill_(float("nan"))
        ours()
        want = case.eager()
        if not (out - want).abs().max() <= (1e-4 if case.target else 1e-2) * want.abs().max():
            sys.exit(f"{case.name} differs from PyTorch; run `make test-gpu`")
        seconds = medians(torch, ours, case.eager, copy)
        yield Timing(case, sum(getattr(value, "nbytes", 0) for value in case.arguments),
                     seconds[0], seconds[1], 2 * source.nbytes / seconds[2])


def print_table(timings: list[Timing], report: str, baseline: dict[str, float]) -> None:
    print(f"copy: {statistics.median(t.copy_rate for t in timings) / 1e9:.0f} GB/s\n"
          f"{'':26}{'us':>8}{'GB/s':>7}{'of copy':>9}{'PyTorch us':>12}{'speed':>8}"
          f"{'registers':>11}{'spills':>8}" + (f"{'time':>9}" if baseline else ""))
    for case, size, ours, eager, copy_rate in timings:
        registers, spills = resources(report, case.kernel)
        share = size / ours / copy_rate
        rates = f"{size / ours / 1e9:7.0f}{share:9.0%}" if case.target else " " * 16
        change = f"{ours / baseline[case.name] - 1:+9.1%}" if case.name in baseline else ""
        misses = f"  below {case.target:.0%}" if share < case.target else ""
        misses += "  slower than PyTorch" if case.target and ours > eager else ""
        print(f"{case.name:26}{ours * 1e6:8.1f}{rates}{eager * 1e6:12.1f}{eager / ours:7.2f}x"
              f"{registers:11}{spills:8}{change}{misses}")


def read_baseline(path: Path, setting: str) -> dict[str, float]:
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] != BASELINE_FORMAT:
            raise ValueError(f"its format is {saved['format']}")
        if saved["setting"] != setting:
            raise ValueError(f"it is for {saved['setting']}, not {setting}")
        return {name: float(seconds) for name, seconds in saved["seconds"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        sys.exit(f"{path}: no baseline for this run ({error}); save one with SAVE=FILE")


def import_torch() -> Any:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        sys.exit("this Python has no PyTorch; install it, or name another with PYTHON=")
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU; use a machine that has one")
    return torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--columns", type=int, default=4096)
    parser.add_argument("--save", type=Path, help="write the times as a baseline")
    parser.add_argument("--baseline", type=Path, help="show the change against one")
    arguments = parser.parse_args()
    if not 1 <= arguments.columns <= 1 << 18:
        parser.error(f"--columns takes 1 to {1 << 18}")
    torch = import_torch()

    setting = f"{torch.cuda.get_device_name()}, {arguments.columns} columns"
    baseline = read_baseline(arguments.baseline, setting) if arguments.baseline else {}
    with tempfile.TemporaryDirectory() as folder:
        report = build(arguments.sources, Path(folder),
                       "%d%d" % torch.cuda.get_device_capability())
        timings = list(measure(torch, ctypes.CDLL(f"{folder}/librowops.so"), arguments.columns))
    print(f"{setting}, PyTorch {torch.__version__}")
    print_table(timings, report, baseline)
    if arguments.save:
        seconds = {timing.case.name: timing.ours for timing in timings}
        saved = {"format": BASELINE_FORMAT, "setting": setting, "seconds": seconds}
        try:
            arguments.save.write_text(json.dumps(saved, indent=2) + "\n")
        except OSError as error:
            sys.exit(f"{arguments.save}: {error.strerror}; save the baseline elsewhere")


if __name__ == "__main__":
    main()
