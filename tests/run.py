"""Runs a folder's test_*.py and the given cmocka programs, and counts them together."""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Iterator, NamedTuple


class Outcome(NamedTuple):
    verdict: str  # passed, failed or skipped
    name: str
    detail: str = ""


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from flatten(item)
        else:
            yield item


def run_case(name: str) -> list[Outcome]:
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromName(name).run(result)
    problems = [f"{test}\n{text}" for test, text in result.errors + result.failures]
    if problems or not (result.testsRun or result.skipped):
        return [Outcome("failed", name, "\n".join(problems))]
    if result.skipped:
        return [Outcome("skipped", name, result.skipped[0][1])]
    return [Outcome("passed", name)]


def run_cmocka(program: str) -> list[Outcome]:
    done = subprocess.run([program], env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "TAP"},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    name = f"unit.{Path(program).name}"
    outcomes = [Outcome("failed", f"{name}.{case}", done.stdout) if failed
                else Outcome("passed", f"{name}.{case}")
                for failed, case in re.findall(r"^(not )?ok \d+ - (\w+)", done.stdout, re.M)]
    if not outcomes or (done.returncode and all(o.verdict == "passed" for o in outcomes)):
        outcomes.append(Outcome("failed", name, f"exit {done.returncode}\n{done.stdout}"))
    return outcomes


def run_one(job: str) -> list[Outcome]:
    return run_cmocka(job) if "/" in job else run_case(job)


def listed_cases(cases: list[str], path: Path) -> list[str]:
    """A line that starts with a minus leaves tests out again. Each line must match some test."""
    chosen: list[str] = []
    for line in re.findall(r"^[^#\s]+", path.read_text(), re.M):
        matches = [case for case in cases if case.startswith(line.lstrip("-"))]
        if not matches:
            sys.exit(f"{path}: there is no test {line}")
        chosen = [case for case in chosen if case not in matches]
        chosen += [] if line.startswith("-") else matches
    return chosen


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("programs", nargs="*")
    parser.add_argument("--only", default="")
    parser.add_argument("--listed", type=Path, help="a file with the starts of tests' names")
    parser.add_argument("--verbose", action="store_true", help="one at a time, naming each")
    arguments = parser.parse_args()

    # A shell's background job ignores this, and so would the programs that the tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    loader = unittest.TestLoader()
    cases = [case.id() for case in flatten(loader.discover(arguments.folder))]
    if loader.errors:
        print(*loader.errors, "0 passed, 1 failed, 0 skipped", sep="\n")
        return 1
    if arguments.listed:
        cases = listed_cases(cases, arguments.listed)
    jobs = [job for job in arguments.programs + cases
            if any(word in job for word in arguments.only.split(","))]

    counts: Counter[str] = Counter()
    # One more than the cores, since some tests only wait.
    with ProcessPoolExecutor(min((os.cpu_count() or 1) + 1, 8)) as pool:
        for outcomes in map(run_one, jobs) if arguments.verbose else pool.map(run_one, jobs):
            for verdict, name, detail in outcomes:
                counts[verdict] += 1
                if verdict != "passed" or arguments.verbose:
                    print(f"{verdict}: {name}" + (f": {detail}" if detail else ""), flush=True)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 0 if counts["passed"] and not counts["failed"] else 1


if __name__ == "__main__":
    # No test may touch the user's own store. /tmp may be in memory, which a store must not be.
    with tempfile.TemporaryDirectory(prefix="sidecar-fixtures-") as cache, \
            tempfile.TemporaryDirectory(prefix="sidecar-stores-", dir="/var/tmp") as stores:
        os.environ.update(FIXTURE_CACHE=cache, XDG_CACHE_HOME=stores)
        sys.exit(main())
