"""Keeps requests within the crawl's scope and limits."""

from scrapy import Request

from crawlproj.fetch.tickets import Purpose, ticket_of
from crawlproj.frontier.window import visit_of
from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import LeftOut, Refused
from crawlproj.web.urls import resolve_key

# RFC 9309 lets robots.txt lead anywhere, and a page may load its parts from anywhere.
_ANYWHERE = (Purpose.ROBOTS, Purpose.SUBREQUEST, Purpose.SOCKET)


class ScopeMiddleware(Middleware):
    async def process_request(self, request: Request) -> None:
        visit = visit_of(request)
        if visit is None:
            ticket, url = ticket_of(request), resolve_key(request.url)
            is_witness = ticket.purpose is Purpose.PROBE and ticket.bound_address
            if not (
                ticket.purpose in _ANYWHERE
                or is_witness
                or (url and await self.frontier.scope.contains(url))
            ):
                raise LeftOut("scope")
            return
        entry, options = visit.entry, self.options
        has_depth = not (entry.is_sitemap or entry.is_check_only)
        if options.depth is not None and entry.lead.depth > options.depth and has_depth:
            raise LeftOut("depth")
        if options.host_pages and visit.page_number > options.host_pages:
            raise LeftOut("host_pages")
        if len(entry.url) > self.config.max_url_length:
            raise Refused("url_length")
        if entry.lead.hops > self.config.max_redirects:
            raise Refused("redirects")
