"""The `links` spider: pages and their link graph."""

from collections.abc import AsyncIterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from scrapy import Request, signals
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.spider import iterate_spider_output

from crawlproj.errors import CrawlError
from crawlproj.fetch.handler import header
from crawlproj.fetch.tickets import TICKET
from crawlproj.items import Page
from crawlproj.reading.early_links import watch_for_links
from crawlproj.reading.following import Follower
from crawlproj.reading.judging import PageJudge
from crawlproj.reading.login import LoginWatch
from crawlproj.reading.reader import Reader
from crawlproj.reading.rendering import Renderer
from crawlproj.reading.sandbox import ParserFailed
from crawlproj.reading.sitemaps import SitemapFollower
from crawlproj.reading.wanted import is_asset, needs_body
from crawlproj.reading.wrap_up import wrap_up
from crawlproj.runtime.refusals import AlreadyStored, FetchError, LeftOut, Postponed, Refused
from crawlproj.runtime.scrapy_internals import has_listener
from crawlproj.spiders.base import FrontierSpider
from crawlproj.store.entries import SEED
from crawlproj.web.urls import resolve_key

if TYPE_CHECKING:
    from twisted.python.failure import Failure

    from crawlproj.frontier.window import Visit
    from crawlproj.store.connection import Document

# All that can change about a page that needs no request.
_FROM_ITS_LEAD = ("depth", "label", "in_sitemap")
_ADDED_LATER = ("_id", "fence", "inlinks", "pagerank", "component")


