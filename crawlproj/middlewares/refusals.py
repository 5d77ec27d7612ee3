"""Counts each request that ends without a response in a stat, such as `crawlproj/robots`."""

from scrapy import Request

from crawlproj.fetch.tickets import Purpose, ticket_of
from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import FetchError, LeftOut, Refused


class RefusalStatsMiddleware(Middleware):
    def process_exception(self, request: Request, exception: Exception) -> None:
        if ticket_of(request).purpose in (Purpose.ROBOTS, Purpose.PROBE):
            return
        if isinstance(exception, Refused | LeftOut):
            kind = exception.skipped if isinstance(exception, Refused) else exception.args[0]
            self.crawler.stats.inc_value(f"crawlproj/{kind}")
        elif isinstance(exception, FetchError):
            self.crawler.stats.inc_value("crawlproj/failed")
