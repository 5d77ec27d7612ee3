"""One tab, in a browser context of its own, with the agent in each of its pages."""

from __future__ import annotations

import asyncio
import json
import logging
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Awaitable, Coroutine
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from crawlproj.browser import sockets
from crawlproj.browser.injection import agent_source
from crawlproj.browser.relay import Asked, Relay, Scene
from crawlproj.fetch.handler import TRANSPORT_HEADERS

if TYPE_CHECKING:
    from playwright.async_api import Browser, WebSocketRoute
    from scrapy.http import Response

    from crawlproj.run import Run

logger = logging.getLogger(__name__)

T = TypeVar("T")
Event = dict[str, Any]

_AWAITED_KINDS = ("Script", "Stylesheet", "XHR", "Fetch", "Document")
CONTEXT_OPTIONS: dict[str, Any] = {
    "viewport": {"width": 1280, "height": 800},
    "service_workers": "block",
    "accept_downloads": False,
    "reduced_motion": "reduce",
}
_CLOSE_SECONDS = 2
_SCRIPT_START_SECONDS = 0.01
_SOCKET_REPLY_SECONDS = 0.15
_MAX_ENDLESS = 200


class TabLost(Exception):
    """The page hung or crashed, or the browser has gone. The tab is of no more use."""

    def __init__(self, reason: str, *, pages_fault: bool) -> None:
        super().__init__(reason)
        self.pages_fault = pages_fault


