"""A downloader without slots or queues: the scheduler hands out only what may be sent."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from scrapy import Request, Spider
from scrapy.core.downloader import Downloader
from scrapy.http import Response
from twisted.internet.defer import Deferred

from crawlproj.fetch.tickets import ticket_of
from crawlproj.fetch.tokens import with_tokens
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals import LeanMiddlewares

if TYPE_CHECKING:
    from scrapy.crawler import Crawler


class DirectDownloader(Downloader):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.middleware = LeanMiddlewares.from_crawler(crawler)
        self._send = with_tokens(Run.from_crawler(crawler), self.handlers.download_request_async)
        self._transfers: dict[Request, asyncio.Task[Response | Request]] = {}

    def fetch(self, request: Request, spider: Spider | None = None) -> Deferred[Response | Request]:
        self.active.add(request)
        task = self._transfers[request] = asyncio.ensure_future(self._fetch(request))
        return Deferred.fromFuture(task)

    async def _fetch(self, request: Request) -> Response | Request:
        try:
            return await self.middleware.download_async(self._send, request)
        finally:
            self.active.discard(request)
            del self._transfers[request]
            ticket_of(request).end_transfer()

    def needs_backout(self) -> bool:
        return len(self.active) >= self.total_concurrency

    async def stop(self) -> int:
        transfers = list(self._transfers.values())
        for task in transfers:
            task.cancel()
        await asyncio.gather(*transfers, return_exceptions=True)
        return len(transfers)
