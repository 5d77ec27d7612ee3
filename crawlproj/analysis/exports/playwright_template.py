"""Replays every transition of a crawlproj `states` crawl. Needs only pytest and playwright.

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
from playwright.async_api import Browser, CDPSession, Error, WebSocketRoute, async_playwright

from crawlproj.browser.sockets import http_url, only_reads
from crawlproj.web.actions import is_action_text, is_action_url
from crawlproj.web.writes import is_analytics, is_write

Data = dict[str, Any]

CRAWL: Data = {}

WILDCARD = "\u2026"
ORIGIN = os.environ.get("REPLAY_ORIGIN", "").rstrip("/") or CRAWL["origin"]
SECONDS = float(os.environ.get("REPLAY_SECONDS") or 10)


def moved(url: str, old: str, new: str) -> str:
    return new + url.removeprefix(old) if url.startswith(f"{old}/") else url


URLS = {id: moved(state["url"], CRAWL["origin"], ORIGIN) for id, state in CRAWL["states"].items()}
HOSTS = {urlsplit(url).netloc for url in URLS.values()}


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
        self.start: str | None = None  # the first URL of the replay under way
        self.event: Data | None = None  # the last transition that was fired in this document

    async def on_request(self, paused: Data) -> None:
        request = {"requestId": paused["requestId"]}
        with suppress(Error):  # its page has gone
            if self._passes(paused["resourceType"], paused["request"]):
                await self._session.send("Fetch.continueRequest", request)
            else:
                await self._session.send("Fetch.failRequest", {**request, "errorReason": "Aborted"})

    def _passes(self, kind: str, request: Data) -> bool:
        method, url = request["method"], request["url"]
        if self.start is None or is_analytics(method, url):
            return False
        if kind == "Ping":
            return bool(self.event) and is_permitted(url)
        if kind not in CRAWL["kinds"] or (kind == "Document" and urlsplit(url).netloc not in HOSTS):
            return False
        if is_permitted(url):
            return True
        if self.event is None:  # what a page sends while it loads is its own
            return kind != "Document" or url == self.start or not is_action_url(url)
        if method == "GET" and moved(url, ORIGIN, CRAWL["origin"]) in self.event["blocked"]:
            return False
        parts = request.get("postDataEntries", [])
        return not is_write(method, url, b"".join(b64decode(p.get("bytes", "")) for p in parts))

    def on_socket(self, route: WebSocketRoute) -> None:
        server = route.connect_to_server()

        def on_message(message: str | bytes) -> None:
            if self.start and (
                self.event is None or only_reads(message) or is_permitted(http_url(route.url))
            ):
                server.send(message)

        route.on_message(on_message)

    def on_navigated(self, event: Data) -> None:
        if "parentId" not in event["frame"]:
            self.event = None


class Screen:
    """A page with the crawler's agent in it, so that events and text are as in the crawl."""

    def __init__(self, session: CDPSession, gate: Gate) -> None:
        self._session = session
        self._gate = gate

    async def _ask(self, name: str, *, hurry: bool = True, **options: object) -> Data:
        """Empty if the document was replaced meanwhile."""
        # No parameter, since pytest prints those of a failed call.
        password = os.environ.get("REPLAY_PASSWORD") if name == "perform" else None
        arguments = json.dumps(
            [name, {**options, "password": password, "hurry": hurry, "endless": []}]
        )
        call = {"expression": f"__crawlproj.call(...{arguments})", "awaitPromise": True}
        try:
            reply = await asyncio.wait_for(
                self._session.send("Runtime.evaluate", call), SECONDS + 3
            )
        except asyncio.TimeoutError:  # noqa: UP041 (another class before Python 3.11)
            raise AssertionError("the page does not respond") from None
        except Error:
            return {}
        return {} if "exceptionDetails" in reply else dict(json.loads(reply["result"]["value"]))

    async def expect(self, state: str, when: str) -> str:
        """Wait until the page shows a state. Returns the agent's name for the document."""
        expected, deadline = CRAWL["states"][state]["text"], monotonic() + SECONDS
        screen = await self._ask("visibleText", hurry=False)
        while not (screen.get("loaded") and text_matches(expected, screen["text"])):
            if monotonic() > deadline:
                sides = (text.split("\n") for text in (expected, screen.get("text", "")))
                lines = list(difflib.unified_diff(*sides, lineterm=""))[2:60]  # type: ignore[misc]
                changes = "\n".join(repr(line[:300])[1:-1] for line in lines)
                raise AssertionError(f"{when}: not the screen of state {state}\n{changes}")
            await asyncio.sleep(0.02)
            screen = await self._ask("visibleText", hurry=bool(screen))
        return str(screen["documentId"])

    async def fire(self, transition: Data, document: str) -> None:
        steps, deadline = transition["steps"], monotonic() + SECONDS
        while "href" not in (target := await self._ask("locate", steps=steps)):
            assert monotonic() < deadline, f"no element at {target.get('missing')!r}"
            await asyncio.sleep(0.02)
        url = target["href"]
        is_link = url.startswith("http") and "#" not in url
        if is_link and is_action_text(target["label"], url) and not is_permitted(url):
            return  # the crawl did not click it either
        self._gate.event = transition
        # Only in the document that was checked: a newer one's requests would pass as its own.
        done = await self._ask("perform", steps=steps, inDocument=document)
        if done.get("replaced"):
            await self.fire(transition, await self.expect(transition["source"], "after a reload"))


async def walk(browser: Browser, gate: Gate, transitions: list[Data]) -> None:
    context = await browser.new_context(
        storage_state=os.environ.get("REPLAY_STORAGE_STATE") or None, **CRAWL["context"]
    )
    try:
        await context.route_web_socket("**/*", gate.on_socket)
        page = await context.new_page()
        session = await context.new_cdp_session(page)
        session.on("Page.frameNavigated", gate.on_navigated)
        await session.send("Page.enable")
        await session.send("Page.addScriptToEvaluateOnNewDocument", {"source": CRAWL["agent"]})
        initial, screen = transitions[0]["source"], Screen(session, gate)
        gate.start, gate.event = URLS[initial], None
        await page.goto(URLS[initial], wait_until="commit")
        document = await screen.expect(initial, "at the start")
        for transition in transitions:
            await screen.fire(transition, document)
            document = await screen.expect(transition["target"], f"after {transition['name']!r}")
    finally:
        gate.start = None
        await context.close()


@pytest.fixture(scope="module")
def replay() -> Iterator[Callable[[list[Data]], None]]:
    loop = asyncio.new_event_loop()
    run = loop.run_until_complete
    playwright = run(async_playwright().start())
    try:
        program = next(filter(None, map(shutil.which, CRAWL["programs"])), None)
        sandbox = hasattr(os, "geteuid") and os.geteuid() != 0
        browser = run(playwright.chromium.launch(executable_path=program, chromium_sandbox=sandbox))
        session = run(browser.new_browser_cdp_session())
        gate = Gate(session)
        session.on("Fetch.requestPaused", gate.on_request)
        run(session.send("Fetch.enable"))
        yield lambda transitions: run(walk(browser, gate, transitions))
        run(browser.close())
    finally:
        run(playwright.stop())
        loop.close()


@pytest.mark.parametrize("name", CRAWL["transitions"])
def test_transition(replay: Callable[[list[Data]], None], name: str) -> None:
    transition = CRAWL["transitions"][name]
    if transition["skip"]:
        pytest.skip(transition["skip"])
    replay([*(CRAWL["transitions"][step] for step in transition["route"]), transition])
