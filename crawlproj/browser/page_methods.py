"""Renders a spider's own `meta={"playwright": True}` requests, as scrapy-playwright would.

The page is fetched through the gate like any other and handed to one of our tabs, so all that it
loads, and all that the page methods cause, passes the gate too.
"""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

from scrapy import Request
from scrapy.http import HtmlResponse, Response
from scrapy.utils.misc import load_object

from crawlproj.errors import UsageError
from crawlproj.fetch.tickets import Purpose, ticket_of, turn_of
from crawlproj.middlewares.base import Middleware
from crawlproj.web.urls import origin_of

if TYPE_CHECKING:
    from playwright.async_api import Page

    from crawlproj.browser.tab import Tab

_SUPPORTED = {
    "playwright_include_page",
    "playwright_page",
    "playwright_page_event_handlers",
    "playwright_page_goto_kwargs",
    "playwright_page_init_callback",
    "playwright_page_methods",
}


class PlaywrightMiddleware(Middleware):
    def process_request(self, request: Request) -> None:
        if request.meta.get("playwright"):
            for key in request.meta.keys() - _SUPPORTED:
                if key.startswith("playwright_"):
                    reason = "each tab has a context of its own; for a login use -a storage_state"
                    raise self.run.refuse(UsageError(f"meta[{key!r}] is not supported: {reason}"))

    async def process_response(self, request: Request, response: Response) -> Response:
        ticket = ticket_of(request)
        is_wanted = request.meta.get("playwright") and ticket.turn
        if not (is_wanted and isinstance(response, HtmlResponse)):
            return response
        if ticket.purpose not in (Purpose.OWN, Purpose.PAGE):
            return response
        from crawlproj.browser.chromium import Chromium

        async with AsyncExitStack() as lease:
            tab = await lease.enter_async_context(Chromium.from_crawler(self.crawler).tab())
            lease.push_async_callback(tab.close)  # nobody knows what the user did to it
            await self._load(tab, request, response)
            body, url = await tab.page.content(), tab.page.url
            if request.meta.get("playwright_include_page"):
                request.meta["playwright_page"] = tab.page
                self._closing = self.run.start_task(_until_closed(tab.page, lease.pop_all()))
        self.crawler.stats.inc_value("playwright/page_count")
        flags = [*response.flags, "playwright"]
        rendered = response.replace(url=url, body=body, encoding="utf-8", flags=flags)
        rendered.headers[b"Content-Type"] = "text/html; charset=utf-8"
        return rendered

    async def _load(self, tab: Tab, request: Request, response: Response) -> None:
        from crawlproj.browser.relay import Scene

        meta, page = request.meta, tab.page
        if earlier := meta.pop("playwright_page", None):
            await earlier.close()
        for event, handler in (meta.get("playwright_page_event_handlers") or {}).items():
            page.on(
                event,
                getattr(self.crawler.spider, handler) if isinstance(handler, str) else handler,
            )
        if prepare := meta.get("playwright_page_init_callback"):
            await load_object(prepare)(page, request)
        address = turn_of(request).address.ip
        scene = Scene(origin_of(response.url), address, document=response, may_navigate=True)
        await tab.load(response.url, scene)
        await tab.call("markup", limit=0)  # returns once the page has settled
        if state := (meta.get("playwright_page_goto_kwargs") or {}).get("wait_until"):
            await page.wait_for_load_state("load" if state == "commit" else state)
        methods = meta.get("playwright_page_methods") or ()
        for each in methods.values() if isinstance(methods, dict) else methods:
            scene.begin_event()
            call = (
                partial(each.method, page) if callable(each.method) else getattr(page, each.method)
            )
            result: Any = call(*each.args, **each.kwargs)
            each.result = await result if isawaitable(result) else result
            await tab.call("markup", limit=0)
        scene.begin_event()


async def _until_closed(page: Page, lease: AsyncExitStack) -> None:
    """The callback has the page, and with it the tab, until it closes the page."""
    async with lease:
        closed = asyncio.Event()
        page.once("close", lambda _: closed.set())
        if not page.is_closed():
            await closed.wait()
