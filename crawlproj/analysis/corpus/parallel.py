"""Works through a stream of programs on every core, holding only a few at a time."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable

from crawlproj.reading.sandbox import Sandbox, TooCostly
from crawlproj.runtime.machine import usable_cores

Texts = Iterable[str] | AsyncIterable[str]

MAX_SECONDS = 20  # of processor time for one program
MAX_BYTES = 2 << 30  # of one process
_MAX_PROCESSES = 8
_WAITING_PER_PROCESS = 4


async def for_each[T](
    texts: Texts,
    work: Callable[[str], T],
    collect: Callable[[T | None], None],
    processes: int | None = None,
) -> None:
    """Collect each result, in any order: None for a program that overran the limits."""
    processes = processes or min(usable_cores(), _MAX_PROCESSES)
    sandboxes = [Sandbox(MAX_BYTES) for _ in range(processes)]
    waiting: set[asyncio.Future[T]] = set()

    async def collect_down_to(most: int) -> None:
        while len(waiting) > most:
            done, _ = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
            for result in done:
                waiting.remove(result)
                collect(None if isinstance(result.exception(), TooCostly) else result.result())

    try:
        async for text in _stream(texts):
            idlest = min(sandboxes, key=lambda sandbox: sandbox.waiting_bytes)
            waiting.add(idlest.call(MAX_SECONDS, work, text))
            await collect_down_to(len(sandboxes) * _WAITING_PER_PROCESS)
        await collect_down_to(0)
    finally:
        for result in waiting:
            if result.done():
                result.exception()  # or asyncio logs it as never retrieved
        for sandbox in sandboxes:
            sandbox.close()


async def _stream(texts: Texts) -> AsyncIterator[str]:
    if isinstance(texts, AsyncIterable):
        async for text in texts:
            yield text
    else:
        for text in texts:
            yield text
