"""The `links` spider: pages and their link graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

from scrapy import Request, Spider, signals
from scrapy.http import HtmlResponse, Response
from scrapy.settings import BaseSettings

from crawlproj.addon import use_frontier
from crawlproj.config.options import Options
from crawlproj.fetch.handler import header
from crawlproj.fetch.tickets import TICKET
from crawlproj.items import Page
from crawlproj.reading.early_links import follow_early
from crawlproj.reading.following import Follower
from crawlproj.reading.reader import Reader
from crawlproj.reading.rendering import Renderer
from crawlproj.reading.sitemaps import SitemapFollower
from crawlproj.runtime.refusals import AlreadyStored, FetchError, LeftOut, Postponed, Refused
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals import has_listener
from crawlproj.store.entries import SEED
from crawlproj.workers.scheduler import FrontierScheduler

if TYPE_CHECKING:
    from asyncio import Task

    from twisted.python.failure import Failure

    from crawlproj.frontier.window import Visit
    from crawlproj.store.connection import Document
    from crawlproj.workers.worker import Worker


class LinksSpider(Spider):
    name = "links"
    kind = "links"  # which arguments it takes; a subclass has its own name
    default_arguments: ClassVar[dict[str, str]] = {}
    follows_links = True

    def __init__(self, options: Options | None = None, **arguments: object) -> None:
        super().__init__()
        self.options = options or self.parse_arguments(arguments)

    @classmethod
    def parse_arguments(cls, arguments: Mapping[str, object]) -> Options:
        defaults = cls.default_arguments if arguments.get("seeds") else {}
        return Options.parse(cls.name, cls.kind, {**defaults, **arguments})

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        use_frontier(settings)
        super().update_settings(settings)

    def fields(self, response: HtmlResponse) -> Mapping[str, Any]:
        """Override this to store fields of your own with each HTML page."""
        return {}

    @cached_property
    def adds_fields(self) -> bool:
        return type(self).fields is not LinksSpider.fields

    @cached_property
    def items_are_read(self) -> bool:
        """Whether anything but our pipeline wants the pages: a feed, a pipeline, a listener."""
        settings = self.crawler.settings
        if self.adds_fields or settings["ITEM_PIPELINES"] or settings["SPIDER_MIDDLEWARES"]:
            return True
        return has_listener(self.crawler, signals.item_scraped)

    @property
    def is_saturated(self) -> bool:
        """Whether the scheduler should wait before handing out more."""
        return self.renderer.is_saturated

    def request_for(self, visit: Visit) -> Request:
        entry, reader = visit.entry, self.reader
        if entry.is_check_only:
            limit = reader.limit_for_status
        elif entry.is_sitemap or SEED in entry.lead.marks:
            limit = reader.limit_for_sitemap
        else:
            limit = reader.limit_for_page
        visit.body_limit = limit
        meta = {TICKET: visit, "visit": visit, "verbatim_url": True}
        meta["download_handler"] = entry.wire_url.partition(":")[0]  # or Scrapy parses the URL
        if self.run.config.early_seconds and self.follows_links and not entry.is_sitemap:
            visit.watch_body = partial(self._watch_body, visit)
        method = "HEAD" if entry.is_check_only and not entry.attempts else "GET"
        return Request(entry.wire_url, self.parse, method, errback=self.parse_failure, meta=meta)

    def _watch_body(self, visit: Visit, so_far: Callable[[], Response]) -> Task[None]:
        reader = Reader(self.run, FrontierScheduler.from_crawler(self.crawler).sandbox)
        seconds = self.run.config.early_seconds
        return self.run.start_task(follow_early(reader, self.follower, seconds, visit, so_far))

    async def parse(self, response: Response, **_: Any) -> list[Page]:
        visit: Visit = response.meta[TICKET]
        if self.follows_links and await self.sitemaps.read(visit, response):
            return []
        page = Page.of(visit)
        try:
            if self.options.storage_state:
                await self.worker.login.check(response, visit.turn.address.ip)
            await self.read(visit, response, page)
        except Postponed:
            self.worker.window.put_back(visit)
            return []
        page.continue_history(visit.stored, self.worker.pass_number)
        await self.follow(visit, page, response.meta, bool(header(response, b"Set-Cookie")))
        if not self.items_are_read:
            self.worker.journal.add(page)  # all that the pipeline would do, at much less cost
            return []
        page["links"] = list(page["links"])
        return [page]

    async def read(self, visit: Visit, response: Response, page: Page) -> None:
        """Fill in the page."""
        markup = await self.reader.read(response, page, visit.stored)
        if markup and isinstance(response, HtmlResponse):
            response = await self.renderer.complete(visit, response, page, markup)
            if self.adds_fields:
                own = self.fields(response)
                page.update({name: value for name, value in own.items() if name not in page})

    async def follow(
        self,
        visit: Visit,
        page: Page,
        meta: Mapping[str, Any],
        set_cookie: bool = False,
    ) -> None:
        if self.options.check:
            await self.follower.check_links(visit, page)
        self.follower.settle(visit, page)
        if page["redirect_to"]:
            self.follower.follow_redirect(visit, page["redirect_to"], set_cookie=set_cookie)
        elif self.follows_links and not page["check_only"]:
            self.follower.follow_links(visit, page)
            if visit.sitemaps is not None:
                self.sitemaps.look_for(visit, visit.sitemaps)

    async def parse_failure(self, failure: Failure) -> list[Page]:
        """Record why a URL gave no response."""
        meta = failure.request.meta  # type: ignore[attr-defined]
        visit: Visit = meta[TICKET]
        error, worker = failure.value, self.worker
        if isinstance(error, Postponed):
            return []
        if not isinstance(error, Refused | FetchError | AlreadyStored | LeftOut):
            failure.raiseException()
        if visit.entry.is_sitemap or isinstance(error, LeftOut):
            if isinstance(error, FetchError) or error.args == ("host_pages",):
                worker.journal.note_gap("sitemap" if visit.entry.is_sitemap else "host_pages")
            worker.finish_without_page(visit)
            return []
        page = Page.without_response(visit, error, worker.pass_number)
        is_news = visit.entry.needs_request
        await self.follow(visit, page, meta)
        if not is_news:
            worker.journal.add(page, counted=False)  # only its depth or its marks have changed
        return [page] if is_news else []

    async def finish_pass(self, *, complete: bool) -> Document:
        """Called as a pass ends. Returns counters of the spider's own."""
        return {}

    @cached_property
    def run(self) -> Run:
        return Run.from_crawler(self.crawler)

    @cached_property
    def worker(self) -> Worker:
        return FrontierScheduler.from_crawler(self.crawler).worker

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.run, FrontierScheduler.from_crawler(self.crawler).sandbox)

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self.run, self.worker, self.reader)

    @cached_property
    def follower(self) -> Follower:
        return Follower(self.run, self.worker)

    @cached_property
    def sitemaps(self) -> SitemapFollower:
        return SitemapFollower(self.run, self.worker, self.reader, self.follower)
