"""A page's WebSocket, carried by the crawler so that it passes the gate and can be held back."""

import asyncio
import json
from contextlib import suppress
from typing import TYPE_CHECKING

from crawlproj.browser.relay import Asked, Relay, Scene
from crawlproj.fetch.tickets import ticket_of
from crawlproj.web.writes import is_graphql_read

if TYPE_CHECKING:
    from playwright.async_api import WebSocketRoute

    from crawlproj.fetch.websocket import WebSocket


async def carry(
    relay: Relay,
    scene: Scene,
    route: WebSocketRoute,
    outgoing: asyncio.Queue[str | bytes | None],
    cookies: str,
) -> None:
    headers = {"Origin": scene.origin, **({"Cookie": cookies} if cookies else {})}
    if route.protocols:
        headers["Sec-WebSocket-Protocol"] = ", ".join(route.protocols)
    response = await relay.answer(scene, Asked("WebSocket", "GET", http_url(route.url), headers))
    if response and response.request and (socket := ticket_of(response.request).socket):
        receiving = asyncio.create_task(_receive(socket, route, outgoing))
        try:
            while (message := await outgoing.get()) is not None:
                await socket.send(message)
        finally:
            receiving.cancel()
            socket.close()
    await route.close()


async def _receive(
    socket: WebSocket, route: WebSocketRoute, outgoing: asyncio.Queue[str | bytes | None]
) -> None:
    while (message := await socket.receive()) is not None:
        route.send(message)
    outgoing.put_nowait(None)


def http_url(url: str) -> str:
    return "http" + url.removeprefix("ws")


def only_reads(message: str | bytes) -> bool:
    """Whether a message is a GraphQL query."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        return is_graphql_read(json.dumps(json.loads(message)["payload"]))
    return False
