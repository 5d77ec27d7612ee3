"""Notices that a saved login no longer works, before the logged-out site is stored as the site."""

from __future__ import annotations

import asyncio
import re
from time import monotonic
from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response

from crawlproj.errors import CrawlError
from crawlproj.fetch.handler import header
from crawlproj.web.responses import REDIRECTS
from crawlproj.web.urls import resolve

if TYPE_CHECKING:
    from crawlproj.run import Run

_LOGIN_URL = re.compile(
    r"(?<![a-z])(?:log[-_]?[io]n|sign[-_]?in|sso|oauth2?|auth(?:orize)?)(?![a-z])", re.I
)
_PASSWORD_FIELD = re.compile(rb"<input[^<>]{0,500}type=[\"']?password", re.IGNORECASE)
_WAY_OUT = re.compile(rb">\s*(?:log|sign)[- ]?(?:out|off)\s*</(?:a|button|span)>", re.IGNORECASE)
_HOPS = 5


class LoginLost(CrawlError):
    def __init__(self) -> None:
        super().__init__(
            "the login in storage_state is no longer accepted: save it again, then resume"
        )


def asks_to_log_in(response: Response) -> bool:
    if response.status in REDIRECTS:
        return bool(_LOGIN_URL.search(header(response, b"Location") or ""))
    if response.status in (401, 403):
        return True
    # Many sites send their login form, hidden, to members too.
    return bool(_PASSWORD_FIELD.search(response.body)) and not _WAY_OUT.search(response.body)


class LoginWatch:
    """One page may be forbidden, or be a password form. The login is lost when the seed is too."""

    def __init__(self, run: Run, seed: str) -> None:
        self._run = run
        self._seed = seed
        self._checking = asyncio.Lock()
        self._confirmed_at = 0.0

    async def confirm(self, address: str, *, in_browser: bool) -> None:
        """Raise LoginLost unless the seed still shows a logged-in page."""
        asked_at = monotonic()
        async with self._checking:
            if self._confirmed_at < asked_at:
                began = monotonic()
                if await self._seed_asks_to_log_in(address, in_browser):
                    raise LoginLost
                self._confirmed_at = began

    async def _seed_asks_to_log_in(self, address: str, in_browser: bool) -> bool:
        url: str | None = self._seed
        for _ in range(_HOPS):
            if url is None:
                break
            try:
                request = Request(url, meta={"verbatim_url": True, "opened_address": address})
                response = await self._run.crawler.engine.download_async(request)
            except IgnoreRequest:
                break
            if asks_to_log_in(response):
                return True
            if in_browser and isinstance(response, HtmlResponse) and response.status == 200:
                from crawlproj.browser.render import render

                return (await render(self._run, url, response, spare=True)).asks_to_log_in
            url = (
                resolve(header(response, b"Location") or "", url)
                if response.status in REDIRECTS
                else None
            )
        return False
