"""Holds a download handler of the user's to the delay and the connections that ours keeps."""

import asyncio
from collections.abc import Awaitable
from time import monotonic
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response

from crawlproj.fetch.handler import HttpHandler
from crawlproj.fetch.tickets import Purpose, ticket_of
from crawlproj.politeness.clock import Address, Turn
from crawlproj.runtime.refusals import FetchError, Trouble
from crawlproj.runtime.scrapy_internals import Download

_one_at_a_time: WeakKeyDictionary[Address, asyncio.Lock] = WeakKeyDictionary()


def through_the_gate(
    crawler: Crawler, handler: object, request: Request, download: Download
) -> Awaitable[Response]:
    turn = ticket_of(request).turn
    if turn is None or isinstance(handler, HttpHandler):
        return download(request)
    if request.meta.get("playwright") and hasattr(handler, "browser_provider_cls"):
        # A subclass of scrapy-playwright's handler, whose browser would reach past the gate.
        return HttpHandler.from_crawler(crawler).download_request(request)
    return _download_politely(request, turn, download)


async def _download_politely(request: Request, turn: Turn, download: Download) -> Response:
    """There is no telling when such a handler sends, so the delay counts from its answer."""
    address, clocks = turn.address, (turn.address, turn.host_clock)
    is_paced = any(clock.gap for clock in clocks)
    async with _one_at_a_time.setdefault(address, asyncio.Lock()) if is_paced else address.slots:
        await turn.wait_to_send()
        address.open_requests += 1
        try:
            return await download(request)
        except Exception as error:
            is_own = ticket_of(request).purpose is Purpose.OWN
            if is_own or isinstance(error, IgnoreRequest | CloseSpider):
                raise
            reason = f"the download handler raised {type(error).__name__}"
            raise FetchError(reason, Trouble.BROKEN, inconclusive=True) from error
        finally:
            address.open_requests -= 1
            for clock in clocks:
                clock.last_sent = max(clock.last_sent, monotonic())
