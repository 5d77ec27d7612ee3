"""Scrapy's scraper, with hooks around each request."""

from collections.abc import AsyncIterator, Awaitable, Callable
from types import CoroutineType
from typing import Any, Protocol

from scrapy import Request
from scrapy.core.scraper import Scraper
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import _active_crawler
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from crawlproj.runtime.scrapy_internals import has_listener


class ScrapeHooks(Protocol):
    async def around(
        self, result: Response | Failure, request: Request, scrape: Callable[[], Awaitable[None]]
    ) -> None:
        """`scrape` runs the callback or the errback, and all its items through the pipelines."""

    def on_output(self, output: Any, request: Request) -> Any:
        """Returns what to go on with in place of something that the spider yielded."""

    def on_error(self, request: Request) -> None:
        """The spider or a spider middleware raised an exception, CloseSpider included."""


class HookedScraper(Scraper):
    """Takes the place of the engine's scraper, which has no signal for being done with a request.

    Without spider middlewares it also skips the tasks and generators that those need.
    """

    def __init__(self, crawler: Crawler, hooks: ScrapeHooks) -> None:
        vars(self).update(vars(crawler.engine.scraper))
        self._hooks = hooks
        self._is_plain = not self.spidermw.middlewares
        self.signals = _HeardSignals(crawler)  # type: ignore[assignment]
        crawler.engine.scraper = self

    async def _scrape(self, result: Response | Failure, request: Request) -> None:
        is_plain = self._is_plain and isinstance(result, Response)
        scrape = self._scrape_plainly if is_plain else super()._scrape
        await self._hooks.around(result, request, lambda: scrape(result, request))

    async def _scrape_plainly(self, response: Any, request: Request) -> None:
        _active_crawler.set(self.crawler)  # this task ends with the request
        try:
            source = response.request
            callback = source.callback or self.crawler.spider._parse  # type: ignore[union-attr]
            outputs = callback(response, **source.cb_kwargs)
            if type(outputs) is CoroutineType:
                outputs = await outputs
            if type(outputs) is not list:
                outputs = await ensure_awaitable(iterate_spider_output(outputs))
                if isinstance(outputs, AsyncIterator):
                    async for output in outputs:
                        await self._process_spidermw_output_async(output, response)
                    return
            for output in outputs:
                await self._process_spidermw_output_async(output, response)
        except Exception as error:
            self._handle_spider_error(error, request, response)

    def _process_spidermw_output_async(self, output: Any, response: Any) -> Any:
        if isinstance(output, Request) and output.parent_id is None:
            output.parent_id = response.request.id
        output = self._hooks.on_output(output, response.request)
        return super()._process_spidermw_output_async(output, response)

    def _handle_spider_error(self, exc: BaseException, request: Request, response: Any) -> None:
        self._hooks.on_error(request)
        super()._handle_spider_error(exc, request, response)


class _HeardSignals:
    """Scrapy gathers the answers to a signal at some cost, even when nobody listens."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.send_catch_log = crawler.signals.send_catch_log

    async def send_catch_log_async(self, signal: object, **arguments: Any) -> None:
        if has_listener(self._crawler, signal):
            await self._crawler.signals.send_catch_log_async(signal, **arguments)
