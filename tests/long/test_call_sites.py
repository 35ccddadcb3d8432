"""Makes each kind of allocation and system call fail, one at a time."""

import injection


class EachCallSite(injection.Scenarios, injection.Injection):
    def choose(self, calls):
        """The first call from each chain of callers. `make test-slow` takes every call."""
        return {call[2]: call for call in reversed(calls)}.values()
