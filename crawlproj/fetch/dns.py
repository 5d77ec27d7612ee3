"""Host names into addresses, over IPv4 and IPv6, remembered for as long as their records say."""

import asyncio
import socket
from time import monotonic
from typing import TYPE_CHECKING

import aiodns
from cachetools import LRUCache
from scrapy import signals

from crawlproj.runtime.components import Shared
from crawlproj.runtime.refusals import FetchError, Trouble
from crawlproj.runtime.run import Run
from crawlproj.web.networks import parse_address

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

_SHORTEST_TTL, _LONGEST_TTL = 1.0, 3600.0
_UNRESOLVED = "name "
_NO_SUCH_NAME = (aiodns.error.ARES_ENOTFOUND, aiodns.error.ARES_ENODATA, aiodns.error.ARES_EBADNAME)


def stand_in_for(name: str) -> str:
    """What a name without an address is clocked and leased as. A proxy may still reach it."""
    return _UNRESOLVED + name


def real_ip(address: str) -> str | None:
    return None if address.startswith(_UNRESOLVED) else address


class Resolver(Shared):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._config = Run.from_crawler(crawler).config
        self._answers: LRUCache[str, tuple[list[str], float]] = LRUCache(16_384)
        self._missing: LRUCache[str, bool] = LRUCache(16_384)  # by name, for those without one
        self._lookups: dict[str, asyncio.Task[None]] = {}
        self._client: aiodns.DNSResolver | None = None
        crawler.signals.connect(self._close, signals.engine_stopped)

    async def resolve(self, name: str) -> tuple[list[str], float]:
        """A name's addresses, sorted with IPv4 first, and the seconds that they are good for."""
        if given := (self._config.resolve or {}).get(name) or (parse_address(name) and [name]):
            return [str(parse_address(ip)) for ip in given], _LONGEST_TTL
        if name == "localhost" or name.endswith(".localhost"):  # RFC 6761
            return ["127.0.0.1", "::1"], _LONGEST_TTL
        if name not in self._answers or self._answers[name][1] <= monotonic():
            if name not in self._lookups:
                self._lookups[name] = asyncio.create_task(self._look_up(name))
            await asyncio.shield(self._lookups[name])
        ips, expires = self._answers[name]
        return ips, max(_SHORTEST_TTL, expires - monotonic())

    def failure_for(self, name: str) -> FetchError:
        """Why a name has no address. Only the resolver's own "no" shows that it does not exist."""
        if self._missing.get(name):
            return FetchError("name not resolved", Trouble.UNREACHABLE)
        return FetchError("the DNS resolver failed", Trouble.OURS)

    async def _look_up(self, name: str) -> None:
        if self._client is None:
            servers = (self._config.dns_servers or "").replace(",", " ").split()
            self._client = aiodns.DNSResolver(servers or None, timeout=3, tries=2)
        try:
            nodes = (
                await self._client.getaddrinfo(name, socket.AF_UNSPEC, type=socket.SOCK_STREAM)
            ).nodes
        except (aiodns.error.DNSError, ValueError) as error:
            nodes = []
            self._missing[name] = isinstance(error, ValueError) or error.args[0] in _NO_SUCH_NAME
        finally:
            del self._lookups[name]
        addresses = {address for node in nodes if (address := parse_address(node.addr[0].decode()))}
        ips = [str(address) for address in sorted(addresses, key=lambda a: (a.version, a))]
        ttl = min((node.ttl for node in nodes), default=0)
        self._answers[name] = ips, monotonic() + min(max(ttl, _SHORTEST_TTL), _LONGEST_TTL)

    async def _close(self) -> None:
        if self._client:
            await self._client.close()
