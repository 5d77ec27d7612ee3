"""One tab, in a browser context of its own, with the agent in each of its pages."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

from crawlproj.browser.device import CONTEXT_OPTIONS
from crawlproj.browser.injection import agent_source
from crawlproj.browser.relay import Relay, Scene
from crawlproj.browser.settling import Event, Settling
from crawlproj.browser.traffic import Traffic
from crawlproj.browser.trusted import Command
from crawlproj.fetch.tickets import ticket_of

if TYPE_CHECKING:
    from playwright.async_api import Browser

    from crawlproj.runtime.run import Run

logger = logging.getLogger(__name__)


_CLOSE_SECONDS = 2


class TabLost(Exception):
    """The page hung or crashed, or the browser has gone. The tab is of no more use."""

    def __init__(self, reason: str, *, pages_fault: bool) -> None:
        super().__init__(reason)
        self.pages_fault = pages_fault


class Tab:
    def __init__(self, run: Run, relay: Relay, endless: set[str]) -> None:
        self._run = run
        self._settling = Settling(endless)
        self._explores = run.options.kind == "states"
        self._traffic = Traffic(relay, self._settling, explores=self._explores)
        self.loads = 0
        self._lost: asyncio.Future[TabLost] = asyncio.get_running_loop().create_future()
        self._origins: set[str] = set()
        self._main_frame = ""

    @property
    def is_lost(self) -> bool:
        return self._lost.done()

    @property
    def is_loading(self) -> bool:
        return self._settling.loading

    @property
    def server_seconds(self) -> float:
        return self._traffic.server_seconds

    @property
    def paths_asked(self) -> list[str]:
        return self._settling.paths_asked

    async def open(self, browser: Browser, proxy: Any) -> None:
        await self._guarded(self._open(browser, proxy), 30)

    async def _open(self, browser: Browser, proxy: Any) -> None:
        self._context = context = await browser.new_context(
            proxy=proxy,
            user_agent=self._run.crawler.settings["USER_AGENT"],
            storage_state=self._run.options.storage_state,  # type: ignore[arg-type]
            **CONTEXT_OPTIONS,
        )
        await context.route_web_socket("**/*", partial(self._traffic.on_socket, context))
        self.page = page = await context.new_page()  # Playwright dismisses its dialogs
        context.on("page", lambda popup: self._traffic.start(popup.close()))
        page.on("crash", self._on_crash)
        page.on("close", self._on_close)
        self._session = session = await context.new_cdp_session(page)
        for name, handler in {
            "Fetch.requestPaused": lambda event: self._traffic.on_request(
                session, event, self._main_frame
            ),
            "Network.requestWillBeSent": self._settling.on_request_begun,
            "Network.loadingFinished": self._settling.on_request_ended,
            "Network.loadingFailed": self._settling.on_request_ended,
            "Page.frameRequestedNavigation": self._on_navigation_requested,
            "Page.frameStartedLoading": lambda event: self._set_loading(event, True),
            "Page.frameStoppedLoading": lambda event: self._set_loading(event, False),
            "Page.frameNavigated": self._on_navigated,
            "Runtime.exceptionThrown": self._traffic.on_exception,
            "Runtime.consoleAPICalled": self._traffic.on_console,
        }.items():
            session.on(name, handler)
        agent = agent_source(self._run.options)
        tree, *_ = await asyncio.gather(
            session.send("Page.getFrameTree"),
            *(session.send(f"{domain}.enable") for domain in ("Page", "Runtime", "Fetch")),
            session.send("Network.enable", {"maxTotalBufferSize": 0}),
            session.send("Page.addScriptToEvaluateOnNewDocument", {"source": agent}),
        )
        self._main_frame = tree["frameTree"]["frame"]["id"]

    async def load(self, url: str, scene: Scene) -> None:
        """Begin to load a page. `call` waits for it."""
        self.park()
        if "#" in url:  # or this might only move within the present document
            await self._guarded(self.page.goto("about:blank"))
        self.loads += 1
        self._traffic.scene = scene
        self._settling.loading = True
        await self._guarded(
            self._session.send("Page.navigate", {"url": url}),
            self._run.config.response_seconds + self._run.config.settle_seconds,
        )

    async def forget(self) -> None:
        """Clear cookies and storage, back to the saved login if there is one."""
        if not self.loads:
            return
        self.park()
        login = self._run.options.storage_state
        await self._send("Runtime.evaluate", expression="__crawlproj.freeze()")
        origins, self._origins = self._origins, set()
        await asyncio.gather(
            self._send("Network.clearBrowserCookies"),
            *(
                self._send("Storage.clearDataForOrigin", origin=origin, storageTypes="all")
                for origin in origins
            ),
        )
        if login and login.get("origins"):  # much slower, as it opens a page for each
            await self._guarded(self._context.set_storage_state(login))  # type: ignore[arg-type]
        elif login and login.get("cookies"):
            await self._guarded(self._context.add_cookies(login["cookies"]))

    async def cookies(self) -> list[Any]:
        return await self._guarded(self._context.cookies())

    async def replace_cookies(self, cookies: list[Any]) -> None:
        await self._guarded(self._context.clear_cookies())
        if cookies:
            await self._guarded(self._add_cookies(cookies))

    async def _add_cookies(self, cookies: list[Any]) -> None:
        try:
            await self._context.add_cookies(cookies)
        except Exception:  # one cookie that Chromium rejects fails them all
            each = (self._context.add_cookies([cookie]) for cookie in cookies)
            await asyncio.gather(*each, return_exceptions=True)

    async def call(self, name: str, *, act: object = None, **options: object) -> Event:
        """Ask the agent something once the page has come to rest, or the deadline has passed."""
        deadline = monotonic() + self._run.config.settle_seconds
        self._settling.begin_wait()
        hurry = False
        while True:
            while not act and not hurry and self._settling.is_busy:
                if not await self._settling.wait_for_progress():
                    # A dead driver sends no event, and its open requests would seem endless.
                    await self._send("Browser.getVersion")
                deadline, hurry = self._check_deadline(deadline)
            activity = self._settling.activity
            answer = await self._ask(
                name,
                {**options, "act": act, "hurry": hurry, "endless": list(self._settling.endless)},
            )
            act = None
            if answer is None and hurry:
                raise self._lose(
                    "the page keeps the crawler's script from running", pages_fault=True
                )
            if answer is not None and not answer.get("busy"):
                self._settling.learn_endless(answer.get("endless", []))
                if (
                    hurry
                    or answer.get("missing")
                    or not (self._settling.is_busy or activity != self._settling.activity)
                ):
                    return answer
            deadline, hurry = self._check_deadline(deadline)

    async def ask_now(self, name: str, **options: object) -> Event:
        if (answer := await self.ask_if_there(name, **options)) is None:
            raise self._lose("the page went away while it was read", pages_fault=True)
        return answer

    async def ask_if_there(self, name: str, **options: object) -> Event | None:
        """None if the document has been replaced, or what was asked for is missing."""
        answer = await self._ask(name, {**options, "hurry": True, "endless": []})
        return None if answer is None or answer.get("missing") else answer

    async def send_input(self, commands: Iterable[Command]) -> None:
        for method, parameters in commands:
            await self._send(method, **parameters)

    async def screenshot(self) -> str:
        """A JPEG, in Base64."""
        return str((await self._send("Page.captureScreenshot", format="jpeg", quality=60))["data"])

    def park(self) -> None:
        """Cut the page off: from now on its requests are aborted."""
        self._traffic.stop()
        self._settling.forget_requests()

    async def close(self) -> None:
        self.park()
        self._lose("the tab was closed", pages_fault=False)
        with suppress(Exception):
            await asyncio.wait_for(self._context.close(), _CLOSE_SECONDS)

    def _check_deadline(self, deadline: float) -> tuple[float, bool]:
        if self.is_lost:
            raise self._lost.result()
        now = monotonic()
        if self._waits_for_turn():
            return now + self._run.config.settle_seconds, False
        if now > deadline:
            self._settling.give_up_waiting()
        return deadline, now > deadline

    def _waits_for_turn(self) -> bool:
        """Time spent at the crawler's own gate is not the page's fault."""
        scene = self._traffic.scene
        turns = (ticket_of(request).turn for request in (scene.unsent if scene else ()))
        return any(
            turn and turn.sent_at is None and turn.address.next_free() > monotonic()
            for turn in turns
        )

    async def _ask(self, name: str, options: Event) -> Event | None:
        """None if the document was replaced meanwhile."""
        expression = f"__crawlproj.call({json.dumps(name)}, {json.dumps(options)})"

        async def evaluate() -> Event:
            try:
                return await self._session.send(
                    "Runtime.evaluate",
                    {"expression": expression, "awaitPromise": True, "returnByValue": True},
                )
            except Exception as error:
                if (
                    "navigated" in str(error)
                    or "context" in str(error).replace("page, context or", "")
                    or "collected" in str(error)
                ):
                    return {}
                raise

        reply = await self._guarded(evaluate())
        try:
            answer = json.loads(reply["result"]["value"])
        except KeyError, TypeError, ValueError:
            if "exceptionDetails" in reply:
                logger.debug("The agent failed: %r", reply["result"].get("description"))
            await asyncio.sleep(0.01)
            return None
        return answer if isinstance(answer, dict) else None

    async def _send(self, method: str, **parameters: object) -> Event:
        return await self._guarded(self._session.send(method, parameters))

    async def _guarded[T](self, work: Awaitable[T], seconds: float | None = None) -> T:
        """No call waits for ever, whatever has happened to the page, the browser or the driver."""
        task = asyncio.ensure_future(work)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        seconds = seconds or self._run.config.settle_seconds + 3
        watched: list[asyncio.Future[Any]] = [task, self._lost]
        try:
            while not (
                await asyncio.wait(watched, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            )[0]:
                if not self._waits_for_turn():
                    raise self._lose("the page does not respond", pages_fault=True)
            if not task.done() or task.exception():
                raise self._lose("the browser was lost", pages_fault=False)
            return task.result()
        finally:
            task.cancel()

    def _lose(self, reason: str, *, pages_fault: bool) -> TabLost:
        if not self._lost.done():
            self._lost.set_result(TabLost(reason, pages_fault=pages_fault))
            self._settling.wake()
        return self._lost.result()

    def _on_crash(self, _: object) -> None:
        self._lose("the tab crashed", pages_fault=True)

    def _on_close(self, _: object) -> None:
        self._lose("the browser was lost", pages_fault=False)

    def _on_navigation_requested(self, event: Event) -> None:
        if event.get("disposition") == "currentTab" and event["url"].startswith("http"):
            self._set_loading(event, True)

    def _set_loading(self, event: Event, loading: bool) -> None:
        if event["frameId"] == self._main_frame:
            self._settling.loading = loading
            self._settling.stir()

    def _on_navigated(self, event: Event) -> None:
        frame = event["frame"]
        if frame["id"] == self._main_frame and (scene := self._traffic.scene):
            scene.acting = False  # what a new document sends while it loads is its own
            self._origins.add(scene.origin)
            self._settling.forget_requests(but=frame["loaderId"])
