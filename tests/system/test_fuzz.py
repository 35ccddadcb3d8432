"""Replays each fuzz target's seeds, and the inputs that fuzzing has found."""

from fuzz.seeds import write_seeds
from support import BUILD, ROOT, Project


class Replay(Project):
    def replay(self, target):
        write_seeds(target, self.dir / target)
        kept = (ROOT / "tests/fuzz/corpus" / target).glob("*")
        paths = [*(self.dir / target).iterdir(), *kept]
        verdicts = self.must(BUILD / "replay" / target, *paths).split()
        self.assertEqual({path.name: verdict == "ok" for path, verdict in zip(paths, verdicts)},
                         {path.name: path.name.startswith("good") for path in paths})


for source in (ROOT / "tests/fuzz/targets").glob("*.c"):
    setattr(Replay, f"test_{source.stem}", lambda self, target=source.stem: self.replay(target))
