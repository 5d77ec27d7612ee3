"""The sandboxes in which a crawler parses its pages: one, and more if they would have a core."""

import asyncio
from collections.abc import Callable
from operator import attrgetter
from time import monotonic, process_time

from scrapy import signals
from scrapy.crawler import Crawler

from crawlproj.reading.sandbox import Sandbox
from crawlproj.runtime.components import Shared
from crawlproj.runtime.machine import usable_cores
from crawlproj.runtime.run import Run

_MOST_PARSERS = 4
_BACKLOG_BYTES = 256 * 1024
_REVIEW_SECONDS = 0.15
_BUSY_SHARE = 0.6  # of a core: a crawler that uses more could not feed another parser


class Parsers(Shared):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._max_bytes = Run.from_crawler(crawler).config.parse_bytes
        self._sandboxes = [Sandbox(self._max_bytes)]
        self._most = min(_MOST_PARSERS, usable_cores())
        self._backlog_since: tuple[float, float | None] | None = None  # by the clock, in CPU time
        self._is_closed = False
        crawler.signals.connect(self._close, signals.spider_closed)

    def start(self) -> None:
        self._sandboxes[0].start()

    @property
    def waiting_bytes(self) -> int:
        """For the parser that the next page would go to."""
        return self._least_busy().waiting_bytes

    def call[T](
        self, seconds: float, function: Callable[..., T], *arguments: object
    ) -> asyncio.Future[T]:
        sandbox = self._least_busy()
        if sandbox.waiting_bytes < _BACKLOG_BYTES:
            self._backlog_since = None
        elif len(self._sandboxes) < self._most and not self._is_closed:
            self._review_backlog()
        return sandbox.call(seconds, function, *arguments)

    def _least_busy(self) -> Sandbox:
        first, *others = self._sandboxes
        if not others:
            return first
        ready = (sandbox for sandbox in others if sandbox.is_ready)
        return min(first, *ready, first, key=attrgetter("waiting_bytes"))

    def _review_backlog(self) -> None:
        now = monotonic()
        if self._backlog_since is None or not self._sandboxes[-1].is_ready:
            self._backlog_since = now, None
        elif (seconds := now - self._backlog_since[0]) > _REVIEW_SECONDS:
            # Reading the CPU clock is a slow call, so only a backlog that has lasted pays for it.
            used, before = process_time(), self._backlog_since[1]
            self._backlog_since = now, used
            if before is not None and used - before < _BUSY_SHARE * seconds:
                self._sandboxes.append(Sandbox(self._max_bytes))
                self._sandboxes[-1].start()

    def _close(self) -> None:
        self._is_closed = True
        for sandbox in self._sandboxes:
            sandbox.close()
