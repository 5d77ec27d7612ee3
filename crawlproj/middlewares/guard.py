"""Keeps crawled links from leading into private networks."""

from scrapy import Request

from crawlproj.fetch.tickets import ticket_of
from crawlproj.frontier.window import visit_of
from crawlproj.middlewares.base import Middleware
from crawlproj.politeness.clock import Clocks, SubrequestTurn, Turn
from crawlproj.runtime.refusals import Refused
from crawlproj.store.entries import TRUSTED, via
from crawlproj.web.networks import is_private, is_within
from crawlproj.web.urls import origin_of, resolve_key


class GuardMiddleware(Middleware):
    """Checks the address in the request's `turn`, which is the one that the handler connects to."""

    async def process_request(self, request: Request) -> None:
        ticket = ticket_of(request)
        if visit := visit_of(request):
            ip, marks = visit.turn.address.ip, visit.entry.lead.marks
            opened = TRUSTED in marks or via(ip) in marks
        else:
            ticket.turn = await self._turn_for(request)
            ip = ticket.turn.address.ip
            opened = ip == ticket.opened_address
        if not opened and self.forbids(ip):
            raise Refused("private")

    def forbids(self, ip: str) -> bool:
        return is_private(ip) and not is_within(ip, self.options.private)

    async def address_of(self, origin: str) -> str:
        return await self.worker.assigner.address_of(origin)

    async def _turn_for(self, request: Request) -> Turn:
        if (url := resolve_key(request.url)) is None:
            raise Refused("scheme")
        origin, clocks = origin_of(url), Clocks.from_crawler(self.crawler)
        ticket = ticket_of(request)
        ip = ticket.bound_address or await self.address_of(origin)
        if not ticket.takes_turn:
            # Only the page's own address is leased; a CDN's serves every worker's pages.
            lessor = clocks.lessor if ip == ticket.opened_address else None
            return SubrequestTurn(clocks.address(ip), clocks.host(origin), lessor, patient=True)
        return Turn(clocks.address(ip), clocks.host(origin), clocks.lessor, patient=True)
