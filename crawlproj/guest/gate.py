"""The guard, robots.txt and the per-IP clock for a guest's requests."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http import Response
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

from crawlproj.fetch.binding import bind
from crawlproj.fetch.dns import Resolver
from crawlproj.fetch.tickets import TICKET, Purpose, Ticket, ticket_of, turn_of
from crawlproj.guest.recorder import Recorder
from crawlproj.middlewares.base import Middleware
from crawlproj.middlewares.guard import GuardMiddleware
from crawlproj.middlewares.retry import RetryMiddleware
from crawlproj.middlewares.robots import RobotsMiddleware
from crawlproj.runtime.refusals import FetchError, Refused, Trouble
from crawlproj.web.urls import origin_of, resolve_key

if TYPE_CHECKING:
    from scrapy.crawler import Crawler


class LineageMiddleware(BaseSpiderMiddleware):
    """Tells the gate which requests are seeds, and from which address the others come."""

    def get_processed_request(self, request: Request, response: Response | None) -> Request:
        opened = (
            ticket_of(response.request).opened_address if response and response.request else None
        )
        request.meta[TICKET] = Ticket(Purpose.OWN, opened)
        return request

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in start:
            if isinstance(output, Request):
                ticket_of(output).is_seed = True
            yield output


class _Guard(GuardMiddleware):
    async def address_of(self, origin: str) -> str:
        return (await bind(Resolver.from_crawler(self.crawler), origin, self.options.private)).ip


class _Robots(RobotsMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.seed_origins: set[str] = set()

    async def is_seed_host(self, origin: str) -> bool:
        return origin in self.seed_origins


class GateMiddleware(Middleware):
    """Stands next to the handler, so it sees every retry and every redirect hop."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._guard = _Guard.from_crawler(crawler)
        self._robots = _Robots.from_crawler(crawler)
        self._pressure = RetryMiddleware.from_crawler(crawler)
        self._recorder = Recorder.from_crawler(crawler)

    async def process_request(self, request: Request) -> None:
        ticket, url = ticket_of(request), resolve_key(request.url)
        await self._recorder.wait_until_writable()
        if ticket.is_seed:
            ticket.is_seed = False  # not for where it redirects
            if url is None:
                return  # the spider's own file: or data: URL
            origin = origin_of(url)
            ticket.opened_address = await self._guard.address_of(origin)
            if self.options.robots == "ignore":
                self._robots.seed_origins.add(origin)
        await self._guard.process_request(request)
        await self._robots.process_request(request)
        await turn_of(request).wait_until_near()

    async def process_response(self, request: Request, response: Response) -> Response:
        if ticket_of(request).turn:
            self._pressure.process_response(request, response)
            await self._recorder.add_response(request, response, _leave(request))
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        ip = _leave(request) if ticket_of(request).turn else None
        if (
            isinstance(exception, Refused | FetchError)
            and ticket_of(request).purpose is Purpose.OWN
        ):
            self.crawler.stats.inc_value(f"crawlproj/{exception.skipped or 'failed'}")
            if isinstance(exception, FetchError) and exception.trouble is Trouble.FINAL:
                request.meta["dont_retry"] = True
            if ip:
                await self._recorder.add_failure(request, exception, ip)


def _leave(request: Request) -> str:
    """Returns the address. What stays in the meta is what a disk queue can hold."""
    ticket, ip = ticket_of(request), turn_of(request).address.ip
    ticket.end_transfer()
    ticket.turn = ticket.sitemaps = None
    if ticket.opened_address != ip:
        ticket.opened_address = None
    return ip
