"""Runs a fetched page's scripts, and returns what they made of it."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, NamedTuple

from scrapy.http import HtmlResponse

from crawlproj.browser.chromium import Chromium
from crawlproj.browser.relay import Scene
from crawlproj.browser.tab import TabLost
from crawlproj.fetch.tickets import address_of
from crawlproj.web.urls import origin_of, resolve

if TYPE_CHECKING:
    from crawlproj.runtime.run import Run

_ATTEMPTS = 2
_MAX_SCROLLS = 1000


class Rendering(NamedTuple):
    response: HtmlResponse | None
    error: str | None
    asks_to_log_in: bool = False


async def render(run: Run, url: str, response: HtmlResponse, *, spare: bool = False) -> Rendering:
    """The browser is given the response at hand, so the page is not requested twice."""
    outcome = Rendering(None, None)
    for _ in range(_ATTEMPTS):
        try:
            outcome = await _render_once(run, url, response, spare)
            if not outcome.error:
                break
        except TabLost as lost:
            outcome = Rendering(None, f"could not be rendered: {lost}")
            if lost.pages_fault:
                break
    return outcome


async def _render_once(run: Run, url: str, response: HtmlResponse, spare: bool) -> Rendering:
    scene = Scene(origin_of(url), address_of(response), document=response)
    limit = run.config.max_bytes
    async with Chromium.from_crawler(run.crawler).tab(spare=spare) as tab:
        await tab.load(url, scene)
        answer = await tab.call("markup", limit=limit)
        scene.acting = True
        for _ in range(_MAX_SCROLLS):
            if "html" not in answer:
                answer = await tab.call("markup", limit=limit, scroll=True, step=True)
    # Where a script tried to go is a link like any other.
    moves = "".join(
        f'<a rel="refresh" href="{escape(target)}"></a>' for target in scene.navigations[:100]
    )
    body = (str(answer.get("html", "")) + moves).encode(errors="replace")
    rendered = HtmlResponse(
        resolve(str(answer.get("url"))) or url,
        body=body,
        encoding="utf-8",
        request=response.request,
    )
    error = "a request failed while rendering" if scene.incomplete else None
    return Rendering(rendered, error, scene.unauthorised or bool(answer.get("password")))
