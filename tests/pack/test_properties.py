"""Seeded random trees: each gives one zip on any number of threads, and comes back unchanged."""

import os
import random
import shutil
import zipfile

from support import MIB, Project, noise, prose

PIECES = ["a", "B", "é", "日本", " ", "-", ".x", "'", "%", "🙂", "#", "0"]
EDGES = [0, 1, 4096, 32 << 10, 65535, 512 << 10, MIB, 2 * MIB]
TREES = int(os.environ.get("TREES", 8))


def contents(draw):
    size = max(0, draw.choice(EDGES) + draw.choice([-1, 0, 1, draw.randrange(5000)]))
    data = b""
    while len(data) < size:
        length, seed = draw.choice([100, 40_000, 300_000]), draw.random()
        data += draw.choice([lambda: noise(length, seed), lambda: bytes(length),
                             lambda: prose(5000, seed) * (length // 5000 + 1)])()
    return data[:size]


def files_of(folder):
    return {str(path.relative_to(folder)): (path.read_bytes(), path.stat().st_mode & 0o100)
            for path in folder.rglob("*") if path.is_file() and path.name != ".sidecar-installed"}


class Properties(Project):
    def grow(self, draw):
        shutil.rmtree(self.stage)
        for number in range(draw.randint(1, 12)):
            parts = ["".join(draw.choices(PIECES, k=draw.randint(1, 3))) + "d"
                     for _ in range(draw.randint(1, 4))]
            self.put("/".join(parts) + str(number), contents(draw), draw.choice([0o600, 0o775]))

    def test_any_tree_comes_back(self):
        for seed in range(TREES):
            with self.subTest(seed=seed):
                draw = random.Random(seed)
                self.grow(draw)
                self.pin(*['SIDECAR_COMPRESSION("store")'] * (seed % 4 == 3))
                zips = {self.sidecar("pack", "--release", "--threads", count)["sha256"]
                        for count in (1, 2, draw.randint(3, 40))}
                self.assertEqual(len(zips), 1)
                self.sidecar("verify", "--release")
                self.sidecar("install", self.part(".zip"), "--to", "to")
                self.assertTrue(files_of(self.dir / "to") == files_of(self.stage))
                with zipfile.ZipFile(self.part(".zip")) as archive:
                    self.assertIsNone(archive.testzip())