class Tab:
    def __init__(self, run: Run, relay: Relay, endless: set[str]) -> None:
        self._run = run
        self._relay = relay
        self._endless = endless  # paths and timers that never come to rest, shared by all tabs
        self.scene: Scene | None = None
        self.loads = 0
        self._lost: asyncio.Future[TabLost] = asyncio.get_running_loop().create_future()
        self._tasks: set[asyncio.Task[None]] = set()
        self._pending: dict[str, str] = {}  # the paths of the page's open requests
        self._asked: Counter[str] = Counter()
        self._loading = False
        self._activity = 0
        self._calm_at = 0.0
        self._progress = asyncio.Event()
        self._origins: set[str] = set()

    @property
    def is_lost(self) -> bool:
        return self._lost.done()

    async def open(self, browser: Browser, proxy: Any) -> None:
        await self._guarded(self._open(browser, proxy), 30)

    async def _open(self, browser: Browser, proxy: Any) -> None:
        self._context = context = await browser.new_context(
            proxy=proxy,
            user_agent=self._run.crawler.settings["USER_AGENT"],
            storage_state=self._run.options.storage_state,  # type: ignore[arg-type]
            **CONTEXT_OPTIONS,
        )
        await context.route_web_socket("**/*", self._on_socket)
        self._page = page = await context.new_page()  # Playwright dismisses its dialogs
        context.on("page", lambda popup: self._start(popup.close()))
        page.on("crash", self._on_crash)
        page.on("close", self._on_close)
        self._session = session = await context.new_cdp_session(page)
        for name, handler in {
            "Fetch.requestPaused": self._on_request,
            "Network.requestWillBeSent": self._on_request_begun,
            "Network.loadingFinished": self._on_request_ended,
            "Network.loadingFailed": self._on_request_ended,
            "Page.frameRequestedNavigation": self._on_navigation_requested,
            "Page.frameStartedLoading": lambda event: self._set_loading(event, True),
            "Page.frameStoppedLoading": lambda event: self._set_loading(event, False),
            "Page.frameNavigated": self._on_navigated,
            "Runtime.exceptionThrown": self._on_exception,
            "Runtime.consoleAPICalled": self._on_console,
        }.items():
            session.on(name, handler)
        tree, *_ = await asyncio.gather(
            session.send("Page.getFrameTree"),
            *(session.send(f"{domain}.enable") for domain in ("Page", "Runtime", "Fetch")),
            session.send("Network.enable", {"maxTotalBufferSize": 0}),
            session.send("Page.addScriptToEvaluateOnNewDocument", {"source": agent_source()}),
        )
        self._main_frame = tree["frameTree"]["frame"]["id"]

    async def load(self, url: str, scene: Scene) -> None:
        """Begin to load a page. `call` waits for it."""
        self.park()
        if "#" in url:  # or this might only move within the present document
            await self._guarded(self._page.goto("about:blank"))
        self.loads += 1
        self.scene = scene
        self._loading = True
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
        if login:
            await self._guarded(self._context.set_storage_state(login))  # type: ignore[arg-type]

    async def call(self, name: str, *, act: str | None = None, **options: object) -> Event:
        """Ask the agent something once the page has come to rest, or the deadline has passed."""
        deadline = monotonic() + self._run.config.settle_seconds
        self._asked.clear()
        hurry = False
        while True:
            while not act and not hurry and self._is_busy():
                self._progress.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(
                        self._progress.wait(),
                        min(0.25, max(0.002, self._calm_at - monotonic()))
                        if self._calm_at > monotonic()
                        else 0.25,
                    )
                deadline, hurry = self._check_deadline(deadline)
            activity = self._activity
            answer = await self._ask(
                name, {**options, "act": act, "hurry": hurry, "endless": list(self._endless)}
            )
            act = None
            if answer is None and hurry:
                raise self._lose(
                    "the page keeps the crawler's script from running", pages_fault=True
                )
            if answer is not None and not answer.get("busy"):
                self._learn_endless(answer.get("endless", []))
                if (
                    hurry
                    or answer.get("missing")
                    or not (self._is_busy() or activity != self._activity)
                ):
                    return answer
            deadline, hurry = self._check_deadline(deadline)

    async def ask_now(self, name: str, **options: object) -> Event:
        if (answer := await self._ask(name, {**options, "hurry": True, "endless": []})) is None:
            raise self._lose("the page went away while it was read", pages_fault=True)
        return answer

    async def screenshot(self) -> bytes:
        return b64decode(
            (await self._send("Page.captureScreenshot", format="jpeg", quality=60))["data"]
        )

    def park(self) -> None:
        """Cut the page off: from now on its requests are aborted."""
        self.scene = None
        self._pending.clear()
        for task in self._tasks:
            task.cancel()

    async def close(self) -> None:
        self.park()
        self._lose("the tab was closed", pages_fault=False)
        with suppress(Exception):
            await asyncio.wait_for(self._context.close(), _CLOSE_SECONDS)

    def _is_busy(self) -> bool:
        waiting = any(path not in self._endless for path in self._pending.values())
        return self._loading or waiting or monotonic() < self._calm_at

    def _check_deadline(self, deadline: float) -> tuple[float, bool]:
        if self.is_lost:
            raise self._lost.result()
        now = monotonic()
        if self._waits_for_turn():
            return now + self._run.config.settle_seconds, False
        if now > deadline and not self._loading:  # long polls, and requests that repeat at once
            self._learn_endless(
                [*self._pending.values(), *(path for path, n in self._asked.items() if n > 5)]
            )
        return deadline, now > deadline

    def _waits_for_turn(self) -> bool:
        """Time spent at the crawler's own gate is not the page's fault."""
        turns = (request.meta.get("turn") for request in (self.scene.unsent if self.scene else ()))
        return any(
            turn and turn.sent_at is None and turn.address.next_free() > monotonic()
            for turn in turns
        )

    def _learn_endless(self, names: list[str]) -> None:
        if len(self._endless) > _MAX_ENDLESS:
            self._endless.clear()
        self._endless.update(str(name)[:500] for name in names[:20] if name)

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
        except (KeyError, TypeError, ValueError):
            if "exceptionDetails" in reply:
                logger.debug("The agent failed: %r", reply["result"].get("description"))
            await asyncio.sleep(0.01)
            return None
        return answer if isinstance(answer, dict) else None

    async def _send(self, method: str, **parameters: object) -> Event:
        return await self._guarded(self._session.send(method, parameters))

    async def _guarded(self, work: Awaitable[T], seconds: float | None = None) -> T:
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
            self._progress.set()
        return self._lost.result()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        # A failure here means that the tab has gone, which its user finds out for itself.
        task.add_done_callback(lambda _: task.cancelled() or task.exception())

    def _on_crash(self, _: object) -> None:
        self._lose("the tab crashed", pages_fault=True)

    def _on_close(self, _: object) -> None:
        self._lose("the browser was lost", pages_fault=False)

    def _stir(self, calm_after: float = 0.0) -> None:
        self._activity += 1
        self._calm_at = max(self._calm_at, monotonic() + calm_after)
        self._progress.set()

    def _on_request(self, event: Event) -> None:
        self._start(self._relay_request(event, self.scene))

    async def _relay_request(self, event: Event, scene: Scene | None) -> None:
        request, kind = event["request"], event["resourceType"]
        body = b"".join(
            b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", [])
        )
        is_main = kind == "Document" and event["frameId"] == self._main_frame
        asked = Asked(kind, request["method"], request["url"], request["headers"], body, is_main)
        response = await self._relay.answer(scene, asked) if scene else None
        if response is None:
            # With any other reason, a navigation would end on an error page.
            await self._session.send(
                "Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Aborted"}
            )
        else:
            await self._session.send(
                "Fetch.fulfillRequest", {"requestId": event["requestId"], **_fulfilment(response)}
            )

    def _on_request_begun(self, event: Event) -> None:
        url = event["request"]["url"]
        if event.get("type") in _AWAITED_KINDS and url.startswith("http") and event.get("loaderId"):
            path = self._pending[event["requestId"]] = urlsplit(url).path
            self._asked[path] += 1
            if event["type"] not in ("XHR", "Fetch"):  # the agent waits for those by itself
                self._stir()

    def _on_request_ended(self, event: Event) -> None:
        path = self._pending.pop(event["requestId"], None)
        if path is not None and path.endswith((".js", ".mjs")) and not self._loading:
            self._stir(_SCRIPT_START_SECONDS)
        self._progress.set()

    def _on_navigation_requested(self, event: Event) -> None:
        if event.get("disposition") == "currentTab" and event["url"].startswith("http"):
            self._set_loading(event, True)

    def _set_loading(self, event: Event, loading: bool) -> None:
        if event["frameId"] == self._main_frame:
            self._loading = loading
            self._stir()

    def _on_navigated(self, event: Event) -> None:
        frame = event["frame"]
        if frame["id"] == self._main_frame and self.scene:
            self.scene.acting = False  # what a new document sends while it loads is its own
            self._origins.add(self.scene.origin)
            self._pending = {
                id: path for id, path in self._pending.items() if id == frame["loaderId"]
            }

    def _on_exception(self, event: Event) -> None:
        details = event["exceptionDetails"]
        thrown = details.get("exception", {})
        message = str(
            thrown.get("description") or thrown.get("value") or details["text"]
        ).partition("\n")[0]
        # A request that was held back fails, through no fault of the application.
        if self.scene and not (self.scene.blocked and "Failed to fetch" in message):
            self.scene.note(self.scene.errors, kind="exception", message=message)

    def _on_console(self, event: Event) -> None:
        if event["type"] in ("error", "assert") and self.scene:
            words = (
                str(part.get("value", part.get("description", ""))).partition("\n")[0]
                for part in event["args"]
            )
            self.scene.note(self.scene.errors, kind="console", message=" ".join(words))

    def _on_socket(self, route: WebSocketRoute) -> None:
        scene, outgoing = self.scene, asyncio.Queue[str | bytes | None]()
        url = sockets.http_url(route.url)

        def on_message(message: str | bytes) -> None:
            if (
                scene
                and outgoing.qsize() < 1000
                and (
                    sockets.only_reads(message)
                    or not self._relay.holds_back(scene, "WEBSOCKET", url)
                )
            ):
                outgoing.put_nowait(message)
                self._stir(_SOCKET_REPLY_SECONDS)

        async def carry(scene: Scene) -> None:
            cookies = "; ".join(
                f"{c['name']}={c['value']}" for c in await self._context.cookies(url)
            )
            await sockets.carry(self._relay, scene, route, outgoing, cookies)

        route.on_message(on_message)
        route.on_close(lambda *_: outgoing.put_nowait(None))
        if scene:
            self._stir(_SOCKET_REPLY_SECONDS)
            self._start(carry(scene))


def _fulfilment(response: Response) -> Event:
    lines = (
        name + b": " + value
        for name, values in response.headers.items()
        for value in values
        if name not in TRANSPORT_HEADERS
    )
    return {
        "responseCode": response.status,
        "responsePhrase": "Relayed",
        "binaryResponseHeaders": b64encode(b"\0".join(lines)).decode(),
        "body": b64encode(response.body).decode(),
    }
