"""A test for each control that a crawlproj `states` crawl fired. Needs only pytest and playwright.

The tests lie along walks. Each goes on from the one before, or else replays its walk so far.

Environment variables:
    REPLAY_ORIGIN         an origin to test in place of the crawled one
    REPLAY_STORAGE_STATE  the file of a saved Playwright login
    REPLAY_PASSWORD       what to type into password fields
    REPLAY_SECONDS        how long to wait for a screen (10)
"""

import asyncio
import difflib
import json
import os
import re
import shutil
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

import pytest
from playwright.async_api import (
    Browser,
    BrowserContext,
    CDPSession,
    Error,
    WebSocketRoute,
    async_playwright,
)

from crawlproj.browser.held import held_answer
from crawlproj.browser.sockets import http_url, only_reads
from crawlproj.browser.trusted import REST_POINTER, input_commands
from crawlproj.web.writes import is_analytics, is_any_visitors_write, write_rule

Data = dict[str, Any]

CRAWL: Data = {}

WILDCARD = "\u2026"
ORIGIN = os.environ.get("REPLAY_ORIGIN", "").rstrip("/") or CRAWL["origin"]
SECONDS = float(os.environ.get("REPLAY_SECONDS") or 10)
LOGIN = os.environ.get("REPLAY_STORAGE_STATE") or None


def moved(url: str, old: str, new: str) -> str:
    return new + url.removeprefix(old) if url.startswith(f"{old}/") else url


HOSTS = {
    urlsplit(moved(f"{origin}/", CRAWL["origin"], ORIGIN)).netloc for origin in CRAWL["origins"]
}


def is_permitted(url: str) -> bool:
    crawled, permit = moved(url, ORIGIN, CRAWL["origin"]), CRAWL["permit"]
    return CRAWL["writes"] == "allow" or bool(permit and re.search(permit, crawled))


def text_matches(expected: str, shown: str) -> bool:
    """A wildcard stands for any text. On a line of its own, that may be no line at all."""
    pattern = "".join(line if line == WILDCARD else f"\n{line}\n" for line in expected.split("\n"))
    text = "".join(f"\n{line}\n" for line in shown.split("\n"))
    first, *pieces = pattern.split(WILDCARD)
    if not pieces or not text.startswith(first):
        return text == first
    position = len(first)
    for piece in pieces[:-1]:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text.endswith(pieces[-1], position)


class Gate:
    """Decides on all of the browser's requests. Playwright's own routes miss redirects."""

    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self.start: str | None = None  # the first URL of the walk under way
        self.label: str | None = None  # of the last control that was worked in this document
        self.blocked: list[str] = []  # the GET requests that the crawl held back there

    async def on_request(self, paused: Data) -> None:
        request, kind = {"requestId": paused["requestId"]}, paused["resourceType"]
        is_loaded = self._is_loaded(kind, paused["request"])
        with suppress(Error):  # its page has gone
            if is_loaded and not self._holds_back(kind, paused["request"]):
                await self._session.send("Fetch.continueRequest", request)
            elif is_loaded and kind in ("XHR", "Fetch"):
                answer = held_answer(paused, is_loading=self.label is None)
                await self._session.send("Fetch.fulfillRequest", answer)
            else:
                await self._session.send("Fetch.failRequest", {**request, "errorReason": "Aborted"})

    def _is_loaded(self, kind: str, request: Data) -> bool:
        url = request["url"]
        if self.start is None or is_analytics(request["method"], url):
            return False
        if kind == "Ping":
            return self.label is not None and is_permitted(url)
        return kind in CRAWL["kinds"] and (kind != "Document" or urlsplit(url).netloc in HOSTS)

    def _holds_back(self, kind: str, request: Data) -> bool:
        method, url = request["method"], request["url"]
        is_start = self.label is None and method == "GET" and url == self.start
        if is_start or kind in ("Script", "Stylesheet") or is_permitted(url):
            return False
        if method == "GET" and moved(url, ORIGIN, CRAWL["origin"]) in self.blocked:
            return True
        body = b"".join(b64decode(p.get("bytes", "")) for p in request.get("postDataEntries", []))
        is_write = write_rule(method, url, body, label=self.label, logged_in=bool(LOGIN))
        return bool(is_write) and not self._is_any_visitors(method)

    def _is_any_visitors(self, method: str) -> bool:
        return is_any_visitors_write(method, label=self.label, logged_in=bool(LOGIN))

    def on_socket(self, route: WebSocketRoute) -> None:
        server = route.connect_to_server()

        def on_message(message: str | bytes) -> None:
            is_harmless = only_reads(message) or self._is_any_visitors("WEBSOCKET")
            if self.start and (is_harmless or is_permitted(http_url(route.url))):
                server.send(message)

        route.on_message(on_message)

    def on_navigated(self, event: Data) -> None:
        if "parentId" not in event["frame"]:
            self.label, self.blocked = None, []


