"""Times packing, verifying and installing real CUDA libraries, each beside its peers.

Usage: files.py [FILE...]. ONLY=word picks some of the parts; RUNS=N sets the number of runs.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import BUILD, CORES, SIDECAR, Command, Project, Record, Timer, is_wanted, toolkit

CORPUS = ["libcurand.so.10", "libcublas.so.13", "libcudnn_engines_runtime_compiled.so.9",
          "libcudart.so.13"]
ZIP = f"dist/bench-1-linux-{os.uname().machine}-x.zip"
PACK: Command = [SIDECAR, "pack", "--release", "--quiet"]
VERIFY: Command = [SIDECAR, "verify", "--release", "--quiet"]
INSTALL: Command = [SIDECAR, "install", ZIP, "--to", "installed", "--quiet"]

# What a project's own packing script does.
SCRIPT = """
import hashlib, os, zipfile
def digest(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
with zipfile.ZipFile("script.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    for name in sorted(os.listdir("stage")):
        print(digest("stage/" + name))
        archive.write("stage/" + name, name)
print(digest("script.zip"))
"""


def released(folder: Path, files: dict[str, Path]) -> Project:
    project = Project(folder, files)
    project.pin()
    project.run(*PACK)
    return project


def staged(project: Project) -> list[Path]:
    return [path.resolve() for path in sorted((project.folder / "stage").iterdir())]


def packing(record: Record, project: Project) -> None:
    record.compare("Pack", {
        "pack --release": project.timer(PACK, clearing="dist"),
        "pigz -6": project.timer(["pigz", "-6", "-c", *staged(project)], output="all.gz"),
        "Python's zipfile and hashlib": project.timer([sys.executable, "-c", SCRIPT]),
    })
    ours, theirs = ((project.folder / name).stat().st_size for name in (ZIP, "all.gz"))
    print(f"  the zip has {ours} bytes, {100 * (ours / theirs - 1):+.2f}% beside pigz")


def verifying(record: Record, project: Project) -> None:
    record.compare("Verify a release", {
        "verify --release": project.timer(VERIFY),
        "7zz t -scrcSHA256 and openssl dgst": project.timer(
            ["7zz", "t", "-scrcSHA256", ZIP], ["openssl", "dgst", "-sha256", ZIP]),
    })
    record.compare("Verify installed files", {
        "sidecar_verify": project.timer(["./host", "verify"]),
        "openssl dgst -sha256": project.timer(["openssl", "dgst", "-sha256", *staged(project)]),
    })
    record.compare("Install", {
        "install": project.timer(INSTALL, clearing="installed"),
        "unzip": project.timer(["unzip", "-q", ZIP, "-d", "unzipped"], clearing="unzipped"),
    })


def scaling(record: Record, project: Project) -> None:
    record.compare("Pack, by threads", {
        f"--threads {count}": project.timer([*PACK, "--threads", str(count)], clearing="dist")
        for count in (16, 8, 4, 2, 1) if count <= CORES}, runs=3)


def small_files(record: Record, project: Project) -> None:
    small = Project(project.folder / "small", {})
    with open(max(staged(project), key=os.path.getsize), "rb") as source:
        for i in range(10000):
            (small.folder / f"stage/{i}.bin").write_bytes(source.read(1000 + i % 7000))
    small.pin()
    record.compare("Pack 10,000 small files", {
        "pack --release --registry host": small.timer([*PACK, "--registry", "host"],
                                                      clearing="dist"),
        "pack --release": small.timer(PACK, clearing="dist"),
        "Python's zipfile and hashlib": small.timer([sys.executable, "-c", SCRIPT]),
    })
    host: Command = ["--registry", "host"]
    record.compare("Verify 10,000 small files", {
        "sidecar_verify": small.timer(["./host", "verify"]),
        "openssl dgst -sha256": small.timer(["openssl", "dgst", "-sha256", *staged(small)]),
        "verify --release --registry host": small.timer(VERIFY + host),
        "7zz t -scrcSHA256": small.timer(["7zz", "t", "-scrcSHA256", ZIP]),
        "install --registry host": small.timer(INSTALL + host, clearing="installed"),
        "unzip": small.timer(["unzip", "-q", ZIP, "-d", "unzipped"], clearing="unzipped"),
    })


def cold_cache(record: Record, project: Project) -> None:
    def cold(timer: Timer) -> Timer:
        def seconds() -> float:
            for path in staged(copy):
                with open(path, "rb") as file:
                    os.fsync(file.fileno())
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            return timer()
        return seconds

    with tempfile.TemporaryDirectory(dir=BUILD) as on_disk:
        copy = Project(Path(on_disk), {})
        shutil.copytree(project.folder / "stage", copy.folder / "stage", dirs_exist_ok=True)
        copy.pin()
        record.compare("Verify installed files, cold cache", {
            "sidecar_verify": cold(copy.timer(["./host", "verify"])),
            "openssl dgst -sha256": cold(copy.timer(["openssl", "dgst", "-sha256", *staged(copy)])),
        })


def peak_mib(project: Project, command: Command) -> float:
    """GNU time's own small process is the parent, since a child's peak begins at its parent's."""
    done = subprocess.run(["time", "-f", "%M", *command], cwd=project.folder, check=True,
                          capture_output=True)
    return int(done.stderr.split()[-1]) / 1024


def tenfold(project: Project) -> Project:
    # Real copies, since links to one library would be packed once.
    large = Project(project.folder / "large", {})
    for path in staged(project):
        for copy in range(10):
            shutil.copyfile(path, large.folder / f"stage/{copy}-{path.name}")
    large.pin()
    return large


def ten_times(record: Record, project: Project) -> None:
    large = tenfold(project)
    for name, verb, clearing in (("Pack", PACK, "dist"), ("Verify", VERIFY, ""),
                                 ("Install", INSTALL, "installed")):
        command: Command = [*verb, "--threads", "2", "--registry", "host"]
        record.compare(f"{name} on 2 threads, by size", {
            "the corpus": project.timer(command, clearing=clearing),
            "ten times the corpus": large.timer(command, clearing=clearing)}, runs=1)
        shutil.rmtree(large.folder / "installed", ignore_errors=True)
        print(f"  peak resident memory: {peak_mib(large, command):.1f} MiB")
    shutil.rmtree(large.folder)


def footprint(record: Record, project: Project) -> None:
    host = Project(project.folder / "footprint", {})
    host.run("cc", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{Path(__file__).parents[2]}/include",
             Path(__file__).parents[1] / "fixtures/backend.c", "-o", "stage/libb.so")
    host.pin('SIDECAR_LIBRARY("libb.so")', 'SIDECAR_SMOKE("b_smoke", "b_smoke_reference", 1e-4)', *(
        f'SIDECAR_OPERATION("family{i // 4}", "b_answer", "bf16", "nt", 0, 0, {64 << i % 4}, 0, 1)'
        for i in range(32)))
    host.compile("bare", "-DWITHOUT_SIDECAR")
    record.compare("Start a host that opens nothing", {
        "without libsidecar": host.timer(["./bare"]), "with it": host.timer(["./host"])}, runs=500)
    sizes = [(host.folder / name).stat().st_size for name in ("host", "bare")]
    print(f"  libsidecar and a registry of 37 rows add {sizes[0] - sizes[1]} bytes")
    print(f"One sidecar_select among 32 rows: {host.run('./host', 'select').strip()} ns")


def main() -> None:
    files = [Path(name) for name in sys.argv[1:]] or toolkit(*CORPUS)
    record = Record("files")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        project = released(Path(folder), {file.name: file for file in files})
        print(f"{sum(file.stat().st_size for file in files)} bytes in {len(files)} files")
        for part in packing, verifying, scaling, small_files, cold_cache, ten_times, footprint:
            if is_wanted(part.__name__):
                part(record, project)


if __name__ == "__main__":
    main()
