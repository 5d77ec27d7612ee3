"""How a host is doing: when to hold back, to slow down, and to give it up."""

from math import inf
from time import monotonic

from crawlproj.runtime.refusals import FetchError, Trouble

# Rounds of failure in a row, each with twice the pause, after which a host is given up.
_ROUNDS = {Trouble.UNREACHABLE: 6, Trouble.TIMEOUT: 5, Trouble.PUSHBACK: 8, Trouble.BROKEN: 4}
_ROUNDS_IF_NEVER_REACHED = 3
_WARM_UP_RESPONSES = 3
_LEAST_SLOWDOWN = 0.2
_MOST_SLOWDOWN = 30.0


class Health:
    def __init__(self) -> None:
        self.reached = False
        self.strikes = 0
        self.given_up: FetchError | None = None
        self.unreachable_ips: set[str] = set()
        self._struck_at = -inf
        self._paused_seconds = 0.0
        self._responses = 0
        self.latency = 0.0
        self._usual_latency = inf

    @property
    def in_doubt(self) -> bool:
        """While so, one request at a time finds out whether the host answers."""
        return (self.strikes > 0 or not self.reached) and not self.given_up

    def answered(self, began: float) -> None:
        self.reached = True
        if self.strikes and began > self._struck_at:
            self.strikes, self._paused_seconds = 0, 0.0
            self.unreachable_ips.clear()

    def strike(self, error: FetchError, began: float, pause: float, longest_pause: float) -> None:
        """Count a failure. Requests that were already under way fail together, as one round."""
        if began < self._struck_at:
            return
        self._struck_at = monotonic()
        self.strikes += 1
        self._paused_seconds += pause
        answers = self.reached or error.trouble in (Trouble.PUSHBACK, Trouble.BROKEN)
        rounds = _ROUNDS.get(error.trouble, 1) if answers else _ROUNDS_IF_NEVER_REACHED
        if (
            error.trouble is Trouble.FINAL
            or self.strikes >= rounds
            or self._paused_seconds > 3 * longest_pause
        ):
            self.given_up = FetchError(error.reason, Trouble.FINAL, skipped=error.skipped)

    def forgive(self) -> None:
        """Take back the last strike, which was against an address rather than the host."""
        self.strikes, self.given_up = max(0, self.strikes - 1), None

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
