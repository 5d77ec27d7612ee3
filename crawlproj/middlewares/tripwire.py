"""Under a login, holds back the links that are like one which answered as an action does.

The first link of each shape goes alone, so an action that no word gives away is sent only once.
"""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from cachetools import LRUCache
from scrapy import Request
from scrapy.http import Response

from crawlproj.fetch.handler import header
from crawlproj.fetch.tickets import Purpose, Ticket, ticket_of
from crawlproj.frontier.window import Visit
from crawlproj.middlewares.actions import ActionMiddleware
from crawlproj.middlewares.base import Middleware
from crawlproj.middlewares.retry import PASSING_STATUSES
from crawlproj.runtime.refusals import Postponed, Refused
from crawlproj.store.entries import IN_SITEMAP, SEED
from crawlproj.web.responses import REDIRECTS
from crawlproj.web.tripwire import answers_like_an_action, folder_shape_of, shape_of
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
        self._suspects: LRUCache[str, str] = LRUCache(1000)  # folders with one such answer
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
        shapes = [each for each in (folder_shape_of(request.url), shape) if each]
        ticket, tripped = ticket_of(request), self._tripped
        while trial := next((each for each in shapes if each not in tripped), None):
            if self._on_trial.setdefault(trial, ticket) is ticket:
                ticket.on_end = partial(self._on_trial.pop, trial, None)
                for each in shapes:
                    if await self.frontier.store.tripwires.has(each):
                        tripped[each] = True
                break
            if isinstance(ticket, Visit):
                raise Postponed(_WAIT_SECONDS)
            await asyncio.sleep(_WAIT_SECONDS)
        if any(map(tripped.get, shapes)):
            raise Refused("action", rule=_RULE)

    async def process_response(self, request: Request, response: Response) -> Response:
        if (shape := self._watched_shape(request)) is None:
            return response
        folder, url = folder_shape_of(request.url), request.url
        if response.status in PASSING_STATUSES:
            return response
        if not _acted(request, response):
            for each in filter(None, (shape, folder)):
                self._tripped.setdefault(each, False)
            return response
        self._actions.list_write(request.method, url, "it answered like an action", sent=True)
        await self._trip(shape, url)
        # One redirect says little about a folder. Two, with no ordinary page yet, say more.
        if folder and folder not in self._tripped and self._suspects.setdefault(folder, url) != url:
            await self._trip(folder, url)
        return response

    async def _trip(self, shape: str, url: str) -> None:
        self._tripped[shape] = True
        await self.frontier.store.tripwires.add(shape, url)


def _acted(request: Request, response: Response) -> bool:
    ticket, location = ticket_of(request), header(response, b"Location")
    target = resolve(location, request.url) if location and response.status in REDIRECTS else None
    referer = (request.headers.get(b"Referer") or b"").decode("latin-1")
    source = ticket.entry.lead.source if isinstance(ticket, Visit) else resolve(referer)
    return answers_like_an_action(request.url, source, response.status, target)
