"""Decides which pages go through the browser, and merges what it finds into them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scrapy.http import HtmlResponse

from crawlproj.reading.sampling import Sampler
from crawlproj.store.entries import RENDER
from crawlproj.web.urls import origin_of

if TYPE_CHECKING:
    from crawlproj.frontier.window import Visit
    from crawlproj.items import Page
    from crawlproj.reading.reader import Reader
    from crawlproj.runtime.run import Run
    from crawlproj.web.html import Markup
    from crawlproj.workers.worker import Worker

UNCHECKED = "unchecked"  # the script group of a page that was crawled with render=never
_MAX_WAITING_BYTES = 32 * 1024 * 1024
_BYTES_PER_WAITING_PAGE = 64 * 1024


def _is_gain(url: str, in_markup: set[str], page_url: str) -> bool:
    """Rendering keeps a link's `#!` route. Another site's route says nothing of these scripts."""
    is_own = origin_of(url) == origin_of(page_url)
    return url not in in_markup and (is_own or url.partition("#")[0] not in in_markup)


class Renderer:
    def __init__(self, run: Run, worker: Worker, reader: Reader) -> None:
        self._run = run
        self._worker = worker
        self._reader = reader
        self._sampler = Sampler(worker)
        self._rendering = 0
        self._waiting_bytes = 0

    @property
    def is_saturated(self) -> bool:
        """Fetching far ahead of the browser would only fill memory."""
        return (
            self._rendering > 8 * self._run.config.tabs or self._waiting_bytes > _MAX_WAITING_BYTES
        )

    async def complete(
        self, visit: Visit, response: HtmlResponse, page: Page, markup: Markup
    ) -> HtmlResponse:
        """The response, after the browser if the page needs one."""
        mode, scripts = self._run.options.render, markup.scripts
        if mode == "never" or (mode == "auto" and scripts is None):
            page["script_group"] = scripts and UNCHECKED
            return response
        result = response

        async def render() -> bool:
            nonlocal result
            known = set(markup.links.urls)
            result = await self._render(visit, response, page, markup) or result
            return any(_is_gain(link["url"], known, page["url"]) for link in page["links"])

        was_needed = visit.stored and visit.stored["rendered"]
        if (
            mode == "always"
            or scripts is None
            or scripts.is_shell
            or "#" in page["url"]
            or RENDER in visit.entry.lead.marks
        ):
            await render()
            return result
        group = self._sampler.group_of(page["url"], scripts)
        page["script_group"] = group.name
        weight = len(response.body) + _BYTES_PER_WAITING_PAGE
        self._waiting_bytes += weight
        try:
            await self._sampler.consider(group, render, sample=bool(was_needed))
        finally:
            self._waiting_bytes -= weight
        return result

    async def _render(
        self, visit: Visit, response: HtmlResponse, page: Page, plain: Markup
    ) -> HtmlResponse | None:
        from crawlproj.browser.render import render

        self._rendering += 1
        try:
            rendering = await self._run.unless_stopping(render(self._run, page["url"], response))
        finally:
            self._rendering -= 1
        if rendering.asks_to_log_in and self._run.options.storage_state:
            confirming = self._worker.login.confirm(visit.turn.address.ip, in_browser=True)
            await self._run.unless_stopping(confirming)
        page["error"] = page["error"] or rendering.error
        markup = rendering.response and await self._reader.read_rendered(rendering.response, page)
        if page["rendered_hash"] == plain.text_hash:
            page["rendered_hash"] = None  # so that a sample still equals its unrendered copies
        if rendering.error and visit.stored:  # a passing failure erases nothing, and is no change
            page.add_links(visit.stored["links"], self._run.config.max_links)
            page["rendered_hash"] = visit.stored.get("rendered_hash")
        return rendering.response if markup else None
