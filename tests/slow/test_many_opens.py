"""Nothing hangs or piles up in a host that runs for long."""

from runtime import test_guest


class ManyOpens(test_guest.Busy):
    def test_two_thousand_among_forks_and_loads(self):
        self.open_among_forks_and_loads(2000)
