"""Spends a harvest's budget on the hosts that yield, by making the others wait while those work.

A host is never asked sooner than its delay allows: a request can only be held back. It is held only
while a much better host has just been asked, so a crawl with none goes on at full speed.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from cachetools import LRUCache

from crawlproj.frontier.precedence import SECONDS_TO_FOLLOW, Precedence
from crawlproj.frontier.window import MAX_HOSTS, UNDER_WAY, Host
from crawlproj.harvest.relevance import HOLDS_DOCUMENTS, ON_TOPIC
from crawlproj.store.entries import PROMISES, Entry

_WORTH = {ON_TOPIC: 0.2, HOLDS_DOCUMENTS: 1.0}
_WORTH_OF_A_PROMISE = 0.25
_BENEFIT_OF_THE_DOUBT = 1.0  # in documents, which a host is granted before it has shown any
_FADING = 0.95  # for each page, so that a host whose documents are all found loses its rank
_MUCH_BETTER = 2
_EXPLORING = 0.1  # requests for hosts that would have to wait, for each of the others
_MOST_SAVED_UP = 10
_LONGEST_AWAITED_SECONDS = 5.0


@dataclass(slots=True)
class _Record:
    requests: float = 0.0
    pages: float = 0.0
    worth: float = 0.0


class HostFocus(Precedence):
    def __init__(self, delay: float) -> None:
        self._period = 2 * delay + SECONDS_TO_FOLLOW
        self._records: LRUCache[str, _Record] = LRUCache(8 * MAX_HOSTS)
        # The best yield that was expected of a request in this period, and in the one before.
        self._best = self._best_before = 0.0
        self._period_ends = -inf
        self._awaited: list[tuple[Entry, float, float]] = []  # with its yield and when it began
        self._explorations = 0.0

    def note_page(self, origin: str, relevance: int) -> None:
        record = self._record(origin)
        record.pages = record.pages * _FADING + 1
        record.worth = record.worth * _FADING + _WORTH.get(relevance, 0.0)

    def start_time(self, host: Host, entry: Entry, now: float) -> float:
        start = super().start_time(host, entry, now)
        if start > now or entry.sent or entry.is_sitemap or not entry.needs_request:
            return start
        if now >= self._period_ends:
            self._begin_period(now)
        record = self._record(host.origin)
        promised = _WORTH_OF_A_PROMISE * len(entry.lead.marks.intersection(PROMISES))
        expected = min(1.0, (record.worth + promised) / (record.pages + 1))
        hoped = expected + _BENEFIT_OF_THE_DOUBT / (record.requests + 1)
        if _MUCH_BETTER * hoped >= max(self._best, self._best_before):
            self._explorations = min(self._explorations + _EXPLORING, _MOST_SAVED_UP)
        elif self._explorations >= 1:
            self._explorations -= 1
        else:
            return self._period_ends
        record.requests += 1
        if expected:
            self._best = max(self._best, expected)
            self._awaited.append((entry, expected, now))
        return now

    def _begin_period(self, now: float) -> None:
        """A page that is still being fetched or judged keeps its host at work, for a while."""
        self._best_before = self._best if now < self._period_ends + self._period else 0.0
        self._awaited = [
            (entry, expected, began)
            for entry, expected, began in self._awaited
            if entry.stage == UNDER_WAY and now - began < _LONGEST_AWAITED_SECONDS
        ]
        self._best = max((expected for _, expected, _ in self._awaited), default=0.0)
        self._period_ends = now + self._period

    def _record(self, origin: str) -> _Record:
        return self._records.get(origin) or self._records.setdefault(origin, _Record())
