"""`sidecar fetch` without --to."""

from pathlib import Path

from serving import Fetching, tree
from support import flip


class IntoStore(Fetching):
    def command(self, *more, version="2"):
        return ["fetch", "--store", self.store, "--registry", f"{version}.o", *more]

    def stored(self, version="2"):
        """Fetches a version, and returns its folder and how many bytes that took."""
        answer = self.sidecar(*self.command(version=version))
        folder = self.local_path(answer["path"])
        self.assertEqual(tree(folder), self.trees[version])
        self.assertEqual({path.name for path in self.store.glob("*/*/*/*")}, {"_"})
        return folder, answer["downloaded_bytes"]

    def local_path(self, path):
        """Under Wine, the program's paths start with a drive."""
        return Path(path.replace("\\", "/").removeprefix("Z:"))

    def states(self):
        return [package["state"]
                for package in self.sidecar("store", "--store", self.store)["packages"]]

    def test_a_first_fetch_then_an_update_then_nothing(self):
        first, _ = self.stored("1")
        second, downloaded = self.stored()
        self.assertLess(downloaded, 101000)
        self.assertEqual(tree(first), self.trees["1"])
        self.server.requests.clear()
        self.assertEqual((self.stored(), self.server.requests), ((second, 0), []))
        self.sidecar("doctor", "--store", self.store, "--registry", "2.o")

    def test_versions_share_their_unchanged_files(self):
        (first, _), (second, _) = self.stored("1"), self.stored()
        self.assertTrue((first / "lib/large").samefile(second / "lib/large"))

    def test_versions_share_room_even_during_the_fetch(self):
        small = self.in_namespace('mount -t tmpfs -o mode=755,size=2m none "$XDG_CACHE_HOME"')
        self.must(*small, "sh", "-ec", 'for v in 1 2; do "$0" "$@" --registry $v.o; done',
                  self.program, "fetch", "--store", self.store)
        self.assertLess(self.server.sent, len(self.large) + 250000)

    def test_only_what_is_damaged_is_fetched_again(self):
        folder, _ = self.stored()
        (folder / "backend").chmod(0o644)
        flip(folder / "backend")
        (folder / "extra").write_text("extra")
        self.assertIn(self.stored()[1], range(100000, 101000))

    def test_it_continues_after_a_kill(self):
        self.server.behaviour = lambda request: request.serve(stop_after=1000000, stall=True)
        run = self.start()
        self.wait_until(lambda: any(path.stat().st_size > 2 * len(self.large) // 3
                                    for path in self.store.glob("*/*/*/.sidecar-fetch-*/*.part")))
        run.kill()
        run.wait()
        self.assertEqual(self.states(), ["incomplete"])
        self.sidecar("doctor", "--store", self.store, "--registry", "2.o", status="package-missing")
        self.start_over()
        self.assertLess(self.stored()[1], self.zip.stat().st_size // 2)

    def test_two_fetches_at_once_download_once(self):
        self.assertEqual([run.wait() for run in [self.start(), self.start()]], [0, 0])
        self.assertLess(self.server.sent, 1.2 * self.zip.stat().st_size)
        self.assertEqual(self.stored()[1], 0)

    def test_a_failure_leaves_no_package(self):
        self.zip.unlink()
        self.sidecar(*self.command(), status="download-failed")
        self.assertEqual(self.states(), [])
        self.sidecar(*self.command("--to", "somewhere"), status="usage", saying="--store")
