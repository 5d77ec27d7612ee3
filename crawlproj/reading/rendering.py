"""Decides which pages go through the browser, and merges what it finds into them."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from cachetools import LRUCache
from scrapy.http import HtmlResponse

from crawlproj.fetch.access import Access
from crawlproj.fetch.handler import header
from crawlproj.reading.login import LoginWatch
from crawlproj.reading.parsers import Parsers
from crawlproj.reading.sampling import Candidate, Sampler
from crawlproj.reading.sandbox import TooCostly
from crawlproj.runtime.refusals import Postponed
from crawlproj.store.entries import RENDER
from crawlproj.store.script_groups import UNCHECKED
from crawlproj.web.routes import without_anchor
from crawlproj.web.scripts import has_match
from crawlproj.web.urls import key_of, origin_of

if TYPE_CHECKING:
    from crawlproj.browser.render import Rendering
    from crawlproj.frontier.interface import Frontier
    from crawlproj.frontier.window import Visit
    from crawlproj.items import Page
    from crawlproj.reading.reader import Reader
    from crawlproj.runtime.run import Run
    from crawlproj.store.connection import Document
    from crawlproj.web.html import Markup
    from crawlproj.web.links import Link

_MAX_WAITING_BYTES = 32 * 1024 * 1024
_BYTES_PER_WAITING_PAGE = 64 * 1024
_MAX_RELOADS = 2
_OUTAGE_PASSES = 3


def _is_gain(url: str, in_markup: set[str], page_url: str) -> bool:
    """Rendering keeps a link's `#!` route. Another site's route says nothing of these scripts."""
    is_own = origin_of(url) == origin_of(page_url)
    return url not in in_markup and (is_own or url.partition("#")[0] not in in_markup)


def _is_dead_end(page: Page) -> bool:
    return all(link["url"] == page["url"] for link in page["links"])


def _mark_outages(failed: Sequence[Document], stored: Document) -> bool:
    """Whether a part has lately begun to fail. A widget that is dead for good must hold no link."""
    earlier = {
        part["url"].partition("?")[0]: part.get("outage", _OUTAGE_PASSES)
        for part in stored.get("unloaded") or ()
    }
    for part in failed if stored["rendered"] else ():
        if (passes := earlier.get(part["url"].partition("?")[0], 0)) < _OUTAGE_PASSES:
            part["outage"] = passes + 1
    return any("outage" in part for part in failed)


class Renderer:
    def __init__(self, run: Run, frontier: Frontier, reader: Reader) -> None:
        self._run = run
        self._frontier = frontier
        self._reader = reader
        self._sampler = Sampler(frontier)
        self._rendering = 0
        self._waiting_bytes = 0
        self._lacks_browser = False
        self._anchor_parameters: LRUCache[str, Sequence[str]] = LRUCache(1000)  # by application

    @property
    def is_saturated(self) -> bool:
        """Fetching far ahead of the browser would only fill memory."""
        return (
            self._rendering > 8 * self._run.config.tabs or self._waiting_bytes > _MAX_WAITING_BYTES
        )

    async def complete(
        self,
        visit: Visit,
        response: HtmlResponse,
        page: Page,
        markup: Markup,
        go_ahead: Callable[[], Awaitable[None]],
    ) -> HtmlResponse:
        """The response, after the browser if the page needs one.

        Raises Postponed if the page is a stub that has earned a cookie and must be requested again.
        """
        mode, scripts, expand = self._run.options.render, markup.scripts, self._run.options.expand
        if mode == "never":
            page["script_group"] = scripts and UNCHECKED
            return response
        result, is_stub = response, False

        async def render() -> bool:
            nonlocal result, is_stub
            known = set(markup.links.urls)
            if (rendering := await self._render(visit, response, page)) is None:
                return False
            result = await self._merge(visit, page, markup, rendering) or result
            is_stub = self._is_stub(visit, page, markup, rendering)
            gains = (_is_gain(link["url"], known, page["url"]) for link in page["links"])
            return is_stub or any(gains)

        if mode == "always" or (expand and await self._has_match(response, expand)):
            await render()
        elif scripts is None:
            return response
        elif scripts.is_shell or "#" in page["url"] or RENDER in visit.entry.lead.marks:
            await render()
        else:
            group = self._sampler.group_of(page["url"], scripts)
            page["script_group"] = group.name
            weight = len(response.body) + _BYTES_PER_WAITING_PAGE
            self._waiting_bytes += weight
            try:
                was_needed = bool(visit.stored and visit.stored["rendered"])
                candidate = Candidate(origin_of(page["url"]), len(response.body), render, go_ahead)
                await self._sampler.consider(group, candidate, sample=was_needed)
            finally:
                self._waiting_bytes -= weight
        if is_stub:
            visit.entry.attempts += 1
            raise Postponed
        if self._lacks_browser and not page["rendered"]:
            page["script_group"] = UNCHECKED
            if visit.stored and visit.stored["rendered"]:
                page.add_links(visit.stored["links"], self._run.config.max_links)
        return result

    async def _has_match(self, response: HtmlResponse, selector: str) -> bool:
        parsers = Parsers.from_crawler(self._run.crawler)
        seconds, content_type = self._run.config.parse_seconds, header(response, b"Content-Type")
        try:
            return await parsers.call(seconds, has_match, response.body, content_type, selector)
        except TooCostly:
            return True

    async def _render(self, visit: Visit, response: HtmlResponse, page: Page) -> Rendering | None:
        """None if Chromium does not start on this machine."""
        from crawlproj.browser.chromium import Chromium, NoBrowser
        from crawlproj.browser.render import render

        self._rendering += 1
        try:
            rendering = await self._run.unless_stopping(render(self._run, page["url"], response))
        except NoBrowser as failure:
            Chromium.from_crawler(self._run.crawler).do_without(failure)
            self._frontier.journal.note_gap("browser")
            self._lacks_browser = True
            return None
        finally:
            self._rendering -= 1
        if rendering.asks_to_log_in and self._run.options.storage_state:
            login = LoginWatch.from_crawler(self._run.crawler)
            confirming = login.confirm(visit.turn.address.ip, in_browser=True)
            await self._run.unless_stopping(confirming)
        return rendering

    async def _merge(
        self, visit: Visit, page: Page, plain: Markup, rendering: Rendering
    ) -> HtmlResponse | None:
        page["error"] = page["error"] or rendering.error
        page["unloaded"] = [*rendering.unloaded, *rendering.failed] or None
        markup = rendering.response and await self._reader.read_rendered(rendering.response, page)
        if page["rendered_hash"] == plain.text_hash:
            page["rendered_hash"] = None  # so that a sample still equals its unrendered copies
        if rendering.is_cut:
            page["cut"] = page["cut"] or "scrolling"
        self._drop_anchors(page, rendering.anchor_parameters)
        if page["unloaded"] and _is_dead_end(page):
            self._frontier.journal.note_gap("rendering")
        # A passing failure erases nothing, and is no change.
        if visit.stored and (_mark_outages(rendering.failed, visit.stored) or rendering.error):
            page.add_links(visit.stored["links"], self._run.config.max_links)
            page["rendered_hash"] = visit.stored.get("rendered_hash")
        return rendering.response if markup else None

    def _drop_anchors(self, page: Page, parameters: Sequence[str]) -> None:
        """A link to a heading of a route is a link to that route."""
        if parameters:
            self._anchor_parameters[key_of(page["url"])] = parameters
        if any("#" in link["url"] for link in page["links"]):
            links: dict[str, Link] = {}
            for link in page["links"]:
                document, is_route, _ = link["url"].partition("#")
                if is_route:
                    names = self._anchor_parameters.get(document, ())
                    link["url"] = without_anchor(link["url"], names)
                links.setdefault(link["url"], link)
            page["links"] = list(links.values())

    def _is_stub(self, visit: Visit, page: Page, plain: Markup, rendering: Rendering) -> bool:
        """Whether the server may send the real page, now that the scripts have set a cookie."""
        is_empty = bool(plain.scripts and plain.scripts.is_shell) and _is_dead_end(page)
        # An empty page with a new cookie may be about to reload, on a timer too long to wait for.
        wants_reload = rendering.reloads or (is_empty and rendering.sets_cookie)
        has_cookies = Access.from_crawler(self._run.crawler).cookies_for(page["url"])
        if wants_reload and has_cookies and visit.entry.attempts < _MAX_RELOADS:
            return True
        if rendering.reloads and _is_dead_end(page):
            page["error"] = page["error"] or "the page keeps reloading itself"
        return False
