"""Stores the link graph of what a guest fetches. Each finished run is a pass."""

from __future__ import annotations

import asyncio
import logging
from typing import TYPE_CHECKING

from scrapy import Request, signals
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from crawlproj.errors import CrawlError
from crawlproj.fetch.dns import real_ip
from crawlproj.fetch.tickets import Purpose, ticket_of
from crawlproj.frontier.journal import Journal
from crawlproj.items import Page
from crawlproj.reading.reader import Reader
from crawlproj.reading.sandbox import Sandbox
from crawlproj.runtime.components import Shared
from crawlproj.runtime.refusals import FetchError, Refused
from crawlproj.runtime.run import Run
from crawlproj.store.connection import Connection, Document
from crawlproj.store.ids import guid
from crawlproj.store.meta import FINISHED, RUNNING
from crawlproj.web.urls import resolve_key
from crawlproj.workers.passes import make_crawl

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

logger = logging.getLogger(__name__)


class Recorder(Shared):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._run = Run.from_crawler(crawler)
        self._sandbox = Sandbox(self._run.config.parse_bytes)
        self._reader = Reader(self._run, self._sandbox)
        self._connection = Connection(self._run.config)
        self._writing: asyncio.Task[None] | None = None
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._close, signals.spider_closed)

    async def _open(self) -> None:
        try:
            await self._connection.open()
            self._store, meta = await make_crawl(self._connection, self._run.options)
            self._pass: int = meta["pass"] + (meta["state"] != RUNNING)
            if meta["state"] != RUNNING:
                await self._store.meta.begin_pass(self._pass)
                await self._store.meta.set(state=RUNNING, options=self._run.options.given)
        except CrawlError as error:
            self._run.note_failure(error)
            raise CloseSpider("failed", error=True) from None
        self._journal = Journal(self._run, self._store, self._pass, _no_links, _no_frontier)
        self._writing = self._run.start_task(self._journal.periodic.run())

    async def wait_until_writable(self) -> None:
        if self._journal.is_full:
            await self._journal.flush()

    async def add_response(self, request: Request, response: Response, ip: str) -> None:
        if page := _page_of(request, ip):
            stored = await self._stored(page)
            await self._reader.read(response, page, stored)
            self._add(page, stored)

    async def add_failure(self, request: Request, reason: Refused | FetchError, ip: str) -> None:
        if page := _page_of(request, ip):
            stored = await self._stored(page)
            error = None if isinstance(reason, Refused) else reason.reason
            page.update(skipped=reason.skipped, error=error)
            if isinstance(reason, FetchError):
                page.keep_content(stored)
            self._add(page, stored)

    async def _stored(self, page: Page) -> Document | None:
        id = guid(page["url"])
        return (await self._store.pages.read([id])).get(id) if self._pass > 1 else None

    def _add(self, page: Page, stored: Document | None) -> None:
        page.continue_history(stored, self._pass)
        self._journal.add(page)

    async def _close(self, reason: str) -> None:
        self._sandbox.close()
        try:
            if self._writing:
                self._journal.periodic.stop()
                await self._writing
                await self._journal.flush()
                if reason == "finished":
                    counters = await self._store.pages.tally(self._pass)
                    await self._store.meta.end_pass(self._pass, FINISHED, counters)
        except CrawlError as error:
            self._run.note_failure(error)
        finally:
            await self._connection.close()
        if self._run.failure:
            logger.error("%s", self._run.failure)


def _page_of(request: Request, ip: str) -> Page | None:
    url = resolve_key(request.url)
    if url is None or request.method != "GET" or ticket_of(request).purpose is not Purpose.OWN:
        return None
    page = Page(url, real_ip(ip), None)
    page["depth"] = request.meta.get("depth", 0)
    return page


async def _no_links() -> int:
    return 0


async def _no_frontier(visits: object) -> None:
    """The guest's own scheduler decides what is fetched."""
