"""Chooses the one address that all workers use for a host."""

from typing import NamedTuple

from crawlproj.fetch.dns import Resolver, stand_in_for
from crawlproj.web.networks import Network, is_private, is_within
from crawlproj.web.urls import hostname_of


class Binding(NamedTuple):
    ip: str
    seconds: float  # until the name is looked up again


async def bind(
    resolver: Resolver,
    origin: str,
    opened: tuple[Network, ...],
    current: str | None = None,
    unreachable: frozenset[str] = frozenset(),
) -> Binding:
    """Keep the current address while it is listed and answers; else take the next one."""
    name = hostname_of(origin)
    ips, seconds = await resolver.resolve(name)
    ips = [ip for ip in ips if not is_private(ip) or is_within(ip, opened)] or ips
    if not ips:
        return Binding(current or stand_in_for(name), seconds)
    untried = [ip for ip in ips if ip not in unreachable]
    if untried:
        return Binding(current if current in untried else untried[0], seconds)
    return Binding(ips[(ips.index(current) + 1) % len(ips)] if current in ips else ips[0], seconds)
