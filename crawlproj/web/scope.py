"""Which URLs belong to a crawl."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from crawlproj.web.urls import extension_of, host_of, hostname_of

if TYPE_CHECKING:
    from tldextract import TLDExtract


@lru_cache(maxsize=8192)
def site_of(origin: str, scope: str) -> str:
    """What an origin has in common with the others that a seed on it brings into scope."""
    if scope == "domain":
        name = hostname_of(origin)
        parts = _public_suffixes()(name)
        if parts.suffix or parts.ipv4 or parts.ipv6 or ":" in name:
            return parts.top_domain_under_public_suffix or name
        return ".".join(name.split(".")[-2:])
    return host_of(origin).removeprefix("www.")


@cache
def _public_suffixes() -> TLDExtract:
    from tldextract import TLDExtract

    # The bundled list, so that nothing is downloaded; with the private part, so that
    # one tenant of a hosting domain does not bring in all the others.
    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


@dataclass(frozen=True)
class UrlFilter:
    allow: re.Pattern[str] | None
    deny: re.Pattern[str] | None
    extensions: tuple[str, ...]
    deny_extensions: tuple[str, ...]

    def passes(self, url: str) -> bool:
        if (self.allow and not self.allow.search(url)) or (self.deny and self.deny.search(url)):
            return False
        if (self.extensions or self.deny_extensions) and (extension := extension_of(url)):
            wanted = not self.extensions or extension in self.extensions
            return wanted and extension not in self.deny_extensions
        return True
