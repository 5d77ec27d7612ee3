"""A downloader without slots or queues: the scheduler hands out only what may be sent."""

import asyncio
from typing import TYPE_CHECKING, Any

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from twisted.internet.defer import Deferred

from crawlproj.fetch.tickets import TICKET, Purpose, Ticket, ticket_of
from crawlproj.fetch.tokens import with_tokens
from crawlproj.runtime.machine import requests_allowed
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals import send_if_heard
from crawlproj.runtime.scrapy_internals.chains import LeanMiddlewares
from crawlproj.runtime.scrapy_internals.engine import RequestTasks
from crawlproj.runtime.stats import count_exception, count_request, count_response

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

_MOST_REPLACEMENTS = 20


class DirectDownloader(Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.middleware = LeanMiddlewares.from_crawler(crawler)
        self._send = with_tokens(Run.from_crawler(crawler), self.handlers.download_request_async)
        self._transfers: dict[Request, asyncio.Task[Any]] = {}
        self._has_stopped = False
        self.total_concurrency = min(self.total_concurrency or 1 << 30, requests_allowed())
        crawler.signals.connect(self._take_scheduled_requests, signals.spider_opened)

    def _take_scheduled_requests(self) -> None:
        self._tasks = RequestTasks(self.crawler, self._fetch)

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        """Only the requests that something awaits come this way."""
        self.active.add(request)
        return Deferred.fromFuture(asyncio.ensure_future(self._fetch(request)))

    async def _fetch(self, request: Request) -> Response | Request:
        ticket = ticket_of(request)
        if ticket.purpose is Purpose.PAGE and ticket.request_id != request.id:  # a copied meta
            ticket = request.meta[TICKET] = Ticket(Purpose.OWN, opened_address=ticket.address)
        try:
            if self._has_stopped or not (task := asyncio.current_task()):
                raise asyncio.CancelledError
            self._transfers[request] = task
            result = await self.middleware.download_async(self._download_and_count, request)
            if isinstance(result, Request) and ticket.purpose is Purpose.PAGE:
                return await self._fetch_in_place(request, result)
            return result
        finally:
            self.active.discard(request)
            self._transfers.pop(request, None)
            ticket.end_transfer()

    async def _fetch_in_place(self, request: Request, replacement: Request) -> Response:
        """A middleware answered a visit with another request, whose response then stands for it."""
        visit = ticket_of(request)
        for _ in range(_MOST_REPLACEMENTS):
            own = Ticket(Purpose.OWN, opened_address=visit.address)
            replacement.meta[TICKET] = visit if replacement.url == request.url else own
            try:
                result = await self.middleware.download_async(self._download_and_count, replacement)
            finally:
                own.end_transfer()
            if isinstance(result, Response):
                return result.replace(url=request.url, request=request)
            replacement = result
        raise IgnoreRequest("a middleware keeps replacing the request")

    async def _download_and_count(self, request: Request) -> Response:
        crawler = self.crawler
        stats, spider = crawler.stats, crawler.spider
        send_if_heard(crawler, signals.request_reached_downloader, request=request, spider=spider)
        try:
            response = await self._send(request)
        except Exception as error:
            count_exception(stats, request, error)
            raise
        finally:
            send_if_heard(crawler, signals.request_left_downloader, request=request, spider=spider)
        count_request(stats, request)
        count_response(stats, response)
        send_if_heard(
            crawler, signals.response_downloaded, response=response, request=request, spider=spider
        )
        return response

    def needs_backout(self) -> bool:
        return len(self.active) >= self.total_concurrency

    async def stop(self) -> int:
        self._has_stopped = True
        transfers = list(self._transfers.values())
        for task in transfers:
            task.cancel()
        await asyncio.gather(*transfers, return_exceptions=True)
        return len(transfers)
