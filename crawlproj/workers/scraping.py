"""The one place where a visit ends: done, tried again later, or left for a resume.

Every request that the frontier hands out comes back through here, whatever a middleware, a
callback or a pipeline did with it.
"""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from scrapy import Request, signals
from scrapy.exceptions import CloseSpider, IgnoreRequest
from twisted.python.failure import Failure

from crawlproj.errors import CrawlError
from crawlproj.fetch.tickets import TICKET, Purpose, Ticket, callback_address, ticket_of
from crawlproj.frontier.interface import frontier_of
from crawlproj.frontier.window import Visit
from crawlproj.items import Page
from crawlproj.runtime.refusals import FetchError, Postponed, Trouble
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals.scraper import HookedScraper

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from scrapy.http import Response


class Scraping:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._run = Run.from_crawler(crawler)
        HookedScraper(crawler, self)
        crawler.signals.connect(self._on_scheduled, signals.request_scheduled)
        if self._run.has_frontier:
            crawler.signals.connect(self._on_exception, signals.item_error)
            crawler.signals.connect(self._on_exception, signals.spider_error)

    async def around(
        self, result: Response | Failure, request: Request, scrape: Callable[[], Awaitable[None]]
    ) -> None:
        ticket = ticket_of(request)
        callback_address.set(ticket.address)  # this task ends with the request
        if not isinstance(ticket, Visit):
            return await scrape()
        error = result.value if isinstance(result, Failure) else None
        try:
            if isinstance(error, Postponed):
                ticket.retry_after = error.after
            elif error is None or isinstance(error, IgnoreRequest | CloseSpider):
                ticket.has_failed = isinstance(error, CloseSpider)
                await scrape()
                await self._record_if_unread(ticket)
            else:
                self._run.abort_for(error, "a downloader middleware")
        except Exception as bug:
            self._run.abort_for(bug, "crawlproj")
        finally:
            self._end(ticket)
        return None

    async def _record_if_unread(self, visit: Visit) -> None:
        """A spider middleware may keep a response from the spider, or swallow its exception."""
        if not (visit.is_settled or visit.retry_after is not None or self._is_left(visit)):
            error = FetchError("a spider middleware dropped it", Trouble.FINAL, inconclusive=True)
            page = Page.without_response(visit, error, frontier_of(self._crawler).pass_number)
            page.update(visit.settle())
            await self._run.emit(page)

    def _is_left(self, visit: Visit) -> bool:
        return visit.has_failed or self._run.is_aborted

    def _end(self, visit: Visit) -> None:
        page, visit.page = visit.page, None
        journal = frontier_of(self._crawler).journal
        if visit.retry_after is not None:
            visit.put_back(visit.retry_after)
        elif visit.is_written or (visit.is_settled and page is None and not self._is_left(visit)):
            journal.finish(visit)
        elif not self._is_left(visit):  # its page was dropped on purpose, and must not become gone
            journal.count("dropped")
            journal.amend(visit, {})
            journal.finish(visit)
        # Otherwise the run is stopping, and the entry is still to do in MongoDB.

    def on_output(self, output: Any, request: Request) -> Any:
        if type(output) is Page:
            return output
        ticket = ticket_of(request)
        if isinstance(output, Request):  # it may have a copy of the page's meta
            output.meta[TICKET] = Ticket(Purpose.OWN, opened_address=ticket.address)
        elif isinstance(page := getattr(ticket, "page", None), Page) and page.is_copied_in(output):
            page.refill(dict(output), page.history())
            return page
        return output

    def on_error(self, request: Request) -> None:
        if isinstance(ticket := ticket_of(request), Visit):
            ticket.has_failed = True

    def _on_scheduled(self, request: Request) -> None:
        """Only a request that comes from no page has no ticket yet."""
        if TICKET not in request.meta:
            request.meta[TICKET] = Ticket(Purpose.OWN, is_seed=True)

    def _on_exception(self, failure: Failure) -> None:
        """Stop, with the page still to do: going on would lose it, and Scrapy would exit 0."""
        error = failure.value
        if not isinstance(error, CrawlError):
            error = CrawlError(f"a spider or a pipeline raised {error!r}; the crawl can be resumed")
        self._run.abort(error)
