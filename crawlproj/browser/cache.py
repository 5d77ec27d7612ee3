"""Keeps the scripts and style sheets that many pages load, so that each is requested once."""

import asyncio
from collections.abc import Awaitable, Callable

from cachetools import LRUCache
from scrapy.http import Response

from crawlproj.fetch.handler import header

_CACHE_BYTES = 32 * 1024 * 1024
_VARYING_URLS = 4096


class PartCache:
    def __init__(self) -> None:
        self._responses: LRUCache[tuple[object, ...], Response] = LRUCache(
            _CACHE_BYTES, lambda response: len(response.body) + 2048
        )
        self._varies_by: LRUCache[str, list[str]] = LRUCache(_VARYING_URLS)
        self._fetching: dict[str, asyncio.Event] = {}

    async def get(
        self,
        page_address: str,
        url: str,
        headers: dict[str, str],
        fetch: Callable[[], Awaitable[Response | None]],
    ) -> Response | None:
        while (fetching := self._fetching.get(url)) is not None:
            await fetching.wait()
        if (response := self._responses.get(self._key(page_address, url, headers))) is not None:
            return response
        self._fetching[url] = asyncio.Event()
        try:
            response = await fetch()
        finally:
            self._fetching.pop(url).set()
        if response and _may_keep(response):
            names = b",".join(response.headers.getlist(b"Vary")).decode("latin-1").lower()
            self._varies_by[url] = names.replace(",", " ").split()
            if "*" not in names:
                kept = Response(url, headers=response.headers, body=response.body)
                self._responses[self._key(page_address, url, headers)] = kept
        return response

    def _key(self, page_address: str, url: str, headers: dict[str, str]) -> tuple[object, ...]:
        """By the page's address too, or a public page could read a private one's scripts."""
        sent = {name.lower(): value for name, value in headers.items()}
        varying = ((name, hash(sent.get(name))) for name in self._varies_by.get(url, ()))
        return page_address, url, *varying


def _may_keep(response: Response) -> bool:
    return (
        response.status == 200
        and len(response.body) < _CACHE_BYTES // 4
        and not response.flags
        and "no-store" not in (header(response, b"Cache-Control") or "").lower()
        and not header(response, b"Set-Cookie")
    )
