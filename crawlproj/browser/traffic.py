"""What comes out of a tab: requests and sockets go to the relay, and errors into the scene."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Coroutine
from time import monotonic
from typing import TYPE_CHECKING, Any

from crawlproj.browser import sockets
from crawlproj.browser.held import held_answer
from crawlproj.browser.relay import Asked, Relay, Scene
from crawlproj.browser.settling import Event, Settling
from crawlproj.fetch.handler import TRANSPORT_HEADERS

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, CDPSession, WebSocketRoute
    from scrapy.http import Response

_SOCKET_REPLY_SECONDS = 0.15
_SLOW_ANSWER_SECONDS = 0.15


class Traffic:
    def __init__(self, relay: Relay, settling: Settling, *, explores: bool) -> None:
        self._explores = explores
        self._relay = relay
        self._settling = settling
        self._tasks: set[asyncio.Task[None]] = set()
        self.scene: Scene | None = None  # without one, every request is aborted
        self.server_seconds = 0.0  # spent waiting for slow answers with pages and data
        self._answered_at = 0.0

    def stop(self) -> None:
        self.scene = None
        for task in self._tasks:
            task.cancel()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        # A failure here means that the tab has gone, which its user finds out for itself.
        task.add_done_callback(lambda _: task.cancelled() or task.exception())

    def on_request(self, session: CDPSession, event: Event, main_frame: str) -> None:
        self.start(self._relay_request(session, event, main_frame, self.scene))

    async def _relay_request(
        self, session: CDPSession, event: Event, main_frame: str, scene: Scene | None
    ) -> None:
        request, kind = event["request"], event["resourceType"]
        body = b"".join(
            b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", [])
        )
        is_main = kind == "Document" and event["frameId"] == main_frame
        asked = Asked(kind, request["method"], request["url"], request["headers"], body, is_main)
        response = await self._relay.answer(scene, asked) if scene else None
        if response is not None and kind in ("Document", "XHR", "Fetch") and response.request:
            self._note_wait(response.meta.get("download_latency", 0.0))
        if scene and asked.held and self._explores and kind in ("XHR", "Fetch"):
            answer = held_answer(event, is_loading=not scene.acting)
            await session.send("Fetch.fulfillRequest", answer)
        elif response is None:
            # With any other reason, a navigation would end on an error page.
            await session.send(
                "Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Aborted"}
            )
        else:
            await session.send(
                "Fetch.fulfillRequest", {"requestId": event["requestId"], **_fulfilment(response)}
            )

    def _note_wait(self, seconds: float) -> None:
        if seconds > _SLOW_ANSWER_SECONDS:
            now = monotonic()
            self.server_seconds += min(seconds, now - self._answered_at)  # requests overlap
            self._answered_at = now

    def on_exception(self, event: Event) -> None:
        details = event["exceptionDetails"]
        thrown = details.get("exception", {})
        message = str(
            thrown.get("description") or thrown.get("value") or details["text"]
        ).partition("\n")[0]
        # A request that was held back fails, through no fault of the application.
        if self.scene and not (self.scene.blocked and "Failed to fetch" in message):
            self.scene.note(self.scene.errors, kind="exception", message=message)

    def on_console(self, event: Event) -> None:
        if event["type"] in ("error", "assert") and self.scene:
            words = (
                str(part.get("value", part.get("description", ""))).partition("\n")[0]
                for part in event["args"]
            )
            self.scene.note(self.scene.errors, kind="console", message=" ".join(words))

    def on_socket(self, context: BrowserContext, route: WebSocketRoute) -> None:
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
                self._settling.stir(_SOCKET_REPLY_SECONDS)

        async def carry(scene: Scene) -> None:
            cookies = "; ".join(f"{c['name']}={c['value']}" for c in await context.cookies(url))
            await sockets.carry(self._relay, scene, route, outgoing, cookies)

        route.on_message(on_message)
        route.on_close(lambda *_: outgoing.put_nowait(None))
        if scene:
            self._settling.stir(_SOCKET_REPLY_SECONDS)
            self.start(carry(scene))


def _fulfilment(response: Response) -> Event:
    # A page may show its headers, so a length stays where it still describes the body.
    is_as_sent = response.headers.get("Content-Length") == b"%d" % len(response.body)
    lines = (
        name + b": " + value
        for name, values in response.headers.items()
        for value in values
        if name not in TRANSPORT_HEADERS or (is_as_sent and name == b"Content-Length")
    )
    return {
        "responseCode": response.status,
        "responsePhrase": "Relayed",
        "binaryResponseHeaders": b64encode(b"\0".join(lines)).decode(),
        "body": b64encode(response.body).decode(),
    }
