"""Starts Chromium when it is first needed, lends out its tabs, and replaces whatever dies."""

import asyncio
import logging
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path
from playwright.async_api import Browser
from scrapy import signals
from scrapy.utils.misc import load_object
from scrapy_playwright.handler import DEFAULT_BROWSER_PROVIDER
from scrapy_playwright.handler import Config as PlaywrightConfig

from crawlproj.browser.device import blink_settings
from crawlproj.browser.relay import Relay
from crawlproj.browser.tab import Tab, TabLost
from crawlproj.errors import CrawlError
from crawlproj.runtime.components import Shared
from crawlproj.runtime.machine import is_root, namespace_restriction
from crawlproj.runtime.run import Run

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

logger = logging.getLogger(__name__)

PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_ARGUMENTS = [
    # No name resolves, this proxy's included, so whatever the relay does not answer fails.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    # This replaces Playwright's list, so it repeats what matters of that. Without
    # RenderDocument, a tab keeps its frame from page to page, which is a fifth faster.
    "--disable-features=RenderDocument,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,"
    "PaintHolding,MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,PreconnectToSearch,"
    "AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync",
    "--js-flags=--max-old-space-size=1024",
]
_NO_NETWORK = {"server": "http://nowhere.invalid:1", "bypass": "<-loopback>"}
_START_SECONDS = 60
_STOP_SECONDS = 1.5
_LOADS_PER_TAB = 500  # pages leak, so tabs are not kept for ever
# What asyncio logs from inside Playwright once its driver has died, which the tabs recover from:
# a write that tells the driver of a cancelled call, and an error that nothing awaits.
_DEAD_DRIVER_SIGNS = ("Connection.send_message_to_server", "closed while reading from the driver")
_SANDBOX_FAILURES = ("sandboxing failed", "No usable sandbox", "SUID sandbox", "new namespace")


class NoBrowser(CrawlError):
    """Chromium does not start on this machine, so it is not tried again in this run."""


class NoSandbox(NoBrowser):
    """Chromium is installed, but would have to run hostile pages without its sandbox."""


def _is_news(record: logging.LogRecord) -> bool:
    return not any(sign in str(record.msg) for sign in _DEAD_DRIVER_SIGNS)


def find_chromium() -> str | None:
    """The browser on PATH. None leaves it to Playwright's own."""
    return next(filter(None, map(shutil.which, PROGRAMS)), None)


def _explain(error: Exception) -> NoBrowser:
    if any(sign in str(error) for sign in _SANDBOX_FAILURES):
        setting = namespace_restriction() or "as in many containers"
        return NoSandbox(
            f"Chromium's sandbox cannot start, since user namespaces are restricted ({setting}). "
            "Allow them for Chromium or install its setuid sandbox: see docs/machines.md"
        )
    reason = str(error).strip().partition("\n")[0][:200]
    return NoBrowser(
        f"this crawl needs Chromium, which did not start ({reason}). Install it with "
        "`apt install chromium-headless-shell` or `playwright install chromium`; "
        "-a render=never crawls links without it"
    )


