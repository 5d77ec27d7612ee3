"""Makes every request wait for its turn on the per-IP clock, and for as long as a server asks."""

from time import monotonic

from scrapy import Request
from scrapy.http import Response

from crawlproj.fetch.handler import header
from crawlproj.fetch.tickets import Purpose, ticket_of
from crawlproj.middlewares.base import Middleware
from crawlproj.web.responses import PUSHBACK, retry_after


class DelayMiddleware(Middleware):
    async def process_request(self, request: Request) -> None:
        if turn := ticket_of(request).turn:
            await turn.wait_until_near()

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status in PUSHBACK and (turn := (ticket := ticket_of(request)).turn):
            # The retry middleware knows better how long a visit's host should rest by default.
            is_visits = ticket.purpose in (Purpose.PAGE, Purpose.ROBOTS, Purpose.PROBE)
            pause = asked_pause(response) or (0 if is_visits else self.config.backoff_seconds)
            turn.host_clock.pause(monotonic() + min(pause, self.config.max_pause_seconds))
        return response


def asked_pause(response: Response) -> float | None:
    return retry_after(header(response, b"Retry-After") or "", header(response, b"Date"))
