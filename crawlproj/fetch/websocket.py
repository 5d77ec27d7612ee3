"""A WebSocket on libcurl, so that it has the same address, proxy and TLS as any other request."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import pycurl

from crawlproj.fetch.reception import STOP, Reception
from crawlproj.runtime.refusals import FetchError, Trouble

_WRITABLE_SECONDS = 0.01


class WebSocket:
    """Holds at most `limit` bytes that nobody has received yet, and closes beyond that."""

    def __init__(self, curl: pycurl.Curl, url: str, limit: int) -> None:
        self._curl = curl
        self._limit = limit
        self.head = Reception(0)
        self._answered = asyncio.Event()
        self._messages: asyncio.Queue[tuple[bytes, bool] | None] = asyncio.Queue()
        self._parts: list[bytes] = []
        self._unreceived_bytes = 0
        curl.setopt(pycurl.URL, "ws" + url.removeprefix("http"))
        curl.setopt(pycurl.TIMEOUT_MS, 0)
        curl.setopt(pycurl.HEADERFUNCTION, self._on_header)
        curl.setopt(pycurl.WRITEFUNCTION, self._on_frame)

    async def open(
        self, perform: Callable[[], Coroutine[Any, Any, object]], seconds: float
    ) -> None:
        """`perform` runs the transfer for as long as the socket lives."""
        self._transfer = asyncio.create_task(perform())
        self._transfer.add_done_callback(self._on_end)
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), seconds)
            if self.head.status != 101:
                if self._transfer.done():
                    self._transfer.result()
                raise FetchError("the WebSocket was not accepted", Trouble.FINAL)
        except BaseException:
            self._transfer.cancel()
            raise

    async def receive(self) -> str | bytes | None:
        """None once the socket has closed."""
        if (message := await self._messages.get()) is None:
            return None
        data, is_text = message
        self._unreceived_bytes -= len(data) + 1
        return data.decode(errors="replace") if is_text else data

    async def send(self, message: str | bytes) -> None:
        """A message to a socket that has closed is dropped, as in a browser."""
        kind = pycurl.WS_TEXT if isinstance(message, str) else pycurl.WS_BINARY
        data = message.encode(errors="replace") if isinstance(message, str) else message
        with suppress(pycurl.error):
            while not self._transfer.done():
                with suppress(BlockingIOError):
                    if not (data := data[self._curl.ws_send(data, kind) :]):
                        return
                await asyncio.sleep(_WRITABLE_SECONDS)

    def close(self) -> None:
        if not self._transfer.done():
            with suppress(pycurl.error, BlockingIOError):
                self._curl.ws_close(1000)
            self._transfer.cancel()

    def _on_header(self, line: bytes) -> None:
        self.head.lines.append(line)
        if not line.strip() and b" 101" in self.head.lines[0] and self.head.read_head():
            self._answered.set()

    def _on_frame(self, data: bytes) -> int | None:
        frame = self._curl.ws_meta()
        if frame is None or frame.flags & pycurl.WS_CLOSE:
            return STOP
        if frame.flags & (pycurl.WS_TEXT | pycurl.WS_BINARY):
            self._parts += [data] if data else []
            self._unreceived_bytes += len(data)
            if self._unreceived_bytes > self._limit:
                return STOP
            if not frame.bytesleft and not frame.flags & pycurl.WS_CONT:
                is_text = bool(frame.flags & pycurl.WS_TEXT)
                self._messages.put_nowait((b"".join(self._parts), is_text))
                self._parts = []
                self._unreceived_bytes += 1
        return None

    def _on_end(self, transfer: asyncio.Task[object]) -> None:
        if not transfer.cancelled():
            transfer.exception()  # `open` raises it if it matters, and asyncio must not log it
        self._curl.close()
        self._answered.set()
        self._messages.put_nowait(None)
