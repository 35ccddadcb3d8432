"""A message that the host or the probe cannot send ends the open at once, not at the timeout."""

import injection
from support import FIXTURES


class LostMessages(injection.Injection):
    ways = ["once", "onward"]

    def choose(self, calls):
        return calls

    def lose_each_message(self, statuses, inside=None):
        self.package()
        self.env["FAIL_ONLY"] = "sendmsg"
        self.build_host(source=FIXTURES / "retrying_host.c")
        seen = self.each_failure([self.dir / "host"],
                                 lambda _: self.assertEqual(self.retried, "ok"),
                                 inside=inside, allowed=statuses)
        self.assertEqual(seen - {"ok"}, statuses)

    def test_each_message_of_the_probe(self):
        self.lose_each_message({"probe-unavailable", "driver-failed", "smoke-crashed"},
                               inside="sidecar-probe")

    def test_each_message_of_the_host(self):
        self.env.update(WANT_FILE="sub/data", WANT_TEXT="data")
        self.lose_each_message({"probe-unavailable", "out-of-memory"})
