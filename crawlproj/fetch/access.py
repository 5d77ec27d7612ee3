"""Credentials and cookies, each for the origin that it belongs to and no other."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from aiohttp import CookieJar
from cachetools import LRUCache
from yarl import URL

from crawlproj.runtime.components import Shared
from crawlproj.runtime.run import Run
from crawlproj.web.urls import hostname_of, path_and_query

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

MAX_JARS = 4096
MAX_COOKIES = 50
MAX_COOKIE_BYTES = 4096


class Access(Shared):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._run = Run.from_crawler(crawler)
        self._jars: LRUCache[str, CookieJar] = LRUCache(MAX_JARS)
        self.first_origin: str | None = None

    @cached_property
    def _given(self) -> dict[str, dict[str, str]]:
        config, seeds = self._run.config, self._run.options.seeds
        logins = {**(config.logins or {}), **(seeds.credentials if seeds else {})}
        given = {origin: _basic(login) for origin, login in logins.items()}
        if origin := config.auth_origin or self.first_origin:
            headers = given.setdefault(origin, {})
            headers.update(config.headers or {})
            headers.update(_basic(config.auth) if config.auth else {})
            headers.update({"Cookie": config.cookies} if config.cookies else {})
        return given

    def headers_for(
        self, url: str, origin: str, own_cookies: str | None, *, uses_jar: bool
    ) -> dict[str, str]:
        """The request's own cookies go over the site's, and those over the user's."""
        headers = self._given.get(origin, {})
        jar = self._jars.get(hostname_of(origin)) if uses_jar and self._jars else None
        saved = self._saved_cookies(url) if uses_jar and self._run.options.storage_state else None
        if not (jar or saved or own_cookies):
            return headers
        cookies = _pairs(headers.get("Cookie", "")) | (saved or {})
        if jar:
            cookies.update(
                (name, morsel.coded_value)
                for name, morsel in jar.filter_cookies(URL(url, encoded=True)).items()
            )
        cookies.update(_pairs(own_cookies or ""))
        joined = "; ".join(f"{name}={value}" for name, value in cookies.items())
        return {**headers, "Cookie": joined} if joined else headers

    def _saved_cookies(self, url: str) -> dict[str, str]:
        """Those of the saved login that a browser would send to this URL."""
        name, path = hostname_of(url), path_and_query(url)[0]
        return {
            cookie["name"]: cookie["value"]
            for cookie in (self._run.options.storage_state or {}).get("cookies", [])
            if (
                f".{name}".endswith(cookie["domain"])
                if cookie["domain"].startswith(".")
                else name == cookie["domain"]
            )
            and f"{path}/".startswith(cookie["path"].rstrip("/") + "/")
            and (url.startswith("https") or not cookie.get("secure"))
        }

    def take_cookies(self, url: str, values: Sequence[str]) -> None:
        name = hostname_of(url)
        if name not in self._jars:
            self._jars[name] = CookieJar(unsafe=True, quote_cookie=False)
        jar = self._jars[name]
        # What cannot be sent back in a header is not kept.
        usable = [
            value
            for value in values[:MAX_COOKIES]
            if len(value) <= MAX_COOKIE_BYTES and value.isprintable()
        ]
        jar.update_cookies_from_headers(usable, URL(url, encoded=True))
        if len(jar) > MAX_COOKIES:
            # The first cookies tend to be the session's; a flood comes after them.
            surplus = {id(morsel) for morsel in list(jar)[MAX_COOKIES:]}
            jar.clear(lambda morsel: id(morsel) in surplus)


def _pairs(header: str) -> dict[str, str]:
    pairs = (pair.strip().partition("=") for pair in header.split(";"))
    return {name: value for name, _, value in pairs if name}


def _basic(login: str) -> dict[str, str]:
    login = login if ":" in login else f"{login}:"
    return {"Authorization": f"Basic {b64encode(login.encode()).decode()}"}
