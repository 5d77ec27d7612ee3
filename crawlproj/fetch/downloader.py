"""A downloader without slots or queues: the scheduler hands out only what may be sent."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from scrapy import Request, Spider, signals
from scrapy.core.downloader import Downloader
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from twisted.internet.defer import Deferred

from crawlproj.fetch.tickets import TICKET, Purpose, Ticket, ticket_of
from crawlproj.fetch.tokens import with_tokens
from crawlproj.runtime.machine import requests_allowed
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals import LeanMiddlewares, has_listener
from crawlproj.runtime.stats import count_exception, count_request, count_response

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

_MOST_REPLACEMENTS = 20


class DirectDownloader(Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.middleware = LeanMiddlewares.from_crawler(crawler)
        self._send = with_tokens(Run.from_crawler(crawler), self.handlers.download_request_async)
        self._transfers: dict[Request, asyncio.Task[Response | Request]] = {}
        self.total_concurrency = min(self.total_concurrency or 1 << 30, requests_allowed())

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        ticket = ticket_of(request)
        if ticket.purpose is Purpose.PAGE and ticket.request_id != request.id:  # a copied meta
            request.meta[TICKET] = Ticket(Purpose.OWN, opened_address=ticket.address)
        self.active.add(request)
        task = self._transfers[request] = asyncio.ensure_future(self._fetch(request))
        return Deferred.fromFuture(task)

    async def _fetch(self, request: Request) -> Response | Request:
        ticket = ticket_of(request)
        try:
            result = await self.middleware.download_async(self._download_and_count, request)
            if isinstance(result, Request) and ticket.purpose is Purpose.PAGE:
                return await self._fetch_in_place(request, result)
            return result
        finally:
            self.active.discard(request)
            del self._transfers[request]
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
        stats, spider = self.crawler.stats, self.crawler.spider
        self._signal(signals.request_reached_downloader, request=request, spider=spider)
        try:
            response = await self._send(request)
        except Exception as error:
            count_exception(stats, request, error)
            raise
        finally:
            self._signal(signals.request_left_downloader, request=request, spider=spider)
        count_request(stats, request)
        count_response(stats, response)
        self._signal(signals.response_downloaded, response=response, request=request, spider=spider)
        return response

    def _signal(self, signal: object, **arguments: object) -> None:
        if has_listener(self.crawler, signal):
            self.signals.send_catch_log(signal, **arguments)

    def needs_backout(self) -> bool:
        return len(self.active) >= self.total_concurrency

    async def stop(self) -> int:
        transfers = list(self._transfers.values())
        for task in transfers:
            task.cancel()
        await asyncio.gather(*transfers, return_exceptions=True)
        return len(transfers)
