"""When a request may be sent.

A request takes a turn on two clocks: its IP address's and its host's. It reserves a time in
advance, so that nothing needs to wait while holding a connection. The rule itself is kept by
`Turn.claim`, which runs on the open connection just before the request is written.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple, Protocol
from weakref import WeakValueDictionary

from crawlproj.runtime.components import Shared
from crawlproj.runtime.refusals import Postponed
from crawlproj.runtime.run import Run
from crawlproj.web.urls import host_of

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

# A request leaves the frontier this much before its time, to be through the gate by then.
HEAD_START = 0.1
_IDLE_CLOCKS_KEPT = 8192


class Time(NamedTuple):
    now: Callable[[], float] = monotonic
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep


REAL_TIME = Time()


class Clock:
    """Keeps sends at least `gap` seconds apart, and none before `paused_until`."""

    def __init__(self, gap: float = 0.0) -> None:
        self.gap = gap
        self.last_sent = self.reserved = self.paused_until = -inf
        self.connecting: tuple[Turn, float] | None = None  # who has the right of way, until when

    def due(self) -> float:
        return max(self.paused_until, self.last_sent + self.gap)

    def due_to_set_out(self, now: float) -> float:
        """A request that is connecting may be sent at any moment, and a gap must follow that."""
        if self.connecting and self.connecting[1] > now:
            return max(self.due(), min(now + self.gap, self.connecting[1]))
        return self.due()

    def next_free(self) -> float:
        return max(self.paused_until, self.last_sent + self.gap, self.reserved + self.gap)

    def pause(self, until: float) -> None:
        self.paused_until = max(self.paused_until, until)


class HostClock(Clock):
    """A host's clock. Its gap is the Crawl-delay, or more while the server is slowing down."""

    def __init__(self) -> None:
        super().__init__()
        self.crawl_delay = self._slowdown = 0.0
        self.pages = 0  # requested in this pass, where `host_pages` needs to know

    def set_gap(self, *, crawl_delay: float | None = None, slowdown: float | None = None) -> None:
        self.crawl_delay = self.crawl_delay if crawl_delay is None else crawl_delay
        self._slowdown = self._slowdown if slowdown is None else slowdown
        self.gap = max(self.crawl_delay, self._slowdown)


class Address(Clock):
    """An IP address's clock and connections."""

    def __init__(self, ip: str, delay: float, connections: int) -> None:
        super().__init__(delay)
        self.ip = ip
        self.slots = asyncio.Semaphore(connections)
        self.open_requests = 0
        self.fence = 0  # the token of this worker's lease on it; 0 without one
        self.last_pushback: tuple[HostClock, float] | None = None


class Lessor(Protocol):
    def may_send(self, address: Address) -> bool: ...

    async def borrow(self, turn: Turn) -> None: ...


