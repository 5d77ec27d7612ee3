"""The `links` spider: pages and their link graph."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response
from scrapy.settings import BaseSettings

from crawlproj.addon import use_frontier
from crawlproj.fetch.dns import real_ip
from crawlproj.fetch.handler import TIMED_OUT, TOO_LARGE, TRUNCATED, header
from crawlproj.frontier.follow import Follower
from crawlproj.frontier.scheduler import FrontierScheduler
from crawlproj.items import Page
from crawlproj.options import Options
from crawlproj.outcomes import AlreadyStored, FetchError, LeftOut, Postponed, Refused
from crawlproj.reader import Reader, redirect_target
from crawlproj.run import Run
from crawlproj.store.entries import SEED
from crawlproj.web.responses import REDIRECTS

if TYPE_CHECKING:
    from twisted.python.failure import Failure

    from crawlproj.frontier.window import Visit
    from crawlproj.frontier.worker import Worker


class LinksSpider(Spider):
    name = "links"

    def __init__(self, options: Options | None = None, **arguments: object) -> None:
        super().__init__()
        self.options = options or self.parse_arguments(arguments)

    @classmethod
    def parse_arguments(cls, arguments: Mapping[str, object]) -> Options:
        return Options.parse(cls.name, arguments)

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        use_frontier(settings)
        super().update_settings(settings)

    def fields(self, response: HtmlResponse) -> Mapping[str, Any]:
        """Override this to store fields of your own with each HTML page."""
        return {}

    @cached_property
    def needs_every_response(self) -> bool:
        """A subclass's fields may not be stored yet, so no request is conditional."""
        return type(self).fields is not LinksSpider.fields

    @cached_property
    def worker(self) -> Worker:
        return FrontierScheduler.from_crawler(self.crawler).worker

    @cached_property
    def reader(self) -> Reader:
        return Reader(
            Run.from_crawler(self.crawler), FrontierScheduler.from_crawler(self.crawler).sandbox
        )

    @cached_property
    def follower(self) -> Follower:
        return Follower(Run.from_crawler(self.crawler), self.worker)

    def request_for(self, visit: Visit) -> Request:
        entry = visit.entry
        meta: dict[str, Any] = {"visit": visit, "turn": visit.turn, "verbatim_url": True}
        if entry.is_sitemap or SEED in entry.lead.marks:
            meta["body_limit"] = self.reader.limit_for_sitemap
        else:
            meta["body_limit"] = self.reader.limit_for_page
        return Request(
            entry.wire_url, self.parse, errback=self.parse_failure, meta=meta, dont_filter=True
        )

    async def parse(self, response: Response, **_: Any) -> list[Page]:
        visit: Visit = response.meta["visit"]
        entry = visit.entry
        may_be_sitemap = entry.is_sitemap or (
            SEED in entry.lead.marks and not isinstance(response, HtmlResponse)
        )
        if may_be_sitemap and await self._follow_sitemap(visit, response):
            return []
        page = self._new_page(visit)
        content = await self.reader.read(response, page, visit.stored)
        if content and self.needs_every_response:
            assert isinstance(response, HtmlResponse)
            page.update(
                {name: value for name, value in self.fields(response).items() if name not in page}
            )
        page.continue_history(visit.stored, self.worker.pass_number)
        self.follower.settle(visit, page)
        self.follower.follow(visit, page, content, set_cookie=bool(header(response, b"Set-Cookie")))
        if not page["redirect_to"]:
            self.follower.look_for_sitemaps(visit, response.meta["sitemaps"])
        return [page]

    async def _follow_sitemap(self, visit: Visit, response: Response) -> bool:
        """See to a sitemap, which gets no page. False for a seed that is not one."""
        sitemap = await self.reader.read_sitemap(response) if response.status == 200 else None
        if sitemap is None and not visit.entry.is_sitemap:
            return False
        self.worker.window.settle(visit)
        journal = self.worker.journal
        if sitemap:
            self.follower.follow_sitemap(visit, sitemap)
            journal.count("sitemaps" if visit.entry.is_sitemap else "sitemap_seeds")
            if sitemap.cut or TOO_LARGE in response.flags:
                journal.count("sitemaps_cut")
        elif response.status in REDIRECTS and (target := redirect_target(response)):
            self.follower.follow_sitemap_redirect(visit, target)
        if (
            response.status >= 500
            or response.status == 429
            or {TRUNCATED, TIMED_OUT} & {*response.flags}
        ):
            journal.note_gap("sitemap")
        journal.finish(visit)
        return True

    def parse_failure(self, failure: Failure) -> list[Page]:
        """Record why a URL gave no response."""
        request: Request = failure.request  # type: ignore[attr-defined]
        visit: Visit = request.meta["visit"]
        error, journal = failure.value, self.worker.journal
        if isinstance(error, Postponed):
            return []
        if not isinstance(error, Refused | FetchError | AlreadyStored | LeftOut):
            failure.raiseException()
        if visit.entry.is_sitemap or isinstance(error, LeftOut):
            if isinstance(error, FetchError) or error.args == ("host_pages",):
                journal.note_gap("sitemap" if visit.entry.is_sitemap else "host_pages")
            self.worker.window.settle(visit)
            journal.finish(visit)
            return []
        page = self._new_page(visit)
        if isinstance(error, AlreadyStored):
            assert visit.stored is not None
            page.update(visit.stored, **{"pass": self.worker.pass_number})
            page.keep_content(visit.stored)
        elif isinstance(error, Refused):
            page.update(skipped=error.skipped, error=error.error)
        else:
            page.update(skipped=error.skipped, error=error.reason)
            page.keep_content(visit.stored)
        if not isinstance(error, AlreadyStored):
            page.continue_history(visit.stored, self.worker.pass_number)
        self.follower.settle(visit, page)
        self.follower.follow(visit, page, None)
        if "sitemaps" in request.meta:
            self.follower.look_for_sitemaps(visit, request.meta["sitemaps"])
        if not visit.entry.needs_request:
            journal.add(page, counted=False)  # only its depth or its marks are news
            return []
        return [page]

    def _new_page(self, visit: Visit) -> Page:
        return Page(visit.entry.url, real_ip(visit.turn.address.ip), visit)
