"""Our HTTP handler, behaving as Scrapy's middlewares and a guest spider expect of one."""

from scrapy import Request
from scrapy.http import Response
from scrapy.responsetypes import responsetypes

from crawlproj.fetch.handler import TIMED_OUT, TOO_LARGE, TRUNCATED, HttpHandler
from crawlproj.runtime.refusals import FetchError, Trouble

_INCOMPLETE = {TOO_LARGE: Trouble.FINAL, TIMED_OUT: Trouble.TIMEOUT, TRUNCATED: Trouble.BROKEN}


class GuestHandler(HttpHandler):
    keeps_cookies = False  # Scrapy's middleware does, with the spider's own jars

    async def download_request(self, request: Request) -> Response:
        if request.meta.get("is_robots"):
            return _decoded(await super().download_request(request))
        limit = self.crawler.settings.getint("DOWNLOAD_MAXSIZE")
        request.meta.setdefault("download_maxsize", limit)
        response = _decoded(await super().download_request(request))
        for flag in _INCOMPLETE.keys() & response.flags:
            raise FetchError(f"the body was {flag}", _INCOMPLETE[flag])
        kind = responsetypes.from_args(response.headers, response.url, body=response.body)
        return kind(response.url, response.status, response.headers, response.body)


def _decoded(response: Response) -> Response:
    response.headers.pop(b"Content-Encoding", None)
    return response