class LinksSpider(FrontierSpider):
    name = "links"
    kind = "links"
    follows_links = True

    def fields(self, response: HtmlResponse) -> Mapping[str, Any]:
        """Override this to store fields of your own with each HTML page."""
        return {}

    async def parse(self, response: Response, **_: Any) -> Any:
        """Override this to yield items and requests of your own. The page is stored either way."""
        if self.run.is_one_off:
            page = Page(resolve_key(response.url) or response.url, None, None)
            if await self.reader.read(response, page, None) and isinstance(response, HtmlResponse):
                self._add_fields(page, response)
            return [{**page, "links": list(page["links"])}]
        page_at_hand = getattr(response.meta.get(TICKET), "page", None)
        return [page_at_hand] if page_at_hand else []

    def request_for(self, visit: Visit) -> Request:
        entry, reader = visit.entry, self.reader
        if visit.check_only:
            visit.body_limit = (
                reader.limit_for_asset if is_asset(visit) else reader.limit_for_status
            )
        elif entry.is_sitemap or SEED in entry.lead.marks:
            visit.body_limit = reader.limit_for_sitemap
        else:
            visit.body_limit = reader.limit_for_page
        if self.run.config.early_seconds and self.follows_links and not entry.is_sitemap:
            watch_for_links(self.run, self.follower, visit)
        is_head = visit.check_only and not entry.attempts and not needs_body(visit, self.options)
        # Without a handler's name, Scrapy would parse the URL to find it.
        scheme = entry.wire_url.partition(":")[0]
        meta = {TICKET: visit, "verbatim_url": True, "download_handler": scheme}
        method = "HEAD" if is_head else "GET"
        return Request(entry.wire_url, self.on_response, method, errback=self.on_failure, meta=meta)

    async def on_response(self, response: Response) -> list[Page] | AsyncIterator[Any]:
        visit: Visit = response.meta[TICKET]
        if self.follows_links and await self.sitemaps.read(visit, response):
            return []
        page, html = Page.of(visit), None
        try:
            if self.options.storage_state:
                await LoginWatch.from_crawler(self.crawler).check(response, visit.turn.address.ip)
            html = await self.read(visit, response, page)
            await self._judge(visit, page, html or response)
        except Postponed as postponed:
            visit.retry_after = postponed.after
            return []
        except ParserFailed as failure:
            self.run.note_failure(CrawlError(f"{failure}, on {page['url']}"))
            page.update(error=str(failure), inconclusive=True)
            page.keep_content(visit.stored)
        page.continue_history(visit.stored, self.frontier.pass_number)
        await self.follow(visit, page, set_cookie=bool(header(response, b"Set-Cookie")))
        self._hand_over(visit, page)
        return self._with_own_output(html, page) if html and self._has_own_parse else [page]

    async def read(self, visit: Visit, response: Response, page: Page) -> HtmlResponse | None:
        """Fill in the page. Returns its HTML, after the browser if it needed one."""
        markup = await self.reader.read(response, page, visit.stored)
        if not (markup and isinstance(response, HtmlResponse)):
            return None
        go_ahead = partial(self._go_ahead, visit, page, response)
        response = await self.renderer.complete(visit, response, page, markup, go_ahead)
        self._add_fields(page, response)
        return response

    async def _judge(self, visit: Visit, page: Page, response: Response) -> None:
        if self.follows_links and self.run.config.trap_patience:
            await self.page_judge.judge(visit, page, response)

    async def _go_ahead(self, visit: Visit, page: Page, response: Response) -> None:
        """Follow the links of a page's markup, so that the crawl does not wait for the browser."""
        if self.kind == "links" and self.follower.may_go_ahead(page):
            await self._judge(visit, page, response)
            self.follower.follow_links(visit, page)

    def _add_fields(self, page: Page, response: HtmlResponse) -> None:
        own = self.fields(response)
        if own and (clashing := own.keys() & {*page, *_ADDED_LATER}):
            raise CrawlError(f"fields(): pages have a field {min(clashing)} already: rename yours")
        page.update(own)

    async def _with_own_output(self, response: HtmlResponse, page: Page) -> AsyncIterator[Any]:
        outputs = await ensure_awaitable(
            iterate_spider_output(await ensure_awaitable(self.parse(response)))
        )
        async for output in as_async_generator(outputs):
            if page.is_copied_in(output):
                page.refill(dict(output), page.history())
            else:
                yield output
        yield page  # last, so that an exception in `parse` leaves the page still to do

    async def on_failure(self, failure: Failure) -> list[Page]:
        """Record why a URL gave no response."""
        visit: Visit = failure.request.meta[TICKET]  # type: ignore[attr-defined]
        reason = _reason_of(failure)
        if visit.entry.is_sitemap or isinstance(reason, LeftOut):
            self.sitemaps.note_unread(visit, reason)
            if reason.args == ("host_pages",):
                self.frontier.journal.note_gap("host_pages")
            visit.settle()
            return []
        page = Page.without_response(visit, reason, self.frontier.pass_number)
        is_news = visit.entry.needs_request
        await self.follow(visit, page)
        if not is_news:
            self.frontier.journal.amend(visit, {name: page[name] for name in _FROM_ITS_LEAD})
            return []
        self._hand_over(visit, page)
        return [page]

    async def follow(self, visit: Visit, page: Page, *, set_cookie: bool = False) -> None:
        if self.options.check:
            await self.follower.check_links(visit, page)
        page.update(visit.settle())
        if page["redirect_to"]:
            self.follower.follow_redirect(visit, page["redirect_to"], set_cookie=set_cookie)
        elif self.follows_links and not page["check_only"]:
            self.follower.follow_links(visit, page)
            self.sitemaps.look_for(visit)

    def _hand_over(self, visit: Visit, page: Page) -> None:
        visit.page = page
        if self._items_are_read:  # our pipeline alone takes the links as the parser packed them
            page["links"] = list(page["links"])

    async def wrap_up(self) -> bool:
        return await wrap_up(self.run, self.frontier, self.reader)

    async def finish_pass(self, *, complete: bool) -> Document:
        return {}

    @property
    def is_saturated(self) -> bool:
        return super().is_saturated or self.renderer.is_saturated

    @cached_property
    def reads_responses(self) -> bool:
        return self._has_own_parse or type(self).fields is not LinksSpider.fields

    @cached_property
    def _has_own_parse(self) -> bool:
        return type(self).parse is not LinksSpider.parse

    @cached_property
    def _items_are_read(self) -> bool:
        settings = self.crawler.settings
        if self.reads_responses or settings["ITEM_PIPELINES"] or settings["SPIDER_MIDDLEWARES"]:
            return True
        return has_listener(self.crawler, signals.item_scraped)

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.run, self.parsers)

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self.run, self.frontier, self.reader)

    @cached_property
    def page_judge(self) -> PageJudge:
        return PageJudge(self.frontier.traps, self.parsers, self.run.config.parse_seconds)

    @cached_property
    def follower(self) -> Follower:
        return Follower(self.run, self.frontier)

    @cached_property
    def sitemaps(self) -> SitemapFollower:
        return SitemapFollower(self.run, self.frontier, self.reader, self.follower)


def _reason_of(failure: Failure) -> Refused | FetchError | AlreadyStored | LeftOut:
    error = failure.value
    if isinstance(error, Refused | FetchError | AlreadyStored | LeftOut):
        return error
    if not isinstance(error, IgnoreRequest):
        failure.raiseException()
    return Refused("middleware", rule=str(error)[:200] or type(error).__name__)
