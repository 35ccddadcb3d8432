"""An update that is killed at each system call in turn, or in which that call fails."""

import signal

import injection
from serving import Fetching, tree

# The most that is saved between two checkpoints: 64 KiB, and then the rest of a deflate block.
SINCE_CHECKPOINT = 150000


class EveryCall(Fetching, injection.Injection):
    def choose(self, calls):
        return calls

    def update(self, *mirror, **how):
        def check(status):
            self.assertIn(tree(self.to), [old, new] if not status else
                          [new if status == "ok" else old])
            saved = sum(path.stat().st_size for name in ("backend", "lib/new", "*.part")
                        for path in self.to.parent.glob(f".sidecar-fetch-*/{name}"))
            second.sent = 0
            self.must(*fetch, *(mirror or ("--from", second.url)))
            self.holds("3")
            self.assertLess(second.sent, changed - saved + SINCE_CHECKPOINT)

        self.put("lib/new", self.large[:400000][::-1])
        self.publish("3")
        self.install_old()
        before, old, new = injection.tree(self.to.parent), self.trees["1"], self.trees["3"]
        changed = len(new["backend"]) + len(new["lib/new"])
        fetch = injection.verb("fetch", "--to", self.to, registry="3.o")
        # The first server may still be answering a request of the process that was killed.
        second = self.serve()
        return self.each_failure([*fetch, *mirror], check,
                                 lambda: injection.restore(self.to.parent, before), **how)

    def test_killed(self):
        self.assertIn(None, self.update(ways=[signal.SIGKILL.value], only=injection.is_system_call))

    def test_a_call_fails(self):
        self.assertLessEqual({"io-error", "out-of-memory", "download-failed"}, self.update(
            "--from", "dist", allowed={"download-failed", *injection.NO_VERDICT}))
