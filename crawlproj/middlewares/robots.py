"""robots.txt as RFC 9309 has it. A file that cannot be read is never taken as permission."""

import asyncio
from typing import TYPE_CHECKING, NamedTuple

from cachetools import LRUCache, TTLCache
from scrapy import Request
from scrapy.http import Response

from crawlproj.fetch.handler import TIMED_OUT, TRUNCATED, header
from crawlproj.fetch.tickets import Purpose, Ticket, request_with, ticket_of, turn_of
from crawlproj.frontier.window import Visit
from crawlproj.middlewares.base import Middleware
from crawlproj.runtime.refusals import FetchError, Refused, RobotsUnavailable, Trouble
from crawlproj.store.entries import ASSET
from crawlproj.web.responses import REDIRECTS
from crawlproj.web.robots import MAX_ROBOTS_BYTES, RobotsRules
from crawlproj.web.urls import origin_of, resolve

if TYPE_CHECKING:
    from scrapy.crawler import Crawler


EXPIRY_SECONDS = 24 * 3600
MAX_REDIRECTS = 10
_CACHE_BYTES = 16 * 1024 * 1024
_BYTES_PER_HOST = 2048


class _Way(NamedTuple):
    ip: str
    proxy: str | None
    proxy_login: bytes | None


class RobotsMiddleware(Middleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.cache: TTLCache[str, RobotsRules] = TTLCache(
            _CACHE_BYTES, EXPIRY_SECONDS, getsizeof=lambda rules: rules.size + _BYTES_PER_HOST
        )
        self._seed_hosts: LRUCache[str, bool] = LRUCache(4096)
        self._fetches: dict[str, asyncio.Task[RobotsRules]] = {}

    async def process_request(self, request: Request) -> None:
        ticket = ticket_of(request)
        if ticket.purpose is Purpose.ROBOTS or (turn := ticket.turn) is None:
            return
        if self.options.robots == "ignore" and await self._is_part_of_a_seeds_page(ticket):
            return
        origin = origin_of(request.url)
        if (rules := self.cache.get(origin)) is None:
            rules = await self._rules_for(origin, request)
        ticket_of(request).sitemaps = rules.sitemaps
        if rules.crawl_delay > self.config.max_pause_seconds:
            raise Refused(
                "robots", rule=f"robots.txt asks for {rules.crawl_delay:g} s between requests"
            )
        if rules.crawl_delay != turn.host_clock.crawl_delay:
            turn.host_clock.set_gap(crawl_delay=rules.crawl_delay)
        if not rules.allows(request.url):
            raise Refused("robots")

    async def _rules_for(self, origin: str, request: Request) -> RobotsRules:
        """Fetch them as the request itself will go: to its checked address, or by its proxy."""
        turn = turn_of(request)
        turn.give_back()
        if origin not in self._fetches:
            login = request.headers.get(b"Proxy-Authorization")
            way = _Way(turn.address.ip, request.meta.get("proxy"), login)
            task = self._fetches[origin] = asyncio.create_task(self._read(origin, way))
            task.add_done_callback(
                lambda _: self._fetches.pop(origin).cancelled() or task.exception()
            )
        return await asyncio.shield(self._fetches[origin])

    async def _is_part_of_a_seeds_page(self, ticket: Ticket) -> bool:
        if isinstance(ticket, Visit):
            is_asset = ticket.check_only and ASSET in ticket.entry.lead.marks
            return is_asset and self.options.scope != "web"
        return ticket.page_origin is not None and await self._is_seed_host(ticket.page_origin)

    async def _is_seed_host(self, origin: str) -> bool:
        if origin not in self._seed_hosts:
            self._seed_hosts[origin] = await self.frontier.is_seed_host(origin)
        return self._seed_hosts[origin]

    async def _read(self, origin: str, way: _Way) -> RobotsRules:
        ignored = self.options.robots == "ignore" and await self._is_seed_host(origin)
        rules = self.cache[origin] = RobotsRules(
            b"" if ignored else await self._fetch(origin, way), self.run.agent
        )
        return rules

    async def _fetch(self, origin: str, way: _Way) -> bytes:
        url = f"{origin}/robots.txt"
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._get(url, way, at_home=origin_of(url) == origin)
            status, location = response.status, header(response, b"Location")
            if status in REDIRECTS and location and (target := resolve(location, url)):
                url = target
            elif status == 429 or status >= 500:
                raise RobotsUnavailable(
                    f"robots.txt answered {status}", Trouble.BROKEN, inconclusive=True
                )
            elif status >= 300:
                break
            elif TRUNCATED in response.flags or TIMED_OUT in response.flags:
                raise RobotsUnavailable(
                    "robots.txt was cut short", Trouble.BROKEN, inconclusive=True
                )
            else:
                return response.body
        return b""

    async def _get(self, url: str, way: _Way, *, at_home: bool) -> Response:
        ticket = Ticket(Purpose.ROBOTS, way.ip, way.ip if at_home else None)
        meta = {"proxy": way.proxy, "download_maxsize": MAX_ROBOTS_BYTES + 1}
        headers = {"Proxy-Authorization": way.proxy_login} if way.proxy_login else None
        try:
            return await self.crawler.engine.download_async(
                request_with(ticket, url, meta, headers=headers)
            )
        except Refused as refusal:
            reason = f"robots.txt redirects to a refused URL ({refusal.skipped})"
            raise RobotsUnavailable(reason, Trouble.FINAL, inconclusive=True) from None
        except FetchError as error:
            if at_home:
                raise RobotsUnavailable(
                    error.reason, error.trouble, inconclusive=error.inconclusive
                ) from None
            raise RobotsUnavailable(
                f"robots.txt redirect: {error.reason}", Trouble.BROKEN, inconclusive=True
            ) from None
