"""The `pages` budget, which all workers share by reserving a few pages at a time."""

from collections.abc import Callable

from crawlproj.politeness.clock import HostClock
from crawlproj.store.entries import Entry
from crawlproj.store.meta import MetaTable

_MOST_RESERVED = 256


class Budget:
    def __init__(self, limit: int | None, meta: MetaTable) -> None:
        self.limit = limit
        self._meta = meta
        self._reserved = 0
        self._is_spender = False
        self.was_short = False  # some request has had to wait for it
        self.on_change: Callable[[], None] = lambda: None

    @property
    def is_empty(self) -> bool:
        return self.limit is not None and not self._reserved

    def covers(self, entry: Entry) -> bool:
        if self.limit is None or self._reserved > 0 or not _costs_a_page(entry):
            return True
        if not self.was_short:
            self.was_short = True
            self.on_change()
        return False

    def charge(self, entry: Entry, host_clock: HostClock) -> bool:
        if not _costs_a_page(entry):
            return False
        host_clock.pages += 1
        self._reserved -= 1
        if self.limit is not None and self._reserved == _MOST_RESERVED // 4:
            self.on_change()
        return True

    def refund(self, host_clock: HostClock) -> None:
        host_clock.pages -= 1
        self._reserved += 1
        if self.limit is not None and self._reserved == 1:
            self.on_change()

    async def top_up(self, worker: bytes, workers: int) -> None:
        if self.limit is not None:
            most = max(1, min(_MOST_RESERVED, self.limit // (4 * workers - 3)))
            if 2 * self._reserved < most:
                taken = await self._meta.take_pages(worker, most - self._reserved, self.limit)
                self._reserved += taken
                self._is_spender |= taken > 0

    async def give_back(self, worker: bytes) -> None:
        """Return what is unused. Everything that was used must be acknowledged by now."""
        if self._is_spender:
            unused = self._reserved
            self.forget()
            await self._meta.return_pages(worker, unused)

    def forget(self) -> None:
        self._reserved, self._is_spender = 0, False


def _costs_a_page(entry: Entry) -> bool:
    return not (entry.sent or entry.is_sitemap or entry.fetched_with is not None)
