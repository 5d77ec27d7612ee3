"""A page's WebSocket, carried by the crawler so that it passes the gate and can be held back."""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress
from typing import TYPE_CHECKING

import aiohttp

from crawlproj.browser.relay import Asked, Relay, Scene
from crawlproj.web.writes import is_graphql_read

if TYPE_CHECKING:
    from playwright.async_api import WebSocketRoute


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
    if response is not None and (socket := response.meta.get("socket")) is not None:
        receiving = asyncio.create_task(_receive(socket, route, outgoing))
        try:
            with suppress(aiohttp.ClientError, OSError):
                while (message := await outgoing.get()) is not None:
                    await (
                        socket.send_str(message)
                        if isinstance(message, str)
                        else socket.send_bytes(message)
                    )
        finally:
            receiving.cancel()
            await socket.close()
    await route.close()


async def _receive(
    socket: aiohttp.ClientWebSocketResponse,
    route: WebSocketRoute,
    outgoing: asyncio.Queue[str | bytes | None],
) -> None:
    async for message in socket:
        if message.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
            route.send(message.data)
    outgoing.put_nowait(None)


def http_url(url: str) -> str:
    return "http" + url.removeprefix("ws")


def only_reads(message: str | bytes) -> bool:
    """Whether a message is a GraphQL query."""
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        return is_graphql_read(json.dumps(json.loads(message)["payload"]))
    return False
