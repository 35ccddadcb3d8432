"""Spoils each call that can fail, one run for each, through fixtures/failing.c."""

import json
import shutil
import signal

from fixtures.device_code import TRAPS, WORKS, cubin, entry, linkable, module
from support import (BACKEND_ROWS, EXIT_CODES, FIXTURES, SIDECAR, UNDER_TSAN, Project,
                     flip, prose)

# The machine is at fault, so no status may blame the package.
NO_VERDICT = {"io-error", "out-of-memory", "limit-exceeded", "probe-unavailable"}
MEMORY = {"malloc", "calloc", "realloc", "aligned_alloc", "mmap"}


def tree(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes()
            for path in folder.rglob("*")}


def restore(folder, files):
    if tree(folder) == files:
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    for name, data in sorted(files.items()):
        (folder / name).mkdir() if data is False else (folder / name).write_bytes(data)


class Injection(Project):
    """A subclass says which of the calls are spoilt, and in what ways."""

    ways = ["once"]

    def choose(self, calls):
        raise NotImplementedError

    def setUp(self):
        super().setUp()
        if UNDER_TSAN:
            self.skipTest("ThreadSanitizer cannot start behind a preloaded allocator")
        self.failing = self.library(self.scratch / "failing.so", "failing.c", "-O1", "-ldl")
        self.temporary = self.scratch / "tmp"
        self.temporary.mkdir()
        self.use_driver()
        self.put("sub/data", b"data")

    def package(self, text="new", old_kernel=WORKS):
        self.put("notes", prose(3000, text))
        code = module(entry("sm_80", cubin("sm_80", {"k": old_kernel}), "zstd"), "sm_90 compute_90")
        self.library("stage/libb.so", "backend.c", linkable(self.dir, code),
                     self.library("stage/libdep.so.1", "dependency.c"))
        self.pin(*BACKEND_ROWS, 'SIDECAR_CUDA("sm_80 sm_90 compute_90")')
        self.compile("-c", "registry.c")

    def released(self, text="new"):
        self.package(text)
        self.sidecar("pack", "--release", "--registry", "registry.o")
        return tree(self.dist)

    def spoil(self, command, inside, **settings):
        log = self.scratch / "log"
        log.write_text("")
        done = self.execute(*command, env={
            "LD_PRELOAD": str(self.failing), "FAIL_IN": inside or command[0].name,
            "FAIL_LOG": str(log), "TMPDIR": str(self.temporary), **settings,
            "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0:detect_leaks=0:handle_segv=0"})
        return done, [(name, *map(int, numbers))
                      for name, *numbers in map(str.split, log.read_text().splitlines())]

    def each_failure(self, command, check, reset=lambda: None, ways=None, only=None, inside=None,
                     plainly="ok", allowed=NO_VERDICT, holds=0):
        """check() is given each run's status, or None where a signal ended it.

        For a host that opens a package twice, `holds` is how many descriptors each open holds.
        """
        reset()
        done, lines = self.spoil(command, inside)
        self.assertEqual(self.outcome(done)[0], plainly, done.stdout + done.stderr)
        calls = [line for line in lines if line[0] != "left" and (not only or only(line[0]))]
        usual = max((line[1] for line in lines if line[0] == "left"), default=0)
        self.assertTrue(calls)
        seen, crashes = set(), set()
        for name, number, callers, _ in self.choose(calls):
            for way in ways or self.ways:
                reset()
                done, lines = self.spoil(command, inside, FAIL_AT=str(number), FAIL_HOW=str(way))
                # Threads make their calls in any order, so the log says which call failed.
                self.spoilt = lines[0][0] if lines else name, way
                # Libraries leak, and in two places crash, when an allocation of their own fails.
                theirs = lines and lines[0][0] in MEMORY and lines[0][3]
                with self.subTest(f"{name}, call {number}, {way}"):
                    status = None
                    if theirs and done.returncode == -signal.SIGSEGV:
                        crashes.add(callers)
                    elif way != -done.returncode:
                        status, message = self.outcome(done)
                        self.assertIn(status, {plainly, *allowed}, message)
                        self.assertTrue(status == "ok" or message)
                        self.assertNotIn("ran past its timeout", message)
                    if status and not inside and lines[-1][0] == "left" and not theirs:
                        # A dlclose() that finds no memory leaves glibc unable to unload anything,
                        # and a package that stays loaded keeps its descriptors.
                        stuck = holds if way == "onward" and lines[0][0] in MEMORY else 0
                        if not stuck:
                            self.assertLessEqual(lines[-1][1], usual, "blocks of memory are left")
                        self.assertIn(lines[-1][2:], {(0, 0), (stuck, 0), (2 * stuck, 0)},
                                      "descriptors or children are left")
                    if done.returncode not in (-signal.SIGKILL, -signal.SIGSEGV):
                        self.assertEqual(list(self.temporary.iterdir()), [])
                    seen.add(status)
                    check("ok" if status and message.endswith("ended in ok") else status)
                restore(self.temporary, {})
        self.assertLessEqual(len(crashes), 6, "more call sites crash than are known to")
        return seen

    def outcome(self, done):
        self.assertIn(done.returncode, range(4), done.stderr)
        self.assertRegex(done.stderr, r"\A(Fatal Internal Error in libarchive: .*\n)?\Z")
        if done.stdout.startswith("{"):
            answer = json.loads(done.stdout)
            status, message = answer["status"], answer["message"]
            self.assertTrue(status == "ok" or "upload_command" not in answer)
        else:
            status, message, self.retried = done.stdout.splitlines()
        self.assertEqual(done.returncode, EXIT_CODES[status])
        return status, message


