"""Keeps the crawl out of URL spaces that never end."""

from scrapy import Request

from crawlproj.frontier.window import visit_of
from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import Refused
from crawlproj.store.entries import IN_SITEMAP, SEED


class TrapMiddleware(Middleware):
    async def process_request(self, request: Request) -> None:
        visit = visit_of(request)
        if visit is None or not self.config.trap_patience:
            return
        url, lead = visit.entry.url, visit.entry.lead
        if SEED in lead.marks or IN_SITEMAP in lead.marks or visit.check_only:
            return
        if rule := await self.frontier.traps.refusal(url, lead, visit.stored):
            raise Refused("trap", rule=rule)
