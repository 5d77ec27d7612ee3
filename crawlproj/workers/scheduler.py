"""The frontier as Scrapy sees it: a scheduler that hands out only requests that are due."""

import asyncio
from functools import cached_property, partial
from heapq import heappop, heappush
from itertools import count
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Any

from scrapy import Request, Spider
from scrapy.core.engine import EngineState
from scrapy.core.scheduler import BaseScheduler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.misc import build_from_crawler, load_object

from crawlproj.errors import CrawlError
from crawlproj.fetch.access import Access
from crawlproj.frontier.interface import serve
from crawlproj.runtime.components import Shared
from crawlproj.runtime.periodic import Periodic
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals import responses_in_hand, wake_engine
from crawlproj.store.connection import Connection, Document
from crawlproj.web.urls import origin_of
from crawlproj.workers.membership import Membership
from crawlproj.workers.passes import open_crawl, open_pass, read_outcome
from crawlproj.workers.worker import Worker

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from twisted.internet.defer import Deferred

_MAX_IN_HAND = 512  # so that a user's slow pipeline slows the crawl, and does not fill memory
# Requests for one turn of the loop. In larger waves, this process and the parser's take turns.
_LONGEST_BURST = 16
_WATCH_SECONDS = 0.1
# How long a stopping run waits for open requests, and then for an unreachable MongoDB.
_GRACE_SECONDS = 2.0


class FrontierScheduler(Shared, BaseScheduler):
    supports_skip_dupefilter_once = True
    worker: Worker

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._run = Run.from_crawler(crawler)
        self.connection: Connection | None = None
        self.outcome: Document | None = None  # as it was when this worker left
        self.is_open = False
        self._membership: Membership | None = None
        self._own_requests: list[tuple[int, int, Request]] = []
        self._order = count()
        self._wake = partial(wake_engine, crawler)
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = inf
        self._burst = 0
        self._periodics: dict[Periodic, asyncio.Task[None]] = {}
        self._stopping_since: float | None = None

    def open(self, spider: Spider) -> Deferred[None]:
        self._spider: Any = spider
        return deferred_from_coro(self._open())

    async def _open(self) -> None:
        self._started = monotonic()
        self._spider.warm_up()
        opening = asyncio.ensure_future(self._join())
        # Scrapy holds a Ctrl-C back until the spider is open, and seeding may take a while.
        while self.crawler.crawling and not opening.done():
            await asyncio.wait([opening], timeout=_WATCH_SECONDS)
        if opening.cancel():
            await self.crawler.engine.close_spider_async(reason="shutdown")
            return
        try:
            await opening
        except CrawlError as error:
            # Not by raising CloseSpider, after which Scrapy trips over its unopened scraper.
            self._run.note_failure(error)
            await self.crawler.engine.close_spider_async(reason="failed", error=True)

    async def _join(self) -> None:
        run = self._run
        self.connection = Connection(run.config)
        await self.connection.open()
        store = await open_crawl(self.connection, run.config, run.options)
        self._membership = membership = Membership(store.workers, run.config.lease_seconds)
        await membership.beat()
        self._start(Periodic(self._beat, lambda: membership.beat_seconds))
        meta = await open_pass(store, run.options, membership)
        self.worker = Worker(run, store, meta, membership, self._spider, self._wake)
        Access.from_crawler(self.crawler).first_origin = origin_of(meta["first_seed"])
        serve(self.crawler, self.worker)
        self.is_open = True
        self._start(Periodic(self._watch, lambda: _WATCH_SECONDS))

    def _start(self, periodic: Periodic) -> None:
        self._periodics[periodic] = self._run.start_task(periodic.run())

    async def _beat(self) -> None:
        assert self._membership is not None
        await self._membership.beat()
        self._wake()

    async def _watch(self) -> None:
        """Keep the time limit, and keep a stop from waiting on slow servers."""
        now, limit = monotonic(), self._run.options.time_limit
        if self.crawler.engine.state is not EngineState.SPIDER_CLOSING:
            if limit is not None and now - self._started > limit:
                self._run.stop("time_limit")
        elif self._stopping_since is None:
            self._stopping_since = now
        elif now - self._stopping_since > _GRACE_SECONDS:
            self._run.stop("shutdown", drop_requests=True)
            self._run.out_of_patience.set()

    def enqueue_request(self, request: Request) -> bool:
        """A subclass's own requests pass the same gate, but wait in memory only."""
        is_exempt = request.meta.pop("skip_dupefilter_once", False) or request.dont_filter
        if not is_exempt and self._duplicates.request_seen(request):
            self._duplicates.log(request, self._spider)
            return False
        heappush(self._own_requests, (-request.priority, next(self._order), request))
        return True

    @cached_property
    def _duplicates(self) -> BaseDupeFilter:
        kind = load_object(self.crawler.settings["DUPEFILTER_CLASS"])
        duplicates: BaseDupeFilter = build_from_crawler(kind, self.crawler)
        return duplicates

    def next_request(self) -> Request | None:
        if request := self._next_own() or self._next_visit():
            for stat in ("scheduler/enqueued", "scheduler/dequeued"):
                self.crawler.stats.inc_value(stat)
        return request

    def _next_own(self) -> Request | None:
        """These wait for their turns in the downloader, so they get only half of it."""
        downloader = self.crawler.engine.downloader
        if self._own_requests and 2 * len(downloader.active) < downloader.total_concurrency:
            return heappop(self._own_requests)[2]
        return None

    def _next_visit(self) -> Request | None:
        burst, self._burst = self._burst, 0
        if self._spider.is_saturated:
            return None
        if not burst and responses_in_hand(self.crawler) > _MAX_IN_HAND:
            return None
        if burst == _LONGEST_BURST:
            self._wake()
            return None
        now = monotonic()
        if visit := self.worker.take(now):
            self._burst = burst + 1
            request: Request = self._spider.request_for(visit)
            visit.request_id = request.id
            return request
        due = self.worker.window.next_due()
        if now < due < inf and not now < self._timer_due <= due:
            if self._timer:
                self._timer.cancel()
            self._timer_due = due
            self._timer = asyncio.get_running_loop().call_later(due - now, self._ring)
        return None

    def _ring(self) -> None:
        self._timer_due = inf
        self._wake()

    def has_pending_requests(self) -> bool:
        self.worker.notice_lull()  # the engine asks only when it has nothing in hand
        return bool(self._own_requests) or not self.worker.is_over

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    async def _close(self) -> None:
        leaving = asyncio.ensure_future(self._leave())
        try:
            while not leaving.done():
                await asyncio.wait([leaving], timeout=_GRACE_SECONDS)
                if not leaving.done() and self.connection:
                    await self.connection.expect_answer(_GRACE_SECONDS / 2)
            await leaving
        except CrawlError as error:
            leaving.cancel()
            self._run.note_failure(error)
        finally:
            for task in self._periodics.values():
                task.cancel()
            if self.connection:
                await self.connection.close()

    async def _leave(self) -> None:
        if self.is_open:
            await self.worker.stop()
            self.outcome = await read_outcome(self.worker.store)
        for periodic in self._periodics:
            periodic.stop()
        await asyncio.gather(*self._periodics.values(), return_exceptions=True)
        if self._membership:
            await self._membership.leave()
