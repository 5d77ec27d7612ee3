"""Cookies as RFC 6265 has them, with the limits and the prefixes that browsers have added."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from math import inf
from typing import Any, NamedTuple

from cachetools import LRUCache

from crawlproj.web.networks import parse_address
from crawlproj.web.scope import site_of
from crawlproj.web.urls import hostname_of, path_and_query

MAX_DOMAIN_COOKIES = 50
MAX_SITE_COOKIES = 180
MAX_COOKIE_BYTES = 4096
_JAR_BYTES = 16 * 1024 * 1024
_BYTES_PER_COOKIE = 400
_LONGEST_SECONDS = 400 * 24 * 3600
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE_TOKEN = re.compile(r"[0-9A-Za-z:]+")
_DATE_PARTS = {
    "time": re.compile(r"(\d\d?):(\d\d?):(\d\d?)(?!\d)"),
    "day": re.compile(r"\d\d?(?!\d)"),
    "month": re.compile("|".join(_MONTHS)),
    "year": re.compile(r"\d{2,4}(?!\d)"),
}

Key = tuple[str, str, str]


class Cookie(NamedTuple):
    name: str
    value: str  # exactly as it came, quotes and all
    domain: str  # with a leading dot if subdomains get it too
    path: str = "/"
    expires: float = inf
    secure: bool = False
    http_only: bool = False
    same_site: str | None = None

    @property
    def is_shared(self) -> bool:
        return self.domain.startswith(".")

    @property
    def key(self) -> Key:
        return self.name, self.domain, self.path

    @property
    def pair(self) -> str:
        return f"{self.name}={self.value}" if self.name else self.value

    @classmethod
    def from_browser(cls, cookie: dict[str, Any]) -> Cookie:
        """From Playwright's form, which is also that of a saved login."""
        return cls(
            cookie["name"],
            cookie["value"],
            cookie["domain"].strip("[]"),
            cookie["path"],
            expires=inf if cookie.get("expires", -1) < 0 else cookie["expires"],
            secure=bool(cookie.get("secure")),
            http_only=bool(cookie.get("httpOnly")),
            same_site=cookie.get("sameSite"),
        )

    def for_browser(self) -> dict[str, Any]:
        is_possible = self.same_site and (self.secure or self.same_site != "None")
        return {
            "name": self.name,
            "value": self.value,
            "domain": f"[{self.domain}]" if ":" in self.domain else self.domain,
            "path": self.path,
            "expires": -1 if self.expires == inf else self.expires,
            "secure": self.secure,
            "httpOnly": self.http_only,
            **({"sameSite": self.same_site} if is_possible else {}),
        }


def parse_cookie(header: str, url: str, now: float) -> Cookie | None:
    """What a `Set-Cookie` header from this URL sets, or None if browsers reject it."""
    pair, *rest = header.split(";")
    name, equals, value = (part.strip(" \t") for part in pair.partition("="))
    name, value = (name, value) if equals else ("", name)
    if not 0 < len(name + value) <= MAX_COOKIE_BYTES or _CONTROL.search(header):
        return None
    parts = (attribute.partition("=") for attribute in rest)
    given = {key.strip().lower(): text.strip() for key, _, text in parts if len(text) <= 1024}
    domain = _domain(given.get("domain", "").lower().removeprefix("."), url)
    path = given.get("path", "")
    if not path.startswith("/"):
        path = path_and_query(url)[0].rpartition("/")[0] or "/"
    secure, prefix = "secure" in given, name.lower()
    if (
        domain is None
        or (secure and not _is_trustworthy(url))
        or (prefix.startswith(("__secure-", "__host-")) and not secure)
        or (prefix.startswith("__host-") and (domain.startswith(".") or path != "/"))
    ):
        return None
    same_site = given.get("samesite", "").title()
    return Cookie(
        name,
        value,
        domain,
        path,
        expires=_expiry(given, now),
        secure=secure,
        http_only="httponly" in given,
        same_site=same_site if same_site in ("Strict", "Lax", "None") else None,
    )


def _domain(given: str, url: str) -> str | None:
    host = hostname_of(url)
    if not given or (given == host and parse_address(host)):
        return host
    # A site may not set cookies for a public suffix, which others share.
    is_within_site = f".{given}".endswith(f".{_site_of(host)}")
    return f".{given}" if is_within_site and f".{host}".endswith(f".{given}") else None