def verb(*arguments, registry="registry.o", threads=1):
    return [SIDECAR, *arguments, "--registry", registry, "--threads", threads, "--json"]


def is_system_call(name):
    return name not in MEMORY


class Scenarios:
    """For mixing into a subclass of Injection."""

    def over_an_old_release(self, command, **how):
        old, new = self.released("old"), self.released()

        def check(status):
            left = tree(self.dist)
            if self.spoilt == ("renameat2", "onward"):  # Then nothing can be put back.
                self.assertEqual([left[name] in (old[name], new[name]) for name in old], 3 * [True])
            else:
                self.assertEqual(left, new if status == "ok" else old)

        return self.each_failure(command, check, lambda: restore(self.dist, old), **how)

    def test_pack(self):
        self.assertLessEqual({"io-error", "limit-exceeded"},
                             self.over_an_old_release(verb("pack", "--release")))

    def test_pack_from_source_on_threads(self):
        self.over_an_old_release(verb("pack", "--release", registry="registry.c", threads=3),
                                 only=is_system_call)

    def test_pack_never_passes_a_trap(self):
        self.package(old_kernel=TRAPS)
        self.each_failure(verb("pack", "--release"),
                          lambda _: self.assertEqual(tree(self.dist), {}),
                          plainly="contract-violated")

    def test_inspect_a_folder(self):
        self.package(old_kernel=TRAPS)
        self.each_failure([SIDECAR, "inspect", "stage", "--device", "7.5", "--threads", 1,
                           "--json"], lambda _: None, plainly="unsupported-device")

    def test_thin(self):
        self.package()
        command = [SIDECAR, "thin", "stage/libb.so", "--for", "sm_80", "--output", "dist/libb.so",
                   "--threads", 1, "--json"]
        self.must(*command)
        new = tree(self.dist)
        self.each_failure(command, lambda status: self.assertEqual(
            tree(self.dist), new if status == "ok" else {}), lambda: restore(self.dist, {}))

    def test_pack_interrupted(self):
        old, new = self.released("old"), self.released()
        seen = self.each_failure(verb("pack", "--release", registry="registry.c"),
                                 lambda _: self.assertIn(tree(self.dist), (old, new)),
                                 lambda: restore(self.dist, old), [signal.SIGINT.value],
                                 is_system_call)
        self.assertEqual(seen, {None})

    def test_pack_killed(self):
        old, new = self.released("old"), self.released()

        def check(_):
            left = tree(self.dist)
            for name in old:
                self.assertIn(left[name], (old[name], new[name]))
            if left != old:
                whole = all(left[name] == new[name] for name in new)
                done = self.execute(*verb("verify", "--release", "--no-smoke"))
                self.assertEqual(done.returncode, 0 if whole else 1)
                self.must(*verb("pack", "--release"))
                self.assertEqual(tree(self.dist), new)

        self.each_failure(verb("pack", "--release"), check, lambda: restore(self.dist, old),
                          [signal.SIGKILL.value], is_system_call)

    def test_verify_release(self):
        files = self.released()
        self.each_failure(verb("verify", "--release"),
                          lambda _: self.assertEqual(tree(self.dist), files))

    def test_verify_release_never_passes_a_changed_byte(self):
        self.released()
        flip(self.part(".zip"))
        self.each_failure(verb("verify", "--release", threads=3),
                          lambda _: self.assertEqual(self.take_marks(), []), only=is_system_call,
                          plainly="integrity-failed", allowed={"release-mismatch", *NO_VERDICT})

    def installs(self):
        """The command, and its folder's parent as it stands before and after."""
        command, trees = verb("install", self.part(".zip"), "--to", "apps/b"), []
        for text in "old", "new":
            self.released(text)
            self.must(*command)
            trees.append(tree(self.dir / "apps"))
        return command, *trees

    def over_an_old_install(self, repack=False, **how):
        command, old, new = self.installs()
        apps = self.dir / "apps"
        if repack:
            shutil.make_archive(str(self.part("")), "zip", self.stage)

        def check(status):
            left = tree(apps)
            package = {name: data for name, data in left.items() if name[0] == "b"}
            self.assertIn(package, [old, new] if not status else [new if status == "ok" else old])
            if left != package:
                self.must(*command)
                self.assertEqual(tree(apps), new)

        self.each_failure(command, check, lambda: restore(apps, old), **how)

    def test_install(self):
        self.over_an_old_install()

    def test_install_of_a_repacked_zip(self):
        self.over_an_old_install(repack=True)

    def test_install_killed(self):
        self.over_an_old_install(ways=[signal.SIGKILL.value], only=is_system_call)

    def each_open(self, plainly="ok", check=lambda: None, **how):
        def check_retry(_):
            self.assertEqual(self.retried, plainly)
            check()

        self.build_host(source=FIXTURES / "retrying_host.c")
        self.each_failure([self.dir / "host"], check_retry, plainly=plainly, **how)

    def test_open(self):
        self.package()
        self.each_open(holds=1)  # its lock in the store

    def open_in_background(self, reset):
        self.package()
        # If glibc finds no memory while unloading, it keeps a lock that blocks other threads.
        self.env.update(IN_BACKGROUND="1", SPARE_LINKER="1")
        self.build_host("-Wl,--no-as-needed", self.scratch / "driver/libcuda.so.1",
                        source=FIXTURES / "retrying_host.c")
        self.spoil([self.dir / "host"], None)
        self.each_failure([self.dir / "host"], lambda _: self.assertEqual(self.retried, "ok"),
                          reset)

    def test_open_in_background(self):
        self.open_in_background(lambda: shutil.rmtree(self.dir / "cache", ignore_errors=True))

    def test_open_in_background_with_a_cached_pass(self):
        self.open_in_background(lambda: None)

    def test_open_with_a_probe_that_fails(self):
        self.package()
        self.each_open(inside="sidecar-probe", allowed=set(EXIT_CODES) - {"smoke-timeout"})

    def test_open_never_runs_a_changed_library(self):
        self.package()
        flip(self.stage / "libdep.so.1")
        self.each_open("integrity-failed", lambda: self.assertEqual(self.take_marks(), []))
