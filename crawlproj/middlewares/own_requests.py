"""Treats the requests of a subclass as stock Scrapy would: cookies, redirects, retries, errors."""

from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpErrorMiddleware

from crawlproj.errors import UsageError
from crawlproj.fetch.tickets import Purpose, ticket_of
from crawlproj.middlewares.base import Middleware
from crawlproj.middlewares.retry import PASSING_STATUSES
from crawlproj.runtime.refusals import FetchError, Trouble
from crawlproj.runtime.scrapy_internals import redirect_middleware

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

_REFUSED_META = {
    "cookiejar": "a crawl has one cookie jar",
    "bindaddress": "use CRAWL_PROXY",
    "body_file": "bodies are read into memory",
}


class OwnRequestMiddleware(Middleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._redirects = redirect_middleware(crawler)
        self._errors = HttpErrorMiddleware.from_crawler(crawler)

    def process_request(self, request: Request) -> None:
        if ticket_of(request).purpose is not Purpose.OWN:
            return
        for key in _REFUSED_META.keys() & request.meta.keys():
            raise self.run.refuse(
                UsageError(f"meta[{key!r}] is not supported: {_REFUSED_META[key]}")
            )
        if cookies := request.cookies:
            pairs = (
                cookies.items()
                if isinstance(cookies, dict)
                else [(c["name"], c["value"]) for c in cookies]
            )
            request.headers[b"Cookie"] = "; ".join(f"{name!s}={value!s}" for name, value in pairs)

    def process_response(self, request: Request, response: Response) -> Response | Request:
        if ticket_of(request).purpose is not Purpose.OWN:
            return response
        if response.status in PASSING_STATUSES and (
            retry := self._retry(request, str(response.status))
        ):
            return retry
        result = self._redirects.process_response(request, response)
        if isinstance(result, Response):
            result.request = request
            self._errors.process_spider_input(result)
        return result

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        is_passing = isinstance(exception, FetchError) and exception.trouble is not Trouble.FINAL
        if is_passing and ticket_of(request).purpose is Purpose.OWN:
            return self._retry(request, str(exception))
        return None

    def _retry(self, request: Request, reason: str) -> Request | None:
        spider = self.crawler.spider
        if spider is None or request.meta.get("dont_retry") or not self.config.retries:
            return None
        return get_retry_request(request, spider=spider, reason=reason)
