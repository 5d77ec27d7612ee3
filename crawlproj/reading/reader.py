"""Makes a page of a response."""

import re
from hashlib import sha256
from urllib.parse import quote

from scrapy.http import HtmlResponse, Response

from crawlproj.config.settings import MIB
from crawlproj.fetch.handler import (
    TIMED_OUT,
    TOO_LARGE,
    TRANSPORT_HEADERS,
    TRUNCATED,
    UNREAD,
    header,
)
from crawlproj.items import Page
from crawlproj.middlewares.retry import CHALLENGED, PASSING_STATUSES
from crawlproj.reading.sandbox import Sandbox, TooCostly
from crawlproj.runtime.run import Run
from crawlproj.store.connection import Document
from crawlproj.web.html import Markup, Reading, read_html
from crawlproj.web.responses import REDIRECTS, is_html, matches_type, media_type
from crawlproj.web.robots import read_directives
from crawlproj.web.sitemaps import Sitemap, read_sitemap
from crawlproj.web.urls import resolve_key

_SITEMAP_START = re.compile(rb"\x1f\x8b|\xff\xfe|\xfe\xff|(?:\xef\xbb\xbf)?\s*(?:<|#|http)")
_PRINTABLE_ASCII = bytes(range(32, 127))
_UNSTORED_HEADERS = (b"Set-Cookie", *TRANSPORT_HEADERS)


