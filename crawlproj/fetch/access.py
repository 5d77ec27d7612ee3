"""Credentials, each for the origin that it belongs to and no other, and the crawl's cookie jar."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from functools import cached_property
from time import time
from typing import TYPE_CHECKING

from crawlproj.runtime.components import Shared
from crawlproj.runtime.run import Run
from crawlproj.web.cookies import MAX_SITE_COOKIES, Cookie, CookieJar, parse_cookie
from crawlproj.web.urls import hostname_of, origin_of

if TYPE_CHECKING:
    from scrapy.crawler import Crawler


class Access(Shared):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._run = Run.from_crawler(crawler)
        # Under the add-on, Scrapy's middleware keeps the cookies, in the spider's own jars.
        self.keeps_cookies = self._run.has_frontier and crawler.settings.getbool("COOKIES_ENABLED")
        saved = (self._run.options.storage_state or {}).get("cookies", [])
        self._jar = CookieJar(map(Cookie.from_browser, saved))
        self._given_cookies = _pairs(self._run.config.cookies or "")
        self.first_origin: str | None = None

    @property
    def _home(self) -> str | None:
        """The origin that the settings' credentials are for."""
        return self._run.config.auth_origin or self.first_origin

    @cached_property
    def _given(self) -> dict[str, dict[str, str]]:
        config, seeds = self._run.config, self._run.options.seeds
        logins = {**(config.logins or {}), **(seeds.credentials if seeds else {})}
        given = {origin: _basic(login) for origin, login in logins.items()}
        if self._home:
            headers = given.setdefault(self._home, {})
            headers.update(config.headers or {})
            headers.update(_basic(config.auth) if config.auth else {})
            headers.update({"Cookie": config.cookies} if config.cookies else {})
        return given

    def add_to(self, headers: dict[str, str], url: str, *, uses_jar: bool) -> None:
        """By name, the request's own cookies go over the jar's, and those over the user's."""
        origin, own = origin_of(url), headers.pop("Cookie", "")
        headers.update(self._given.get(origin, ()))
        kept = self.cookies_for(url) if uses_jar else []
        if not (own or kept):
            return
        pairs = _pairs(own)
        if origin != self._home:  # a browser sends a host's cookies to all of its ports
            pairs = [pair for pair in pairs if pair not in self._given_cookies]
        for weaker in ([cookie.pair for cookie in kept], _pairs(headers.get("Cookie", ""))):
            names = {pair.partition("=")[0] for pair in pairs}
            pairs = [pair for pair in weaker if pair.partition("=")[0] not in names] + pairs
        if pairs:
            headers["Cookie"] = "; ".join(pairs)

    def cookies_for(self, url: str) -> list[Cookie]:
        return [] if self._jar.is_unused else self._jar.for_url(url, time())

    def cookies_for_page(self, url: str) -> list[Cookie]:
        """Those that a tab starts with when it loads this page."""
        kept = [] if self._jar.is_unused else self._jar.for_page(url, time())
        given = (pair.partition("=") for pair in self._given_cookies)
        names, host = {cookie.name for cookie in self.cookies_for(url)}, hostname_of(url)
        if origin_of(url) == self._home:
            kept += [Cookie(name, value, host) for name, _, value in given if name not in names]
        return kept

    def take_cookies(self, url: str, values: Sequence[bytes]) -> None:
        texts = (value.decode(errors="surrogateescape") for value in values[:MAX_SITE_COOKIES])
        self.keep_cookies(filter(None, (parse_cookie(text, url, time()) for text in texts)))

    def keep_cookies(self, cookies: Iterable[Cookie]) -> None:
        for cookie in cookies if self.keeps_cookies else ():
            self._jar.store(cookie, time())


def _pairs(header: str) -> list[str]:
    return [pair for part in header.split(";") if (pair := part.strip())]


def _basic(login: str) -> dict[str, str]:
    login = login if ":" in login else f"{login}:"
    return {"Authorization": f"Basic {b64encode(login.encode()).decode()}"}
