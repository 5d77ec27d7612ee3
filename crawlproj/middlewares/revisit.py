"""Uses what is stored of a page: to skip its request, or to make it conditional."""

import asyncio
from typing import TYPE_CHECKING

from scrapy import Request

from crawlproj.frontier.window import visit_of
from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import AlreadyStored
from crawlproj.store.connection import Document
from crawlproj.store.parts import lacks_a_part
from crawlproj.store.script_groups import UNCHECKED

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from crawlproj.frontier.window import Visit

LONGEST_INTERVAL = 16


class StoredPageMiddleware(Middleware):
    """Comes first, since whatever happens to a request, its page's history carries on."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._wanted: list[bytes] = []
        self._reading: asyncio.Task[dict[bytes, Document]] | None = None

    async def process_request(self, request: Request) -> None:
        visit = visit_of(request)
        if visit is None:
            return
        entry = visit.entry
        if not entry.is_sitemap and (
            self.frontier.pass_number > 1 or entry.fetched_with is not None
        ):
            self._wanted.append(entry.id)
            self._reading = self._reading or asyncio.create_task(self._read_wanted())
            visit.stored = (await asyncio.shield(self._reading)).get(entry.id)
        if not entry.needs_request and (visit.stored or entry.is_sitemap):
            raise AlreadyStored

    async def _read_wanted(self) -> dict[bytes, Document]:
        """One query for all the requests that set out together."""
        ids, self._wanted, self._reading = self._wanted, [], None
        return await self.frontier.store.pages.read(ids)


class RevisitMiddleware(Middleware):
    def process_request(self, request: Request) -> None:
        visit = visit_of(request)
        if visit is None or (page := visit.stored) is None or not self._is_complete(visit, page):
            return
        if self.options.revisit == "proportional" and page["status"] == 200 and not page["error"]:
            interval = min(LONGEST_INTERVAL, round((page["checks"] + 1) / (page["changes"] + 1)))
            if self.frontier.pass_number - page["checked_pass"] < interval:
                raise AlreadyStored
        for name, field in (("If-None-Match", "etag"), ("If-Modified-Since", "last_modified")):
            if page[field]:
                request.headers[name] = page[field]

    def _is_complete(self, visit: Visit, page: Document) -> bool:
        """Whether all that this run wants from the page is stored."""
        options, spider = self.options, self.crawler.spider
        if options.kind == "states" or getattr(spider, "reads_responses", False):
            return False
        if page["gone"] or page["check_only"] or visit.entry.fetched_with is not None:
            return False
        if lacks_a_part(page, options):
            return False
        if page["rendered"] or (options.bodies and page["headers"] is None):
            return False
        may_be_html = page["content_type"] in (None, "text/html", "application/xhtml+xml")
        if may_be_html and options.render != "never":
            return options.render == "auto" and page["script_group"] != UNCHECKED
        return True
