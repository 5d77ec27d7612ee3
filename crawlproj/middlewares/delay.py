"""Makes every request wait for its turn on the per-IP clock."""

from scrapy import Request

from crawlproj.fetch.tickets import turn_of
from crawlproj.middlewares.base import Middleware


class DelayMiddleware(Middleware):
    async def process_request(self, request: Request) -> None:
        if self.run.has_frontier:
            request.meta["turn"] = turn_of(request)
        await turn_of(request).wait_until_near()
