"""Runs a fetched page's scripts, and returns what they made of it."""

from collections.abc import Sequence
from html import escape
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from scrapy.http import HtmlResponse

from crawlproj.browser.chromium import Chromium
from crawlproj.browser.cookies import lend_cookies, take_cookies_back
from crawlproj.browser.relay import MAX_NOTES, Scene
from crawlproj.browser.slow_requests import SlowRequests
from crawlproj.browser.tab import Tab, TabLost
from crawlproj.fetch.access import Access
from crawlproj.fetch.tickets import address_of
from crawlproj.web.urls import key_of, origin_of, resolve, resolve_key

if TYPE_CHECKING:
    from crawlproj.browser.settling import Event
    from crawlproj.runtime.run import Run
    from crawlproj.store.connection import Document

_ATTEMPTS = 2
_SETTLINGS_TO_REVEAL = 6  # the time for scrolling and clicking, in CRAWL_SETTLE_SECONDS


class Rendering(NamedTuple):
    response: HtmlResponse | None
    error: str | None
    asks_to_log_in: bool = False
    reloads: bool = False  # the page asked to be loaded again
    sets_cookie: bool = False
    is_cut: bool = False  # scrolling or clicking would have shown more
    unloaded: Sequence[Document] = ()  # what the page asked for, and we refused
    failed: Sequence[Document] = ()  # what it asked for in vain
    anchor_parameters: Sequence[str] = ()


async def render(run: Run, url: str, response: HtmlResponse, *, spare: bool = False) -> Rendering:
    """The browser is given the response at hand, so the page is not requested twice."""
    outcome = Rendering(None, None)
    for _ in range(_ATTEMPTS):
        try:
            async with Chromium.from_crawler(run.crawler).tab(spare=spare) as tab:
                outcome = await _render_in(tab, run, url, response)
            if not outcome.error:
                break
        except TabLost as lost:
            outcome = Rendering(None, f"could not be rendered: {lost}")
            if lost.pages_fault:
                break
    return outcome


async def _render_in(tab: Tab, run: Run, url: str, response: HtmlResponse) -> Rendering:
    access = Access.from_crawler(run.crawler)
    loan = await lend_cookies(access, tab, url)
    document = response.copy()
    if access.keeps_cookies:
        document.headers.pop(b"Set-Cookie", None)  # the jar has these, or newer ones
    scene, answer = await _load_and_reveal(tab, run, url, document)
    sets_cookie = await take_cookies_back(access, tab, loan)
    if _reloads(scene, url) and not (sets_cookie and access.cookies_for(url)):
        # Without a new cookie for the server, what the page waits for may be in the tab's storage.
        scene, answer = await _load_and_reveal(tab, run, url, document)
    # Where a script tried to go is a link like any other.
    moves = "".join(
        f'<a rel="refresh" href="{escape(target)}"></a>' for target in scene.navigations[:100]
    )
    body = str(answer.get("html", "")) + (moves and f"<nav>{moves}</nav>")
    held_back = ({"url": write["url"], "reason": "write"} for write in scene.blocked)
    anchors = answer.get("anchors")
    return Rendering(
        HtmlResponse(
            resolve(str(answer.get("url"))) or url,
            body=body.encode(errors="replace"),
            encoding="utf-8",
            request=response.request,
        ),
        error="a request failed while rendering" if scene.incomplete else None,
        asks_to_log_in=scene.unauthorised or bool(answer.get("password")),
        reloads=_reloads(scene, url),
        sets_cookie=sets_cookie,
        is_cut=bool(answer.get("cut")),
        unloaded=[*scene.refused, *held_back][:MAX_NOTES],
        failed=scene.failed,
        anchor_parameters=[str(name)[:50] for name in anchors[:5]] if type(anchors) is list else (),
    )


async def _load_and_reveal(
    tab: Tab, run: Run, url: str, document: HtmlResponse
) -> tuple[Scene, Event]:
    scene = Scene(origin_of(url), address_of(document), document=document)
    asked = {
        "limit": run.config.max_bytes,
        "expand": run.options.expand,
        "rounds": run.config.scroll_rounds,
    }
    await tab.load(url, scene)
    answer = await tab.call("markup", act=None, **asked)
    slow = SlowRequests.from_crawler(run.crawler)
    if await slow.wait_on(scene, tab.is_loading):
        answer = await tab.call("markup", act=None, **asked)
    scene.acting = True
    deadline = monotonic() + _SETTLINGS_TO_REVEAL * run.config.settle_seconds
    while "html" not in answer and monotonic() < deadline:
        answer = await tab.call("markup", act=None, step=True, **asked)
    if "html" not in answer:
        answer = await tab.ask_now("markup", stop=True, **asked)
    for request in slow.unanswered(scene, tab.is_loading):
        scene.note(scene.failed, url=key_of(request.url), reason="unanswered")
    return scene, answer


def _reloads(scene: Scene, url: str) -> bool:
    return key_of(url) in map(resolve_key, scene.navigations)
