"""Under a login, holds back the links that are like one which answered as an action does.

The first link of each shape goes alone, so an action that no word gives away is sent only once.
"""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from cachetools import LRUCache
from scrapy import Request
from scrapy.http import Response

from crawlproj.fetch.handler import header
from crawlproj.fetch.tickets import Purpose, Ticket, ticket_of
from crawlproj.frontier.window import Visit
from crawlproj.middlewares.actions import ActionMiddleware
from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import Postponed, Refused
from crawlproj.store.entries import IN_SITEMAP, SEED
from crawlproj.web.responses import REDIRECTS
from crawlproj.web.tripwire import answers_like_an_action, shape_of
from crawlproj.web.urls import resolve

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

_RULE = "a link of the same shape answered like an action"
_WAIT_SECONDS = 0.05


class TripwireMiddleware(Middleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._actions = ActionMiddleware.from_crawler(crawler)
        self._tripped: LRUCache[str, bool] = LRUCache(50_000)  # by shape, once it is known
        self._on_trial: dict[str, Ticket] = {}

    def _watched_shape(self, request: Request) -> str | None:
        if not self._actions.is_logged_in(request.url) or request.method not in ("GET", "HEAD"):
            return None
        ticket = ticket_of(request)
        if isinstance(ticket, Visit):
            entry = ticket.entry
            if entry.is_sitemap or not entry.lead.marks.isdisjoint((SEED, IN_SITEMAP)):
                return None
        elif ticket.purpose is not Purpose.NAVIGATION or not request.headers.get(b"Referer"):
            return None
        return None if self._actions.is_permitted(request.url) else shape_of(request.url)

    async def process_request(self, request: Request) -> None:
        if (shape := self._watched_shape(request)) is None:
            return
        ticket = ticket_of(request)
        while shape not in self._tripped and self._on_trial.setdefault(shape, ticket) is not ticket:
            if isinstance(ticket, Visit):
                raise Postponed(_WAIT_SECONDS)
            await asyncio.sleep(_WAIT_SECONDS)
        if shape not in self._tripped:
            ticket.on_end = lambda: self._on_trial.pop(shape, None)
            if await self.frontier.store.tripwires.has(shape):
                self._tripped[shape] = True
        if self._tripped.get(shape):
            raise Refused("action", rule=_RULE)

    async def process_response(self, request: Request, response: Response) -> Response:
        if (shape := self._watched_shape(request)) is None or response.status >= 400:
            return response
        ticket, location = ticket_of(request), header(response, b"Location")
        target = (
            resolve(location, request.url) if location and response.status in REDIRECTS else None
        )
        referer = (request.headers.get(b"Referer") or b"").decode("latin-1")
        source = ticket.entry.lead.source if isinstance(ticket, Visit) else resolve(referer)
        if answers_like_an_action(request.url, source, response.status, target):
            self._tripped[shape] = True
            self._actions.list_write(
                request.method, request.url, "it answered like an action", sent=True
            )
            await self.frontier.store.tripwires.add(shape, request.url)
        self._tripped.setdefault(shape, False)
        return response
