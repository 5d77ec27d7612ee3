"""Makes every request wait for its turn on the per-IP clock."""

from scrapy import Request

from crawlproj.middlewares.base import Middleware


class DelayMiddleware(Middleware):
    async def process_request(self, request: Request) -> None:
        await request.meta["turn"].wait_until_near()