class Screen:
    """A page with the crawler's agent in it, so that events and text are as in the crawl."""

    def __init__(self, session: CDPSession, gate: Gate, noise: list[Data]) -> None:
        self._session = session
        self._gate = gate
        self._settings = {**CRAWL["settings"], "noise": noise}
        self._version: str | None = None  # the agent's name for the screen that was last checked
        self._holds_pointer = False

    async def _ask(self, name: str, *, hurry: bool = True, **options: object) -> Data:
        """Empty if the document was replaced meanwhile."""
        # No parameter, since pytest prints those of a failed call.
        password = os.environ.get("REPLAY_PASSWORD") if "act" in options else None
        shared: Data = {"settings": self._settings, "known": self._version, "endless": []}
        arguments = json.dumps([name, {**options, **shared, "password": password, "hurry": hurry}])
        call = {"expression": f"__crawlproj.call(...{arguments})", "awaitPromise": True}
        try:
            reply = await asyncio.wait_for(
                self._session.send("Runtime.evaluate", call), SECONDS + 3
            )
        except TimeoutError:
            raise AssertionError("the page does not respond") from None
        except Error:
            return {}
        return {} if "exceptionDetails" in reply else dict(json.loads(reply["result"]["value"]))

    async def expect(self, state: str, when: str, *, is_another: bool = False) -> None:
        """Wait until the page shows a state. Two states may differ in more than their text."""
        expected, deadline = CRAWL["states"][state], monotonic() + SECONDS
        screen: Data = {}
        while True:
            screen = await self._ask("screen", hurry=bool(screen.get("busy")), withText=True)
            is_stuck = is_another and screen.get("version") == self._version
            if (
                screen.get("loaded")
                and not is_stuck
                and text_matches(expected["text"], screen["text"])
            ):
                self._version = screen["version"]
                return
            if monotonic() > deadline and not screen.get("busy"):
                assert not is_stuck, f"{when}: nothing happened"
                sides = (text.split("\n") for text in (expected["text"], screen.get("text", "")))
                lines = list(difflib.unified_diff(*sides, lineterm=""))[2:60]  # type: ignore[misc]
                changes = "\n".join(repr(line[:300])[1:-1] for line in lines)
                raise AssertionError(f"{when}: not {expected['screen']!r} as crawled\n{changes}")
            if screen.get("isHovered") and not self._holds_pointer:
                await self._session.send(*REST_POINTER)  # a page that is not drawn yet drops input
            await asyncio.sleep(0.02)

    async def follow(self, transition: Data) -> None:
        deadline = monotonic() + SECONDS
        while not await self._fire(transition):
            assert monotonic() < deadline, f"cannot {transition['name']!r}: nothing is there"
            await self.expect(transition["source"], f"before {transition['name']!r}")
        is_another = transition["source"] != transition["target"]
        await self.expect(
            transition["target"], f"after {transition['name']!r}", is_another=is_another
        )

    async def _fire(self, transition: Data) -> bool:
        steps, action = transition["steps"], transition["steps"][-1]["action"]
        await self._rest_pointer()
        if "label" not in (target := await self._ask("locate", steps=steps)):
            return False
        # What a timer sends is judged by the control that set it.
        self._gate.label = (self._gate.label or "") if action == "wait" else target["label"]
        self._gate.blocked = transition["blocked"]
        if not steps[0].get("trusted"):
            return not (await self._ask("acted", act=steps)).get("missing")
        if not (aim := await self._ask("aim", steps=steps)) or aim.get("missing"):
            return False
        for command in input_commands(action, aim):
            await self._session.send(*command)
        self._holds_pointer = action != "press"
        if action != "hover":
            await self._rest_pointer()
        return True

    async def _rest_pointer(self) -> None:
        if self._holds_pointer:
            self._holds_pointer = False
            await self._session.send(*REST_POINTER)


