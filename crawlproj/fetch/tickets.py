"""What the gate and the handler know of a request. It is our only key in `Request.meta`."""

import asyncio
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from scrapy import Request
from scrapy.http import Response

from crawlproj.politeness.clock import Turn

TICKET = "crawlproj"
# How many bytes of a body to read, given its media type and its first bytes.
BodyLimit = Callable[[str | None, bytes], int]
# The address of the page whose callback is running, for the requests that it awaits.
callback_address: ContextVar[str | None] = ContextVar("callback_address", default=None)

# Under the add-on, Scrapy's own middlewares must leave our requests as they are.
_UNTOUCHED = dict.fromkeys(
    ("verbatim_url", "dont_redirect", "dont_retry", "dont_cache", "allow_offsite"), True
)


class Purpose(Enum):
    PAGE = auto()  # from the frontier; its ticket is a `Visit`
    OWN = auto()  # made by the user's spider or components
    ROBOTS = auto()
    PROBE = auto()  # a question of ours, such as whether a host or a login still works
    NAVIGATION = auto()  # the browser loads a document
    SUBREQUEST = auto()  # a document loads one of its parts
    SOCKET = auto()


@dataclass(slots=True, eq=False)
class Ticket:
    purpose: Purpose
    opened_address: str | None = None  # a private address that this request may reach
    bound_address: str | None = None  # where to connect, if that is already decided
    takes_turn: bool = True  # false for what a page loads at once, as in any browser
    is_seed: bool = False  # a start request, which opens its own address
    body_limit: BodyLimit | None = None
    # Started when the body begins to arrive, with a function that gives it as far as it has come.
    watch_body: Callable[[Callable[[], Response]], asyncio.Task[None]] | None = None
    turn: Turn | None = None  # given by the guard, for the address that it checked
    address: str | None = None  # that address, once the guard has let the request pass
    page_origin: str | None = None  # of the document that a browser's request is for
    request_id: object = None  # of the one request that a visit belongs to
    sitemaps: list[str] | None = None  # those that the host's robots.txt names
    socket: Any = None  # the open WebSocket, once the handler has it
    on_end: Callable[[], object] | None = None

    def end_transfer(self) -> None:
        """The request has left the downloader, sent or not. A second call does nothing."""
        if self.turn:
            self.turn.end()
        if on_end := self.on_end:
            self.on_end = None
            on_end()

    def __reduce__(self) -> tuple[Any, ...]:
        """What a disk queue holds of a request that is still to be sent."""
        return Ticket, (Purpose.OWN, self.opened_address, None, True, self.is_seed)


def ticket_of(request: Request) -> Ticket:
    ticket: Ticket | None = request.meta.get(TICKET)
    if ticket is None:
        ticket = request.meta[TICKET] = Ticket(Purpose.OWN, callback_address.get())
    return ticket


def turn_of(request: Request) -> Turn:
    """The turn of a request that has passed the guard."""
    turn = ticket_of(request).turn
    assert turn is not None
    return turn


def address_of(response: Response) -> str:
    """The address that a response came from."""
    assert response.request is not None
    return turn_of(response.request).address.ip


def request_with(
    ticket: Ticket, url: str, meta: dict[str, Any] | None = None, **arguments: Any
) -> Request:
    """A request of the crawler's own making, for `engine.download_async`."""
    return Request(url, meta={TICKET: ticket, **_UNTOUCHED, **(meta or {})}, **arguments)