class Clocks(Shared):
    """Finds the clocks. One is forgotten only when nothing uses it and it holds nobody back."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._options = Run.from_crawler(crawler).options
        self._addresses: WeakValueDictionary[str, Address] = WeakValueDictionary()
        self._hosts: WeakValueDictionary[str, HostClock] = WeakValueDictionary()
        self._kept: deque[Clock] = deque()
        self.lessor: Lessor | None = None

    def address(self, ip: str) -> Address:
        address = self._addresses.get(ip)
        if address is None:
            address = self._addresses[ip] = Address(
                ip, self._options.delay, self._options.connections
            )
            self._keep(address)
        return address

    def host(self, origin: str) -> HostClock:
        host_clock = self._hosts.get(host := host_of(origin))
        if host_clock is None:
            host_clock = self._hosts[host] = HostClock()
            self._keep(host_clock)
        return host_clock

    def _keep(self, clock: Clock) -> None:
        self._kept.append(clock)
        for _ in range(min(2, len(self._kept) - _IDLE_CLOCKS_KEPT)):
            if (oldest := self._kept.popleft()).next_free() > monotonic():
                self._kept.append(oldest)


class Turn:
    """One request's place on its clocks. An impatient one gives up rather than wait out a pause."""

    __slots__ = (
        "_before",
        "_lessor",
        "_patient",
        "_time",
        "address",
        "ended",
        "host_clock",
        "sent_at",
        "start",
    )

    def __init__(
        self,
        address: Address,
        host_clock: HostClock,
        lessor: Lessor | None,
        *,
        patient: bool,
        time: Time = REAL_TIME,
    ) -> None:
        self.address = address
        self.host_clock = host_clock
        self._lessor = lessor
        self._patient = patient
        self._time = time
        self.start: float | None = None
        self.sent_at: float | None = None
        self.ended = False

    def reserve(self, now: float) -> float:
        address, host_clock = self.address, self.host_clock
        self._before = address.reserved, host_clock.reserved
        self.start = address.reserved = host_clock.reserved = max(
            now, address.next_free(), host_clock.next_free()
        )
        return self.start

    def give_back(self) -> None:
        """Free an unused reservation for the next request."""
        if self.start is not None and self.sent_at is None:
            for clock, before in zip((self.address, self.host_clock), self._before, strict=True):
                if clock.reserved == self.start:
                    clock.reserved = before
            self.start = None

    def end(self) -> None:
        self.give_back()
        self.ended = True

    async def wait_until_near(self) -> None:
        """Wait, without a connection, until it is almost time."""
        if self.start is None:
            if self._patient and self._lessor:
                await self._lessor.borrow(self)
            # Reserving beyond the host's own wait would hold back the address's other hosts.
            while (wait := self._held_back(self.host_clock.next_free())) > HEAD_START:
                await self._time.sleep(wait - HEAD_START)
            self.reserve(self._time.now())
        assert self.start is not None
        if (wait := self.start - HEAD_START - self._time.now()) > 0:
            await self._time.sleep(wait)

    async def set_out(self, right_of_way: float) -> None:
        """Wait until the request is due. Others on its clocks then let it connect and go first."""
        address, host_clock = self.address, self.host_clock
        while True:
            if self._lessor and not self._holds_lease():
                if not self._patient:
                    raise Postponed
                await self._lessor.borrow(self)
            now = self._time.now()
            due = max(address.due_to_set_out(now), host_clock.due_to_set_out(now))
            if due <= now:
                break
            self._held_back(host_clock.due())
            await self._time.sleep(due - now)
        for clock in (address, host_clock):
            if clock.gap:
                clock.connecting = self, now + right_of_way

    def claim(self) -> bool:
        """Whether the request may be written at this instant. If so, it counts as sent."""
        address, host_clock, now = self.address, self.host_clock, self._time.now()
        if max(address.due(), host_clock.due()) > now or not self._holds_lease():
            return False
        self.sent_at = address.last_sent = host_clock.last_sent = now
        self.yield_way()
        if address.gap or host_clock.gap:
            # The write follows in this step of the loop, but the system may delay it.
            asyncio.get_running_loop().call_soon(self._count_from_now)
        return True

    def yield_way(self) -> None:
        """The request is no longer connecting."""
        for clock in (self.address, self.host_clock):
            if clock.connecting and clock.connecting[0] is self:
                clock.connecting = None

    async def wait_to_send(self) -> None:
        """For a download handler that does not say when it writes: that is taken to be now."""
        await self.set_out(0.0)
        while not self.claim():
            await self.set_out(0.0)

    def _holds_lease(self) -> bool:
        return not self._lessor or self._lessor.may_send(self.address)

    def _count_from_now(self) -> None:
        for clock in (self.address, self.host_clock):
            clock.last_sent = max(clock.last_sent, self._time.now())

    def _held_back(self, host_due: float) -> float:
        wait = max(host_due, self.address.paused_until) - self._time.now()
        if not self._patient and wait > 2 * HEAD_START:
            raise Postponed
        return wait


class SubrequestTurn(Turn):
    """A page's own request goes at once, as in any browser, and later requests make up for it."""

    __slots__ = ()

    async def wait_until_near(self) -> None:
        while (
            wait := max(self.address.paused_until, self.host_clock.paused_until) - self._time.now()
        ) > 0:
            await self._time.sleep(wait)

    async def set_out(self, right_of_way: float) -> None:
        if not self._holds_lease():
            raise Postponed

    def claim(self) -> bool:
        if not self._holds_lease():
            return False
        self.sent_at = now = self._time.now()
        for clock in (self.address, self.host_clock):
            clock.last_sent = max(now, clock.last_sent + clock.gap)
        return True
