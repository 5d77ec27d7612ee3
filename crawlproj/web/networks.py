"""Which IP addresses belong to the public internet."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

Network = IPv4Network | IPv6Network

# IPv4-mapped and NAT64 addresses reach the IPv4 address in their last 32 bits.
_CARRIERS_OF_IPV4 = (IPv6Network("::ffff:0:0/96"), IPv6Network("64:ff9b::/96"))


@lru_cache(maxsize=4096)
def parse_address(text: str) -> IPv4Address | IPv6Address | None:
    """The address that a connection to `text` ends at, or None for a name."""
    try:
        address = ip_address(text)
    except ValueError:
        return None
    if any(address in network for network in _CARRIERS_OF_IPV4):
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address


@lru_cache(maxsize=4096)
def is_private(text: str) -> bool:
    """Whether this is a loopback, private, link-local or otherwise non-public address."""
    address = parse_address(text)
    if isinstance(address, IPv6Address):
        if address.is_site_local:
            return True
        address = address.sixtofour or address
    if address is None:
        return False
    return not address.is_global or address.is_multicast or address.is_reserved


def is_within(text: str, networks: Iterable[Network]) -> bool:
    address = parse_address(text)
    return address is not None and any(address in network for network in networks)