class Chromium(Shared):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._run = Run.from_crawler(crawler)
        self.relay = Relay(self._run)
        self._provider: Any = None
        self._browser: Browser | None = None
        self._has_run = False
        self._failure: NoBrowser | None = None
        self._is_given_up = False
        self._starting = asyncio.Lock()
        self._free = asyncio.Semaphore(self._run.config.tabs)
        self._idle: list[Tab] = []
        self._warming: asyncio.Task[None] | None = None
        self.endless: set[str] = set()  # the paths and timers that no tab waits for
        logging.getLogger("asyncio").addFilter(_is_news)
        crawler.signals.connect(self._close, signals.spider_closed)

    @property
    def has_free_tab(self) -> bool:
        return not self._free.locked()

    @asynccontextmanager
    async def tab(self, *, spare: bool = False) -> AsyncIterator[Tab]:
        """A spare one is beyond the limit, for work that the holders of all others may wait on."""
        async with nullcontext() if spare else self._free:
            tab = await self._take_tab()
            try:
                yield tab
            except BaseException as error:
                spent = [tab]
                if isinstance(error, TabLost) and not error.pages_fault:
                    spent, self._idle = [tab, *self._idle], []  # nothing tells those of the loss
                await asyncio.gather(*(each.close() for each in spent))
                raise
            tab.park()
            if tab.loads < _LOADS_PER_TAB:
                self._idle.append(tab)
            else:
                await tab.close()

    def do_without(self, failure: NoBrowser) -> None:
        """Tell the user, once, that the crawl goes on with what the pages' markup shows."""
        if isinstance(failure, NoSandbox) and self._run.options.render != "always":
            if not self._is_given_up:
                logger.warning("Crawling on without JavaScript. %s", failure)
        else:
            self._run.note_failure(failure)
        self._is_given_up = True

    def warm_up(self) -> None:
        """Have a tab ready by the time that the first page is."""

        async def open_one() -> None:
            with suppress(CrawlError):  # whoever needs the tab reports this
                self._idle.append(await self._open_tab())

        self._warming = asyncio.create_task(open_one())

    async def _take_tab(self) -> Tab:
        if self._warming:
            await asyncio.wait([self._warming])
        while self._idle:
            if not (tab := self._idle.pop()).is_lost:
                return tab
            await tab.close()
        return await self._open_tab()

    async def _open_tab(self) -> Tab:
        for _ in range(3):
            browser = await self._running_browser()
            tab = Tab(self._run, self.relay, self.endless)
            try:
                await tab.open(browser, proxy=_NO_NETWORK)
                return tab
            except TabLost:
                async with self._starting:
                    if self._browser is browser:
                        await self._stop()
        raise CrawlError("Chromium starts but cannot open a tab")

    async def _running_browser(self) -> Browser:
        async with self._starting:
            if self._failure:
                raise self._failure.with_traceback(None)
            if self._browser is None or not self._browser.is_connected():
                self._browser = await self._start()
            return self._browser

    async def _start(self) -> Browser:
        await self._stop()
        try:
            with suppress(NoBrowser):  # then once more, in case it was killed as it started
                return await self._launch()
            await self._stop()
            return await self._launch()
        except NoBrowser as failure:
            await self._stop()
            self._failure = failure
            raise

    async def _launch(self) -> Browser:
        settings = self.crawler.settings
        config = PlaywrightConfig.from_settings(settings)
        given = config.launch_options
        device = blink_settings(images=self._run.options.screenshots)
        config.launch_options = {
            "executable_path": find_chromium(),
            "chromium_sandbox": not is_root(),
            "handle_sigint": False,
            **given,
            "args": [*_ARGUMENTS, device, *given.get("args", [])],
        }
        # Playwright's driver starts a third sooner from compiled code. Node does without a
        # folder that it cannot write.
        os.environ.setdefault("NODE_COMPILE_CACHE", str(user_cache_path("crawlproj") / "node"))
        self._provider = load_object(
            settings.get("PLAYWRIGHT_BROWSER_PROVIDER") or DEFAULT_BROWSER_PROVIDER
        )(config)
        try:
            async with asyncio.timeout(_START_SECONDS):
                await self._provider.start()
                browser: Browser = await self._provider.launch_browser()
        except Exception as error:
            raise _explain(error) from None
        if is_root() and "chromium_sandbox" not in given and not self._has_run:
            logger.warning("Chromium runs without its sandbox, as it must for root")
        self._has_run = True
        return browser

    async def _close(self) -> None:
        if self._warming:
            await asyncio.wait([self._warming])
        await self._stop()

    async def _stop(self) -> None:
        browser, provider = self._browser, self._provider
        self._browser = self._provider = None
        self._idle.clear()
        for part in (browser, provider):
            with suppress(Exception):  # it may be dead already
                if part:
                    await asyncio.wait_for(part.close(), _STOP_SECONDS)
