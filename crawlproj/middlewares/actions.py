"""Keeps the crawl from following links that change the site."""

from scrapy import Request

from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import Refused
from crawlproj.store.entries import ACTION, SEED
from crawlproj.web.actions import is_action_url


class ActionMiddleware(Middleware):
    def process_request(self, request: Request) -> None:
        options, visit = self.options, request.meta.get("visit")
        lead = visit and visit.entry.lead
        if options.writes == "allow" or (lead and SEED in lead.marks and not lead.hops):
            return
        if request.meta.get("subrequest"):
            return  # the relay knows which of a page's requests are of our making
        own_write = request.method not in ("GET", "HEAD") and not request.meta.get("from_browser")
        acts = own_write or (lead and ACTION in lead.marks) or is_action_url(request.url)
        if acts and not (options.permit and options.permit.search(request.url)):
            raise Refused("action")
