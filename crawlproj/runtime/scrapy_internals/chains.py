"""Scrapy's chains of downloader middlewares and of pipelines, made cheaper."""

from collections.abc import Callable
from functools import cached_property, partial
from types import CoroutineType
from typing import Any

from scrapy import Request
from scrapy.core.downloader.middleware import DownloaderMiddlewareManager
from scrapy.exceptions import _InvalidOutput
from scrapy.http import Response
from scrapy.pipelines import ItemPipelineManager
from scrapy.utils.defer import ensure_awaitable

from crawlproj.runtime.scrapy_internals import Download


class LeanMiddlewares(DownloaderMiddlewareManager):
    """Scrapy's chain without its cost for each step, which exceeds that of most of our rules."""

    @cached_property
    def _request_steps(self) -> list[Callable[..., Any]]:
        return [self._bound(method) for method in self.methods["process_request"] if method]

    @cached_property
    def _response_steps(self) -> list[tuple[int, Callable[..., Any]]]:
        methods = enumerate(self.methods["process_response"])
        return [(index, self._bound(method)) for index, method in methods if method]

    def _bound(self, method: Callable[..., Any]) -> Callable[..., Any]:
        needs_spider = method in self._mw_methods_requiring_spider
        return partial(method, spider=self._spider) if needs_spider else method

    async def _process_request(
        self, request: Request, download_func: Download
    ) -> Response | Request:
        for step in self._request_steps:
            result = step(request=request)
            if type(result) is CoroutineType:
                result = await result
            if result is not None and (result := await ensure_awaitable(result)) is not None:
                return _checked(result, step)
        return await download_func(request)

    async def _process_response(
        self, response: Response | Request, request: Request, index: int = 0
    ) -> Response | Request:
        for position, step in self._response_steps:
            if position < index or isinstance(response, Request):
                continue
            try:
                result = step(request=request, response=response)
                if result is not response:
                    is_coroutine = type(result) is CoroutineType
                    result = await (result if is_coroutine else ensure_awaitable(result))
            except Exception as error:
                result, index = await self._process_exception(error, request, position + 1)
            if result is not response:
                response = _checked(result, step)
        return response

    def _count_response_size(self, response: Response, request: Request) -> None:
        """The scheduler bounds what waits to be parsed."""


def _checked(result: object, step: Callable[..., Any]) -> Response | Request:
    if not isinstance(result, Response | Request):
        name = getattr(step, "func", step).__qualname__
        raise _InvalidOutput(f"{name} returned {type(result).__name__}, not a Response or Request")
    return result


class PipelineSteps(ItemPipelineManager):
    """Lets a subclass do something between two pipelines."""

    def steps(self) -> list[Callable[..., Any]]:
        return [method for method in self.methods["process_item"] if method]

    async def take_step(self, step: Callable[..., Any], item: Any) -> Any:
        more = (self._spider,) if step in self._mw_methods_requiring_spider else ()
        return await ensure_awaitable(step(item, *more))
