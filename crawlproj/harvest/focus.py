"""Spends a harvest's budget on the hosts that yield, by making the others wait while those work.

A host is never asked sooner than its delay allows: a request can only be held back. It is held only
while a much better host is at work, or while much of the budget is already under way.
"""

from collections import deque
from dataclasses import dataclass, field
from math import inf
from sys import maxsize

from cachetools import LRUCache

from crawlproj.frontier.intake import Intake
from crawlproj.frontier.precedence import SECONDS_TO_FOLLOW, Precedence
from crawlproj.frontier.window import MAX_HOSTS, UNDER_WAY, Host
from crawlproj.harvest.relevance import HOLDS_DOCUMENTS, ON_TOPIC
from crawlproj.store.entries import PROMISES, Entry

_WORTH = {ON_TOPIC: 0.2, HOLDS_DOCUMENTS: 1.0}
_WORTH_OF_A_PROMISE = 0.25
_BENEFIT_OF_THE_DOUBT = 0.5  # in documents, which a host is granted before it has shown any
_FADING = 0.95  # for each page, so that a host whose documents are all found loses its rank
_MUCH_BETTER = 2
_EXPLORING = 0.1  # requests for hosts that would have to wait, for each of the others
_MOST_SAVED_UP = 10
_LONGEST_AWAITED_SECONDS = 5.0
_ENTRIES_AWAITED = 8
# A request that is under way has taught nothing yet, so only a part of the budget may be.
_PARTS_OF_THE_BUDGET = 50
_FEWEST_UNDER_WAY = 16
_STALLED_SECONDS = 2.0


@dataclass(slots=True)
class _Record:
    requests: float = 0.0
    pages: float = 0.0
    worth: float = 0.0


@dataclass(slots=True)
class _Effort:
    """A host's latest requests."""

    expected: float = 0.0
    began: float = 0.0
    entries: deque[Entry] = field(default_factory=lambda: deque(maxlen=_ENTRIES_AWAITED))


class HostFocus(Precedence):
    def __init__(self, delay: float, budget: int | None, intake: Intake) -> None:
        self._period = 2 * delay + SECONDS_TO_FOLLOW
        self._intake = intake
        self._records: LRUCache[str, _Record] = LRUCache(8 * MAX_HOSTS)
        self._efforts: dict[Host, _Effort] = {}  # of the hosts that are at work
        self._best_host: Host | None = None
        self._best = 0.0
        self._period_ends = -inf
        self._explorations = 0.0
        self._most_under_way = max(_FEWEST_UNDER_WAY, (budget or maxsize) // _PARTS_OF_THE_BUDGET)
        self._under_way: deque[tuple[float, Entry]] = deque()

    def note_page(self, origin: str, relevance: int) -> None:
        record = self._record(origin)
        record.pages = record.pages * _FADING + 1
        record.worth = record.worth * _FADING + _WORTH.get(relevance, 0.0)

    def start_time(self, host: Host, entry: Entry, now: float) -> float:
        start = super().start_time(host, entry, now)
        if start > now or entry.sent or entry.is_sitemap or not entry.needs_request:
            return start
        if self._is_too_far_ahead(now):
            return now + SECONDS_TO_FOLLOW / 2
        if now >= self._period_ends:
            self._begin_period(now)
        record = self._record(host.origin)
        promised = _WORTH_OF_A_PROMISE * len(entry.lead.marks.intersection(PROMISES))
        expected = min(1.0, (record.worth + promised) / (record.pages + 1))
        hoped = expected + _BENEFIT_OF_THE_DOUBT / (record.requests + 1)
        if _MUCH_BETTER * hoped >= self._best or host is self._best_host:
            self._explorations = min(self._explorations + _EXPLORING, _MOST_SAVED_UP)
        elif self._explorations >= 1:
            self._explorations -= 1
        else:
            return self._period_ends
        record.requests += 1
        self._under_way.append((now, entry))
        effort = self._efforts.get(host) or self._efforts.setdefault(host, _Effort())
        effort.expected, effort.began = expected, now
        effort.entries.append(entry)
        if expected > self._best:
            self._best_host, self._best = host, expected
        return now

    def _is_too_far_ahead(self, now: float) -> bool:
        while self._under_way and now - self._under_way[0][0] > _STALLED_SECONDS:
            self._under_way.popleft()
        if len(self._under_way) >= self._most_under_way:
            self._under_way = deque(each for each in self._under_way if each[1].stage == UNDER_WAY)
        return len(self._under_way) >= self._most_under_way

    def _begin_period(self, now: float) -> None:
        self._period_ends = now + self._period
        efforts = self._efforts = {
            host: effort
            for host, effort in self._efforts.items()
            if now - effort.began < _LONGEST_AWAITED_SECONDS + self._period
            and self._is_at_work(host, effort)
        }
        self._best_host = max(efforts, key=lambda host: efforts[host].expected, default=None)
        self._best = efforts[self._best_host].expected if self._best_host else 0.0

    def _is_at_work(self, host: Host, effort: _Effort) -> bool:
        """By its state and not by the clock, which a busy machine would outrun."""
        if not host.present or host.clock.next_free() > self._period_ends:
            return False
        has_more = host.head() or host.horizon < inf or self._intake.unchecked
        return bool(has_more) or any(entry.stage == UNDER_WAY for entry in effort.entries)

    def _record(self, origin: str) -> _Record:
        return self._records.get(origin) or self._records.setdefault(origin, _Record())
