"""Makes a page of a response."""

import re
from hashlib import sha256

from scrapy.http import HtmlResponse, Response

from crawlproj.config.settings import MIB
from crawlproj.fetch.handler import (
    TIMED_OUT,
    TOO_LARGE,
    TRUNCATED,
    UNREAD,
    header,
)
from crawlproj.items import Page
from crawlproj.middlewares.retry import PASSING_STATUSES
from crawlproj.reading import headers, merging
from crawlproj.reading.parsers import Parsers
from crawlproj.reading.sandbox import TooCostly
from crawlproj.reading.wanted import is_asset, reading_for
from crawlproj.runtime.run import Run
from crawlproj.store.connection import Document
from crawlproj.store.outcomes import CHALLENGED
from crawlproj.store.parts import STYLE_SHEET, wanted_parts
from crawlproj.web.assets import read_style_sheet
from crawlproj.web.html import Markup, Reading, read_html
from crawlproj.web.responses import REDIRECTS, is_html, matches_type, media_type
from crawlproj.web.secrets import without_logins
from crawlproj.web.sitemaps import Sitemap, read_sitemap
from crawlproj.web.urls import key_of

_SITEMAP_START = re.compile(rb"\x1f\x8b|\xff\xfe|\xfe\xff|(?:\xef\xbb\xbf)?\s*(?:<|#|http)")
_TOO_COMPLEX = "too complex to parse"
_TEXT_PATIENCE = 4  # finding an article's text takes far longer than parsing it


class Reader:
    def __init__(self, run: Run, parsers: Parsers) -> None:
        self._options = run.options
        self._config = run.config
        self._agent = run.agent
        self._parsers = parsers
        self._reading = reading_for(run.options, run.agent, run.config.max_links)
        self._parts = wanted_parts(run.options)

    def limit_for_status(self, media: str | None, start: bytes) -> int:
        return 0

    def limit_for_asset(self, media: str | None, start: bytes) -> int:
        return self._config.max_bytes if self._options.bodies or media == STYLE_SHEET else 0

    def limit_for_page(self, media: str | None, start: bytes) -> int:
        """How much of a body to download, once its type and its first bytes are known."""
        if media == STYLE_SHEET and self._reading.assets:
            return self._config.max_bytes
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
            headers.refresh_directives(response, page, self._agent)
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
        page["seconds"] = headers.seconds_of(response)
        asset = is_asset(page.visit)
        if page["check_only"] and not (asset and _method_of(response) == "GET"):
            response.flags.append(UNREAD)
        keep = self._options.bodies and UNREAD not in flags and (asset or self._passes_type(media))
        self._read_body(response, page, keep=keep)
        is_success = 200 <= status < 300
        if is_success and media == STYLE_SHEET and self._reading.assets and UNREAD not in flags:
            await self._read_style_sheet(response, page)
        if status in REDIRECTS:
            headers.read_redirect(response, page, self._reading)
        elif page["check_only"] or not is_success:
            page["content_hash"] = page["content_hash"] if page.body is not None else None
        elif not self._passes_type(media):
            page["skipped"] = "type"
        else:
            return await self._read_page(response, page)
        return None

    def _read_body(self, response: Response, page: Page, *, keep: bool) -> None:
        body = response.body
        if UNREAD in response.flags or TOO_LARGE in response.flags:
            length = header(response, b"Content-Length") or ""
            page["size"] = int(length) if length.isdecimal() and len(length) < 18 else None
        else:
            page["size"] = len(body)
        if response.status in REDIRECTS:  # servers repeat the Location there
            body = without_logins(body.decode("latin-1")).encode("latin-1")
        if UNREAD not in response.flags:
            page["content_hash"] = sha256(body).hexdigest()[:32]
        if TOO_LARGE in response.flags:
            page["cut"] = "size"
        if keep:
            page.body, page["headers"] = body, headers.as_stored(response)

    async def _read_page(self, response: Response, page: Page) -> Markup | None:
        markup, page["read_with"] = None, self._parts
        if isinstance(response, HtmlResponse):
            content_type = header(response, b"Content-Type")
            markup = await self._parse(response, page["url"], page, self._reading, content_type)
        if markup:
            _fill(page, markup.fields)
            page["links"] = markup.links
        headers.read_page_headers(response, page, self._reading)
        return markup

    async def _read_style_sheet(self, response: Response, page: Page) -> None:
        body, content_type = response.body, header(response, b"Content-Type")
        try:
            fields = await self._parsers.call(
                self._seconds(len(body)), read_style_sheet, body, page["url"], content_type
            )
        except TooCostly:
            page["error"] = _TOO_COMPLEX
        else:
            _fill(page, fields)

    async def read_rendered(self, response: HtmlResponse, page: Page) -> Markup | None:
        """Add what the browser shows to a page. What its own markup refers to stays."""
        reading = self._reading._replace(routes=True)
        markup = await self._parse(
            response, response.url, page, reading, "text/html; charset=utf-8"
        )
        if markup:
            plain = list(page["links"])
            _fill(page, merging.merged_fields(page, markup.fields))
            page.update(links=merging.with_source_lines(markup.links, plain), rendered=True)
            page.add_links(plain, reading.max_links)
            page.update(dict.fromkeys(markup.fields["meta_robots"] or (), True))
        return markup

    async def _parse(
        self, response: Response, url: str, page: Page, reading: Reading, content_type: str | None
    ) -> Markup | None:
        seconds = self._seconds(len(response.body)) * (_TEXT_PATIENCE if reading.text else 1)
        for attempt in (reading, None):
            try:
                how = attempt or reading._replace(flatten=True)
                return await self._parsers.call(
                    seconds, read_html, response.body, url, content_type, how
                )
            except TooCostly:
                page["cut"] = page["cut"] or "nesting"
        page["error"] = _TOO_COMPLEX
        return None

    async def read_sitemap(self, response: Response) -> Sitemap | None:
        limit = self._config.sitemap_bytes
        size = limit if response.body.startswith(b"\x1f\x8b") else len(response.body)
        try:
            sitemap = await self._parsers.call(
                self._seconds(size), read_sitemap, response.body, response.url, limit
            )
        except TooCostly:
            return None
        if sitemap and not sitemap.is_index and (ignored := self._reading.ignored):
            return sitemap._replace(urls=[key_of(url, ignored=ignored) for url in sitemap.urls])
        return sitemap

    def _seconds(self, size: int) -> float:
        return self._config.parse_seconds * (1 + size / (2 * MIB))


def _method_of(response: Response) -> str:
    return response.request.method if response.request else "GET"


def _fill(page: Page, fields: Document) -> None:
    """The first limit that a page met is the one that it names."""
    page.update(fields, cut=page["cut"] or fields.get("cut"))
