"""Measures `sidecar fetch` of real CUDA libraries from nginx on loopback, over TLS.

Usage: fetch.py [FILE...]. ONLY=word picks some of the parts; RUNS=N sets the number of runs.
"""

import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from files import CORPUS, PACK, ZIP, peak_mib, released, tenfold
from nginx import Nginx
from timing import RUNS, SIDECAR, Command, Project, Record, is_wanted, toolkit

# These stand for a large backend and a small one.
BACKENDS = ["libcurand.so.10", "libcudart.so.13"]


def url_of(server: Nginx, project: Project) -> str:
    return f"{server.https}/{project.folder.relative_to(server.folder.parent)}/{ZIP}"


def fetch(server: Nginx, project: Project, to: Path) -> Command:
    return [SIDECAR, "fetch", "--quiet", "--registry", "host", "--package", "bench",
            "--from", url_of(server, project), "--to", to]


def updating(server: Nginx, folder: Path) -> None:
    cublas = {file.name: file for file in toolkit("libcublas.so.13", "libcublasLt.so.13")}
    installed = folder / "installed"
    first = released(folder / "cublas", cublas)
    print("Update a package with cuBLAS bundled, in which only the backend is new")
    print(f"  peak resident memory of the first fetch: "
          f"{peak_mib(first, fetch(server, first, installed)):.1f} MiB")
    for backend in toolkit(*BACKENDS):
        project = released(folder / backend.name, {**cublas, "backend.so": backend})
        with zipfile.ZipFile(project.folder / ZIP) as archive:
            changed = archive.getinfo("backend.so").compress_size
        server.take_log()
        peak = peak_mib(project, fetch(server, project, installed))
        sent = server.take_bytes_sent()
        print(f"  as {backend.name}: {changed} bytes of the zip's "
              f"{(project.folder / ZIP).stat().st_size} have changed; {sent} were sent, "
              f"{100 * (sent / changed - 1):+.3f}%; peak {peak:.1f} MiB", flush=True)
        shutil.rmtree(project.folder)
    for done in first.folder, installed:
        shutil.rmtree(done)


def first_fetch(record: Record, server: Nginx, project: Project, title: str, runs: int) -> None:
    ours = fetch(server, project, Path("out/package"))
    theirs = (f"curl -fsS --create-dirs -o out/a.zip {url_of(server, project)} && "
              "sha256sum out/a.zip && unzip -q out/a.zip -d out/package")
    record.compare(title, {
        "fetch": project.timer(ours, clearing="out"),
        "curl, sha256sum and unzip": project.timer(["sh", "-c", theirs], clearing="out")}, runs)
    shutil.rmtree(project.folder / "out")
    print(f"  peak resident memory: {peak_mib(project, ours):.1f} MiB", flush=True)
    shutil.rmtree(project.folder / "out")


def main() -> None:
    files = [Path(name) for name in sys.argv[1:]] or toolkit(*CORPUS)
    record = Record("fetch")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        folder = Path(scratch)
        with Nginx(folder / "nginx", folder) as server:
            os.environ.update(CURL_CA_BUNDLE=str(server.certificate), no_proxy="*")
            if is_wanted("updating"):
                updating(server, folder)
            if is_wanted("first_fetch") or is_wanted("ten_times"):
                project = released(folder / "corpus", {file.name: file for file in files})
            if is_wanted("first_fetch"):
                first_fetch(record, server, project, "First fetch", RUNS)
            if is_wanted("ten_times"):
                large = tenfold(project)
                large.run(*PACK)
                shutil.rmtree(large.folder / "stage")
                first_fetch(record, server, large, "First fetch, ten times the corpus", 1)


if __name__ == "__main__":
    main()