def _is_trustworthy(url: str) -> bool:
    """Browsers count plain HTTP to their own machine as secure."""
    if url.startswith("https"):
        return True
    address = parse_address(host := hostname_of(url))
    return address.is_loopback if address else f".{host}".endswith(".localhost")


def _expiry(attributes: dict[str, str], now: float) -> float:
    if re.fullmatch(r"-?[0-9]+", max_age := attributes.get("max-age", "")):
        return now + min(float(max_age), _LONGEST_SECONDS)
    expires = _timestamp(attributes.get("expires", ""))
    return inf if expires is None else min(expires, now + _LONGEST_SECONDS)


def _timestamp(text: str) -> float | None:
    """RFC 6265, section 5.1.1, which reads far more than the dates of mail and HTTP."""
    found: dict[str, re.Match[str]] = {}
    for token in _DATE_TOKEN.findall(text.lower()):
        for part, pattern in _DATE_PARTS.items():
            if part not in found and (match := pattern.match(token)):
                found[part] = match
                break
    try:
        year, month = int(found["year"][0]), _MONTHS.index(found["month"][0]) + 1
        year += 2000 if year < 70 else 1900 if year < 100 else 0
        hour, minute, second = map(int, found["time"].groups())
        day = int(found["day"][0])
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    except KeyError, ValueError:
        return None


def _site_of(domain: str) -> str:
    name = domain.lstrip(".")
    return site_of(f"http://[{name}]" if ":" in name else f"http://{name}", "domain")


def _size(cookies: dict[Key, Cookie]) -> int:
    texts = sum(len(each.name + each.value + each.path) for each in cookies.values())
    return texts + _BYTES_PER_COOKIE * (len(cookies) + 1)


class CookieJar:
    """Forgets the sites that were used longest ago, but never a `saved` cookie or its site."""

    def __init__(self, saved: Iterable[Cookie] = ()) -> None:
        self._recent: LRUCache[str, dict[Key, Cookie]] = LRUCache(_JAR_BYTES, _size)
        self._pinned: dict[str, dict[Key, Cookie]] = {}
        self._saved: set[Key] = set()
        for cookie in saved:
            self._pinned.setdefault(_site_of(cookie.domain), {})[cookie.key] = cookie
            self._saved.add(cookie.key)
        self.is_unused = not self._pinned

    def store(self, cookie: Cookie, now: float) -> None:
        """Add or replace a cookie. One that has expired deletes its namesake."""
        self.is_unused = False
        cookies = self._of(site := _site_of(cookie.domain))
        cookies[cookie.key] = cookie
        for key in [key for key, each in cookies.items() if each.expires <= now]:
            del cookies[key]
        of_site = [key for key in cookies if key not in self._saved]
        of_domain = [key for key in of_site if key[1] == cookie.domain]
        for keys, most in ((of_domain, MAX_DOMAIN_COOKIES), (of_site, MAX_SITE_COOKIES)):
            if len(keys) > most:
                # The first cookies tend to be the session's, and the last to be needed next.
                del cookies[keys[most // 2]]
                break
        if site not in self._pinned:
            self._recent[site] = cookies

    def for_url(self, url: str, now: float) -> list[Cookie]:
        """The cookies to send, in order: longer paths first, then older ones."""
        host, path = hostname_of(url), path_and_query(url)[0]
        cookies = [
            cookie
            for cookie in self._of(_site_of(host)).values()
            if cookie.expires > now
            and (f".{host}".endswith(cookie.domain) if cookie.is_shared else host == cookie.domain)
            and (path == cookie.path or path.startswith(cookie.path.removesuffix("/") + "/"))
            and (not cookie.secure or _is_trustworthy(url))
        ]
        return sorted(cookies, key=lambda cookie: -len(cookie.path))

    def for_page(self, url: str, now: float) -> list[Cookie]:
        """What a page and its requests could need: its site's cookies, and the saved login's."""
        site = _site_of(hostname_of(url))
        sites = {**self._pinned, site: self._of(site)}.values()
        return [cookie for cookies in sites for cookie in cookies.values() if cookie.expires > now]

    def _of(self, site: str) -> dict[Key, Cookie]:
        return self._pinned[site] if site in self._pinned else self._recent.get(site, {})
