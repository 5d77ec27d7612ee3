"""A background job that runs when asked to, and every so often anyway."""

import asyncio
from collections.abc import Awaitable, Callable


class Periodic:
    """Rounds never overlap, and a wake-up during one leads to another."""

    def __init__(self, work: Callable[[], Awaitable[None]], interval: Callable[[], float]) -> None:
        self._work = work
        self._interval = interval
        self._woken = asyncio.Event()
        self._stopped = False

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """End after the round under way, if there is one."""
        self._stopped = True
        self.wake()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        while not self._stopped:
            self._woken.clear()
            await self._work()
            timer = loop.call_later(self._interval(), self.wake)
            await self._woken.wait()
            timer.cancel()
