"""The private parts of Scrapy that are used. The dependency's version is bounded for them."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from types import CoroutineType
from typing import Any, Protocol

from pydispatch.dispatcher import getAllReceivers
from scrapy import Request, Spider, signals
from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.core.scraper import Scraper, _active_crawler_scope  # type: ignore[attr-defined]
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.http import Response
from scrapy.pipelines import ItemPipelineManager
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.defer import ensure_awaitable
from twisted.python.failure import Failure

Download = Callable[[Request], Coroutine[Any, Any, Response]]


def wake_engine(crawler: Crawler) -> None:
    """Make the engine ask the scheduler now. Left alone, an idle one asks every five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def responses_in_hand(crawler: Crawler) -> int:
    """How many the spider and the pipelines have not finished with."""
    slot = crawler.engine.scraper.slot
    return len(slot.active) if slot else 0


def has_listener(crawler: Crawler, signal: object) -> bool:
    return any(getAllReceivers(crawler, signal))


def is_one_off(spider: type[Spider], settings: BaseSettings) -> bool:
    """Whether `scrapy fetch`, `view`, `parse`, `check` or `shell` has only borrowed the spider."""
    in_shell = settings.getpriority("DUPEFILTER_CLASS") == SETTINGS_PRIORITIES["command"]
    return in_shell or spider.start.__module__.startswith("scrapy.commands.")


def use_spider(crawler: Crawler, spider: Spider) -> None:
    """Crawl with a spider that is already built, so that its arguments could be checked first."""
    crawler._create_spider = lambda *_, **__: spider  # type: ignore[method-assign]


def redirect_middleware(crawler: Crawler) -> RedirectMiddleware:
    """Scrapy's, without its warning that no Referer will be sent on a redirect."""
    middleware = RedirectMiddleware.from_crawler(crawler)
    crawler.signals.disconnect(middleware._spider_opened, signals.spider_opened)
    return middleware


def intercept_handlers(
    crawler: Crawler, intercept: Callable[[object, Request, Download], Awaitable[Response]]
) -> None:
    """Have every download go through `intercept`, with its handler and the way to call that."""
    handlers = crawler.engine.downloader.handlers
    download = handlers._download

    def intercepted(name: str, handler: Any, request: Request) -> Awaitable[Response]:
        return intercept(handler, request, lambda each: download(name, handler, each))

    handlers._download = intercepted  # type: ignore[assignment]


class LeanMiddlewares(DownloaderMiddlewareManager):
    """Scrapy's chain without its cost for each step, which exceeds that of most of our rules."""

    async def _process_request(
        self, request: Request, download_func: Download
    ) -> Response | Request:
        for method in self.methods["process_request"]:
            assert method is not None
            if method in self._mw_methods_requiring_spider:
                result = method(request=request, spider=self._spider)
            else:
                result = method(request=request)
            if type(result) is CoroutineType:
                result = await result
            if result is not None and (result := await ensure_awaitable(result)) is not None:
                return result  # type: ignore[no-any-return]
        return await download_func(request)

    def _count_response_size(self, response: Response, request: Request) -> None:
        """The scheduler bounds what waits to be parsed."""


class PipelineSteps(ItemPipelineManager):
    """Lets a subclass do something between two pipelines."""

    def steps(self) -> list[Callable[..., Any]]:
        return [method for method in self.methods["process_item"] if method]

    async def take_step(self, step: Callable[..., Any], item: Any) -> Any:
        more = (self._spider,) if step in self._mw_methods_requiring_spider else ()
        return await ensure_awaitable(step(item, *more))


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

    async def _scrape_plainly(self, result: Response | Failure, request: Request) -> None:
        with _active_crawler_scope(self.crawler):
            try:
                outputs = await self.call_spider_async(result, request)
                if isinstance(outputs, AsyncIterator):
                    async for output in outputs:
                        await self._process_spidermw_output_async(output, result)
                else:
                    for output in outputs:
                        await self._process_spidermw_output_async(output, result)
            except Exception as error:
                self._handle_spider_error(error, request, result)

    async def _process_spidermw_output_async(self, output: Any, response: Any) -> None:
        output = self._hooks.on_output(output, response.request)
        await super()._process_spidermw_output_async(output, response)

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