class Replay:
    """Keeps its place in a walk from one test to the next."""

    def __init__(self, browser: Browser, gate: Gate) -> None:
        self._browser = browser
        self._gate = gate
        self._context: BrowserContext | None = None
        self._place = (-1, 0)  # a walk, and how many of its transitions are done
        self.failures: dict[int, int] = {}  # the position at which each walk has failed

    async def reach(self, number: int, position: int) -> None:
        walk, (under_way, done) = CRAWL["walks"][number], self._place
        self._place, done = (-1, 0), done if under_way == number and done <= position else 0
        try:
            if not done:
                await self._begin(walk)
            while done <= position:
                await self._screen.follow(CRAWL["transitions"][walk["transitions"][done]])
                done += 1
        except AssertionError:
            self.failures[number] = done
            raise
        self._place = number, done

    async def _begin(self, walk: Data) -> None:
        gate, url = self._gate, moved(walk["url"], CRAWL["origin"], ORIGIN)
        gate.start = None
        if self._context:
            await self._context.close()
        self._context = await self._browser.new_context(storage_state=LOGIN, **CRAWL["context"])
        await self._context.route_web_socket("**/*", gate.on_socket)
        page = await self._context.new_page()
        session = await self._context.new_cdp_session(page)
        session.on("Page.frameNavigated", gate.on_navigated)
        await session.send("Page.enable")
        # The crawl kept no answer of an API either, and a kept one has other headers.
        await session.send("Network.enable")
        await session.send("Network.setCacheDisabled", {"cacheDisabled": True})
        await session.send("Page.addScriptToEvaluateOnNewDocument", {"source": CRAWL["agent"]})
        gate.start, gate.label, gate.blocked = url.partition("#")[0], None, []
        await page.goto(url, wait_until="commit")
        await session.send(*REST_POINTER)
        self._screen = Screen(session, gate, walk["noise"])
        start = CRAWL["transitions"][walk["transitions"][0]]["source"]
        await self._screen.expect(start, "at the start")


@pytest.fixture(scope="module")
def replay() -> Iterator[Callable[[int, int], None]]:
    loop = asyncio.new_event_loop()
    run = loop.run_until_complete
    playwright = run(async_playwright().start())
    try:
        program = next(filter(None, map(shutil.which, CRAWL["programs"])), None)
        sandbox = hasattr(os, "geteuid") and os.geteuid() != 0
        options = {"chromium_sandbox": sandbox, "args": CRAWL["arguments"]}
        browser = run(playwright.chromium.launch(executable_path=program, **options))
        session = run(browser.new_browser_cdp_session())
        gate = Gate(session)
        session.on("Fetch.requestPaused", gate.on_request)
        run(session.send("Fetch.enable"))
        walker = Replay(browser, gate)

        def reach(walk: int, position: int) -> None:
            if walker.failures.get(walk, position + 1) <= position:
                pytest.skip("the way to this control is broken, as an earlier test reports")
            run(walker.reach(walk, position))

        yield reach
        gate.start = None
        run(browser.close())
    finally:
        run(playwright.stop())
        loop.close()


@pytest.mark.parametrize(
    ("walk", "position"),
    [
        pytest.param(number, position, id=walk["transitions"][position])
        for number, walk in enumerate(CRAWL["walks"])
        for position in walk["tests"]
    ],
)
def test_control(replay: Callable[[int, int], None], walk: int, position: int) -> None:
    replay(walk, position)
