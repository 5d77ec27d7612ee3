"""Keeps the crawl from following links that change the site."""

from scrapy import Request

from crawlproj.fetch.tickets import Purpose, ticket_of
from crawlproj.frontier.window import visit_of
from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import Refused
from crawlproj.store.entries import ACTION, SEED
from crawlproj.web.actions import is_action_url


class ActionMiddleware(Middleware):
    def process_request(self, request: Request) -> None:
        options, visit = self.options, visit_of(request)
        lead = visit and visit.entry.lead
        if options.writes == "allow" or (lead and SEED in lead.marks and not lead.hops):
            return
        if ticket_of(request).purpose in (Purpose.SUBREQUEST, Purpose.SOCKET):
            return  # the relay knows which of a page's requests are of our making
        own_write = (
            request.method not in ("GET", "HEAD") and ticket_of(request).purpose is Purpose.OWN
        )
        acts = own_write or (lead and ACTION in lead.marks) or is_action_url(request.url)
        if acts and not (options.permit and options.permit.search(request.url)):
            raise Refused("action")