class Reader:
    def __init__(self, run: Run, sandbox: Sandbox) -> None:
        self._options = run.options
        self._config = run.config
        self._agent = run.agent
        self._sandbox = sandbox
        self._reading = Reading(run.agent, run.config.max_links, "assets" in run.options.check)

    def limit_for_status(self, media: str | None, start: bytes) -> int:
        return 0

    def limit_for_page(self, media: str | None, start: bytes) -> int:
        """How much of a body to download, once its type and its first bytes are known."""
        wanted = self._passes_type(media) and (self._options.bodies or is_html(media, start))
        return self._config.max_bytes if wanted else 0

    def limit_for_sitemap(self, media: str | None, start: bytes) -> int:
        if not is_html(media, start) and _SITEMAP_START.match(start):
            return self._config.sitemap_bytes
        return self.limit_for_page(media, start)

    def _passes_type(self, media: str | None) -> bool:
        types, denied = self._options.types, self._options.deny_types
        return not (denied and matches_type(media, denied)) and (
            not types or matches_type(media, types)
        )

    async def read(self, response: Response, page: Page, stored: Document | None) -> Markup | None:
        """Fill in the page. Returns its markup, if that was parsed."""
        status, flags = response.status, response.flags
        page["status"] = status
        if status == 304 and stored:
            page["status"] = 200
            page.keep_content(stored)
            return None
        if TRUNCATED in flags or TIMED_OUT in flags:
            page["error"] = "the body timed out" if TIMED_OUT in flags else "the body was truncated"
        if CHALLENGED in flags:
            page["skipped"] = CHALLENGED
        if (
            page["skipped"]
            or status in PASSING_STATUSES
            or status >= 500
            or (page["error"] and stored and stored["links"])
        ):
            page.keep_content(stored)
            return None
        media = page["content_type"] = media_type(header(response, b"Content-Type"))
        if page["check_only"]:
            response.flags.append(UNREAD)
        keep = self._options.bodies and self._passes_type(media) and not page["check_only"]
        self._read_body(response, page, keep=keep)
        if status in REDIRECTS:
            _read_redirect(response, page)
        elif page["check_only"] or not 200 <= status < 300:
            page["content_hash"] = page["content_hash"] if page.body is not None else None
        elif not self._passes_type(media):
            page["skipped"] = "type"
        else:
            self._read_headers(response, page)
            if isinstance(response, HtmlResponse):
                return await self._read_html(response, page)
        return None

    def _read_body(self, response: Response, page: Page, *, keep: bool) -> None:
        if UNREAD in response.flags or TOO_LARGE in response.flags:
            length = header(response, b"Content-Length") or ""
            page["size"] = int(length) if length.isdecimal() and len(length) < 18 else None
        else:
            page["size"] = len(response.body)
        if UNREAD not in response.flags:
            page["content_hash"] = sha256(response.body).hexdigest()[:32]
        if TOO_LARGE in response.flags:
            page["cut"] = "size"
        if keep:
            page.body = response.body
            page["headers"] = [
                [name.decode("latin-1"), value.decode("latin-1")]
                for name, values in response.headers.items()
                for value in values
                if name not in _UNSTORED_HEADERS
            ]

    def _read_headers(self, response: Response, page: Page) -> None:
        if response.status == 200 and not page["error"] and not page["cut"]:
            for field, name in (("etag", b"Etag"), ("last_modified", b"Last-Modified")):
                value = header(response, name)
                if value and value.isascii() and value.isprintable() and len(value) < 1000:
                    page[field] = value
        if header(response, b"X-Robots-Tag"):
            for line in response.headers.getlist(b"X-Robots-Tag"):
                page.update(
                    dict.fromkeys(read_directives(line.decode("latin-1"), self._agent), True)
                )

    async def _read_html(self, response: Response, page: Page) -> Markup | None:
        markup = await self._parse(
            response, page["url"], page, self._reading, header(response, b"Content-Type")
        )
        if markup:
            page["links"] = markup.links
        if page["cut"]:
            page["etag"] = page["last_modified"] = None  # a raised limit should read it again
        return markup

    async def read_rendered(self, response: HtmlResponse, page: Page) -> Markup | None:
        """Add what the browser shows to a page. The links of its own markup stay."""
        reading = self._reading._replace(routes=True)
        markup = await self._parse(
            response, response.url, page, reading, "text/html; charset=utf-8"
        )
        if markup:
            plain, page["links"], page["rendered"] = page["links"], markup.links, True
            page.add_links(plain, reading.max_links)
            page["rendered_hash"] = markup.text_hash
        return markup

    async def _parse(
        self, response: Response, url: str, page: Page, reading: Reading, content_type: str | None
    ) -> Markup | None:
        seconds = self._seconds(len(response.body))
        for attempt in (reading, None):
            try:
                how = attempt or reading._replace(flatten=True)
                markup = await self._sandbox.call(
                    seconds, read_html, response.body, url, content_type, how
                )
            except TooCostly:
                page["cut"] = page["cut"] or "nesting"
                continue
            page.update(
                dict.fromkeys(markup.directives, True),
                title=markup.title,
                canonical=markup.canonical,
                minhash=markup.minhash,
                fingerprint=list(markup.fingerprint),
                assets=markup.assets,
            )
            if markup.links_cut:
                page["cut"] = page["cut"] or "links"
            return markup
        page["error"] = "too complex to parse"
        return None

    async def read_sitemap(self, response: Response) -> Sitemap | None:
        limit = self._config.sitemap_bytes
        size = limit if response.body.startswith(b"\x1f\x8b") else len(response.body)
        try:
            return await self._sandbox.call(
                self._seconds(size), read_sitemap, response.body, response.url, limit
            )
        except TooCostly:
            return None

    def _seconds(self, size: int) -> float:
        return self._config.parse_seconds * (1 + size / (2 * MIB))


def redirect_target(response: Response) -> str | None:
    """Browsers escape a Location's bytes as they are, whatever encoding they are in."""
    location = response.headers.get(b"Location")
    return resolve_key(quote(location, safe=_PRINTABLE_ASCII), response.url) if location else None


def _read_redirect(response: Response, page: Page) -> None:
    target = page["redirect_to"] = redirect_target(response)
    if target is None:
        page["error"] = "redirect without an http(s) Location"
        return
    page["links"] = [{"url": target, "text": "", "rel": "redirect"}]
    if target == page["url"]:
        page["error"] = "redirects to itself"
