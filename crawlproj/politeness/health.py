"""How a host is doing: whether it answers, how fast, and when to stop waiting for it.

Failures alone do not show that a host is down, since they may be those of a few URLs. It is down
when it cannot be reached, or when a URL that worked, its witness, fails too.
"""

from math import inf

from crawlproj.runtime.refusals import FetchError, Trouble

# Rounds of failure, each with twice the pause, for a host that is not worth a long wait.
_ROUNDS = {Trouble.FINAL: 1, Trouble.OURS: 6, Trouble.PUSHBACK: 6, Trouble.BROKEN: 4}
_USUAL_ROUNDS = 3
_MOST_ADDRESSES = 4
_WARM_UP_RESPONSES = 3
_LEAST_SLOWDOWN = 0.2
_MOST_SLOWDOWN = 30.0


class Health:
    def __init__(self) -> None:
        self.reached = False
        self.witness: str | None = None  # the last URL that it served
        self.strikes = 0  # rounds of failure since it last answered well
        self.down_since: float | None = None
        self.has_lapsed = False  # whether a failure of it has turned out to be a passing one
        self.given_up: FetchError | None = None
        self.unreachable_ips: set[str] = set()
        self._struck_at = -inf
        self._responses = 0
        self.latency = 0.0
        self._usual_latency = inf

    @property
    def in_doubt(self) -> bool:
        """While so, one request at a time finds out whether the host answers."""
        return (self.strikes > 0 or not self.reached) and not self.given_up

    def answered(self, began: float) -> None:
        """An answer to a request that set out before the last failure proves nothing."""
        self.reached = True
        if self.strikes and began > self._struck_at:
            self.strikes, self.down_since = 0, None
            self.unreachable_ips.clear()

    def strike(self, began: float, now: float) -> None:
        """Count a failure. Requests that were already under way fail together, as one round."""
        if began >= self._struck_at or not self.strikes:
            self._struck_at = now
            self.strikes += 1

    def is_hopeless(self, error: FetchError, now: float, patience: float | None) -> bool:
        """Note that the host is down, and say whether it has been so for too long.

        Without `patience` in seconds, that is a few rounds.
        """
        self.has_lapsed = True
        if self.down_since is None:
            self.down_since = now
        if patience is None or error.trouble is Trouble.FINAL:
            return self.strikes >= _ROUNDS.get(error.trouble, _USUAL_ROUNDS)
        return now - self.down_since >= patience

    def forgive(self) -> None:
        """Take back a strike that was against one address of several. Rotating ones run out."""
        if len(self.unreachable_ips) <= _MOST_ADDRESSES:
            self.strikes = max(0, self.strikes - 1)

    def slowdown(self, latency: float) -> float:
        """The gap to keep: how far answers now take longer than twice what is usual here."""
        self._responses += 1
        self.latency += (latency - self.latency) / min(self._responses, 4)
        if self._responses < _WARM_UP_RESPONSES:
            return 0.0
        usual = min(self._usual_latency, self.latency)
        self._usual_latency = usual + (self.latency - usual) / 100
        excess = self.latency - 2 * usual
        return min(excess, _MOST_SLOWDOWN) if excess > _LEAST_SLOWDOWN else 0.0
