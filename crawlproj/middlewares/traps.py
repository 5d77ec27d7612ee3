"""Keeps the crawl out of URL spaces that never end."""

from scrapy import Request

from crawlproj.frontier.window import visit_of
from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import Refused
from crawlproj.store.entries import FILTERED, FOLLOWED, IN_SITEMAP, SEED
from crawlproj.web.traps import is_runaway_url


class TrapMiddleware(Middleware):
    def process_request(self, request: Request) -> None:
        visit = visit_of(request)
        if visit is None or not self.config.trap_patience:
            return
        url, marks, traps = visit.entry.url, visit.entry.lead.marks, self.worker.traps
        if SEED in marks or IN_SITEMAP in marks or visit.check_only:
            return
        if is_runaway_url(url) or traps.is_permutation(url):
            raise Refused("trap")
        if FOLLOWED not in marks and (FILTERED not in marks or traps.filters_exhausted(url)):
            raise Refused("trap")
