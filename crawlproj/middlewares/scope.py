"""Keeps requests within the crawl's scope and limits."""

from scrapy import Request

from crawlproj.fetch.tickets import Purpose, ticket_of
from crawlproj.frontier.window import visit_of
from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import LeftOut, Refused
from crawlproj.web.urls import resolve_key


class ScopeMiddleware(Middleware):
    async def process_request(self, request: Request) -> None:
        visit = visit_of(request)
        if visit is None:
            # RFC 9309 lets robots.txt lead anywhere, and a page may load its parts from anywhere.
            url = resolve_key(request.url)
            anywhere = ticket_of(request).purpose in (
                Purpose.ROBOTS,
                Purpose.SUBREQUEST,
                Purpose.SOCKET,
            )
            if not anywhere and not (url and await self.worker.scope.contains(url)):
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
