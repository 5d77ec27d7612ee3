"""Parses crawled content in a child process, under limits on time and memory.

A few kilobytes of hostile HTML can make a conforming parser run for minutes or allocate
gigabytes. Here that costs one child, and the event loop never waits for a parser.
"""

import asyncio
import logging
import pickle
import socket
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from crawlproj.errors import Crash, CrawlError
from crawlproj.reading.sandbox_child import HEADER
from crawlproj.runtime.children import start_module

if TYPE_CHECKING:
    import subprocess


logger = logging.getLogger(__name__)

_BUFFER_BYTES = 4 * 1024 * 1024  # so that the child has work while this process is busy


class TooCostly(Exception):
    """The content could not be parsed within the limits."""


class ParserFailed(Exception):
    """Our own code raised an exception, through no fault of the content."""


class Sandbox(asyncio.Protocol):
    """Calls functions in the child, one after another."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._calls: deque[tuple[bytes, asyncio.Future[Any]]] = deque()
        self._unsent: list[bytes] = []
        self._received = bytearray()
        self._transport: asyncio.Transport | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._greeted = False
        self._closed = False
        self.waiting_bytes = 0

    def start(self) -> None:
        if self._child is None:
            ours, theirs = socket.socketpair()
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
            with theirs:
                self._child = start_module(
                    "crawlproj.reading.sandbox_child", str(self._max_bytes), stdin=theirs
                )
            self._greeted = False
            connecting = asyncio.get_running_loop().create_unix_connection(lambda: self, sock=ours)
            self._connecting = asyncio.ensure_future(connecting)

    def call[T](
        self, seconds: float, function: Callable[..., T], *arguments: object
    ) -> asyncio.Future[T]:
        """The result of a module-level function that may use this much processor time."""
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        if self._closed:
            result.cancel()
            return result
        message = pickle.dumps((seconds, function, arguments), pickle.HIGHEST_PROTOCOL)
        self._calls.append((message, result))
        self.waiting_bytes += len(message)
        if self._transport:
            if not self._unsent:
                result.get_loop().call_soon(self._send)
            self._unsent.append(message)
        else:
            self.start()
        return result

    def _send(self) -> None:
        """The calls of one turn of the loop go together, and wake the child only once."""
        unsent, self._unsent = self._unsent, []
        if self._transport and not self._transport.is_closing():
            self._transport.writelines(unsent)

    @property
    def is_ready(self) -> bool:
        return self._greeted

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        transport.writelines([message for message, _ in self._calls])

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= HEADER.size:
            end = HEADER.size + HEADER.unpack_from(received)[0]
            if len(received) < end:
                return
            if self._greeted:
                self._finish_call(pickle.loads(received[HEADER.size : end]))
            self._greeted = True
            del received[:end]

    def _finish_call(self, outcome: object) -> None:
        message, result = self._calls.popleft()
        self.waiting_bytes -= len(message)
        if result.cancelled():
            return
        if isinstance(outcome, Crash):
            logger.error("The parser raised an exception:\n%s", outcome.traceback)
            result.set_exception(ParserFailed(f"crawlproj's parser raised {outcome.name}"))
        elif isinstance(outcome, Exception):
            result.set_exception(outcome)
        else:
            result.set_result(outcome)

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self._received.clear()
        self._unsent.clear()
        if self._child is None:
            return
        self._end_child()
        if self._calls and self._greeted:
            self._finish_call(TooCostly())
        while self._calls and not self._greeted:
            self._finish_call(CrawlError("the parser process does not start"))
        if self._calls:
            self.start()

    def _end_child(self) -> None:
        if self._child:
            self._child.kill()
            self._child.wait()
            self._child = None

    def close(self) -> None:
        """Cancel every call, present and future."""
        self._closed = True
        if self._transport:
            self._transport.abort()  # answers may still be on their way
        self._end_child()
        while self._calls:
            self._calls.popleft()[1].cancel()
        self.waiting_bytes = 0
