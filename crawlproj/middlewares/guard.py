"""Keeps crawled links from leading into private networks."""

from scrapy import Request

from crawlproj.fetch.tickets import Purpose, Ticket, ticket_of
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
            is_seed = ticket.is_seed or self._was_typed(ticket)
            # A redirect is a copy of its request, with the ticket of the hop before.
            ticket.turn, ticket.address, ticket.is_seed = None, None, False
            if (url := resolve_key(request.url)) is None:
                if is_seed:
                    return  # the spider's own file: or data: URL
                raise Refused("scheme")
            origin = origin_of(url)
            ip = ticket.bound_address or await self.frontier.address_of(origin)
            if is_seed:
                self.run.start_origins.add(origin)
            opened = is_seed or ip == ticket.opened_address
            ticket.opened_address = ip if opened else None
            ticket.turn = self._turn_for(ticket, origin, ip)
        if not opened and is_private(ip) and not is_within(ip, self.options.private):
            raise Refused("private")
        ticket.address = ip

    def _was_typed(self, ticket: Ticket) -> bool:
        """Whether this is a URL that was given to `scrapy shell`, which schedules nothing."""
        has_history = ticket.address or ticket.opened_address
        return self.run.is_one_off and ticket.purpose is Purpose.OWN and not has_history

    def _turn_for(self, ticket: Ticket, origin: str, ip: str) -> Turn:
        clocks = Clocks.from_crawler(self.crawler)
        if not ticket.takes_turn:
            # Only the page's own address is leased; a CDN's serves every worker's pages.
            lessor = clocks.lessor if ip == ticket.opened_address else None
            return SubrequestTurn(clocks.address(ip), clocks.host(origin), lessor, patient=True)
        return Turn(clocks.address(ip), clocks.host(origin), clocks.lessor, patient=True)
