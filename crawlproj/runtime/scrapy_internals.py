"""The private parts of Scrapy that are used. The dependency's version is bounded for them."""

from collections.abc import Callable, Coroutine
from types import CoroutineType
from typing import Any

from pydispatch.dispatcher import getAllReceivers
from scrapy import Request
from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import ensure_awaitable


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


class LeanMiddlewares(DownloaderMiddlewareManager):
    """Scrapy's chain without its cost for each step, which exceeds that of most of our rules."""

    async def _process_request(
        self, request: Request, download_func: Callable[[Request], Coroutine[Any, Any, Response]]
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
