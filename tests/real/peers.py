"""What other people's tools say of a library: cuobjdump, ldd, auditwheel and llvm-readobj."""

import functools
import json
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter, defaultdict
from pathlib import Path

REAL = Path(os.environ["REAL"])
TOOLS = REAL / "tools"
CUDA_TOOLS = TOOLS / "nvidia/cu13/bin"


def output(*command, check=True, **env):
    done = subprocess.run([str(word) for word in command], env={**os.environ, **env}, check=check,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    return done.stdout


def cuobjdump(*arguments):
    """It fails on a library without device code. Only the older one can read cuBLAS 12.1."""
    for folder in CUDA_TOOLS, REAL / "cuda12/bin":
        said = output(folder / "cuobjdump", *arguments, check=False, NVDISASM_PATH=str(CUDA_TOOLS))
        if "cuobjdump fatal" not in said:
            return said
    raise AssertionError(said[-999:])


def targets(library):
    """How many modules have each target. -lelf would leave the f off a family target."""
    found = re.findall(r"^Fatbin (elf|ptx) code:\n=+\narch = sm_(\w+)", cuobjdump(library), re.M)
    return Counter(("sm_" if kind == "elf" else "compute_") + name for kind, name in found)


@functools.cache
def kernels(library):
    """The functions of each target's cubins."""
    found = defaultdict(set)
    for part in cuobjdump("-res-usage", library).split("\narch = ")[1:]:
        found[part.split()[0]].update(re.findall(r"^ Function (.*):$", part, re.M))
    return found


def instructions(library, target, names):
    """The mnemonics of each of the kernels."""
    parts = cuobjdump("-sass", "-arch", target, "-fun", ",".join(names), library)
    return {part.split()[0]: re.findall(r"^\s+/\*\w{4}\*/\s+(?:@\S+ )?([\w.]+)", part, re.M)
            for part in parts.split("Function : ")[1:]}


def dynamic(library, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", output("readelf", "-d", library))


def functions(library):
    return re.findall(r" T ([^@\s]{1,70})(?:@@.*)?$", output("nm", "-D", library), re.M)


def undefined(library, folders):
    """The symbols of the library itself that `ldd -r` cannot resolve."""
    said = output("ldd", "-r", library, LD_LIBRARY_PATH=":".join(map(str, folders)))
    assert "not found" not in said, said
    return set(re.findall(rf"^undefined symbol: ([^,\t]+).*\t\({re.escape(str(library))}\)$", said,
                          re.M))


def cut_out(dll, section, path):
    """Writes a section without its padding. Returns False if there is none."""
    found = re.search(rf"Name: {section} .*\n.*VirtualSize: (\w+)\n(?:.*\n){{2}}.*RawData: (\w+)",
                      output("llvm-readobj", "--sections", dll))
    if found:
        with dll.open("rb") as file:
            file.seek(int(found[2], 0))
            path.write_bytes(file.read(int(found[1], 0)))
    return bool(found)


def imports(dll):
    """The kind, the DLL and the symbols of each import, as `inspect` writes them."""
    found = re.findall(r"^(Delay)?Import {\n  Name: (.*)\n((?: .*\n)*)",
                       output("llvm-readobj", "--coff-imports", dll), re.M)
    return [{"library": name, "kind": "delayed" if delay else "static",
             "symbols": [symbol or f"#{number}" for symbol, number in
                         re.findall(r"Symbol: (\S*) \((\d+)\)", rest)]}
            for delay, name, rest in found]


def exports(dll):
    return re.findall(r"^  Name: (.+)", output("llvm-readobj", "--coff-exports", dll), re.M)


def numbers(version):
    return [int(part) for part in version.split(".")]


def newest(versions, family):
    found = (re.fullmatch(rf"{family}_([\d.]+)", version) for version in versions)
    return max((match[1] for match in found if match), key=numbers, default=None)


def auditwheel(libraries):
    """Wraps the libraries in a wheel. Gives the oldest glibc whose policy allows their symbol
    versions, and those versions."""
    with tempfile.TemporaryDirectory() as folder:
        wheel = Path(folder, "x-1-py3-none-linux_x86_64.whl")
        with zipfile.ZipFile(wheel, "w") as archive:
            for library in libraries:
                archive.write(library, library.name)
            archive.writestr("x-1.dist-info/RECORD",
                             "".join(f"{library.name},,\n" for library in libraries))
        # Without --ldpaths, it would add the needs of this machine's copies of other libraries.
        done = subprocess.run(
            [sys.executable, "-m", "auditwheel", "show", "--json", "--ldpaths", folder, wheel],
            env={**os.environ, "PYTHONPATH": str(TOOLS)}, capture_output=True, check=True)
    shown = json.loads(done.stdout)
    return (".".join(shown["sym_tag"].split("_")[1:3]),
            {version for each in shown["versioned_symbols"].values() for version in each})


def policies(cpu):
    """For each glibc that has a manylinux policy, oldest first: the versions that it allows."""
    listed = json.loads((TOOLS / "auditwheel/policy/manylinux-policy.json").read_text())
    return {".".join(policy["name"].split("_")[1:]): policy["symbol_versions"][cpu]
            for policy in listed if cpu in policy["symbol_versions"]}
