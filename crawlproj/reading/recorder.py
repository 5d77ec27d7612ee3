"""Under the add-on, makes a page of each response to a spider's own GET request."""

from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.http import Response

from crawlproj.fetch.dns import real_ip
from crawlproj.fetch.tickets import Purpose, ticket_of
from crawlproj.items import Page
from crawlproj.middlewares.base import Middleware
from crawlproj.reading.parsers import Parsers
from crawlproj.reading.reader import Reader
from crawlproj.runtime.refusals import FetchError, Refused, Trouble
from crawlproj.store.connection import Document
from crawlproj.store.ids import guid
from crawlproj.web.urls import resolve_key

if TYPE_CHECKING:
    from collections.abc import Callable

    from scrapy.crawler import Crawler


class RecorderMiddleware(Middleware):
    """Stands next to the gate, so it sees every retry and every redirect hop."""

    store_page: Callable[[Page], object] | None = None  # set while there is a crawl to store

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._reader = Reader(self.run, Parsers.from_crawler(crawler))

    async def process_request(self, request: Request) -> None:
        if self.store_page and self.frontier.journal.is_full:
            await self.frontier.journal.flush()

    async def process_response(self, request: Request, response: Response) -> Response:
        if page := self._leave(request):
            stored = await self._stored(page)
            await self._reader.read(response, page, stored)
            self._store(page, stored)
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        page = self._leave(request)
        if isinstance(exception, FetchError) and exception.trouble is Trouble.FINAL:
            request.meta["dont_retry"] = True
        if page and isinstance(exception, Refused | FetchError):
            stored = await self._stored(page)
            page.record_failure(exception, stored)
            self._store(page, stored)

    def _leave(self, request: Request) -> Page | None:
        """End the request's turn, and give the page to fill in if it gets one."""
        ticket, url = ticket_of(request), resolve_key(request.url)
        if (turn := ticket.turn) is None or turn.ended:  # a cache answered
            return None
        ticket.end_transfer()
        if not self.store_page or ticket.purpose is not Purpose.OWN:
            return None
        if url is None or request.method != "GET":
            return None
        page = Page(url, real_ip(turn.address.ip), None)
        page["depth"] = request.meta.get("depth", 0)
        return page

    async def _stored(self, page: Page) -> Document | None:
        id, crawl = guid(page["url"]), self.frontier
        return (await crawl.store.pages.read([id])).get(id) if crawl.pass_number > 1 else None

    def _store(self, page: Page, stored: Document | None) -> None:
        page.continue_history(stored, self.frontier.pass_number)
        page.supersedes = None  # only a frontier can tell that a site was lost
        if self.store_page:
            self.store_page(page)
