"""The part of the frontier that is in memory: addresses by due time, each with its hosts' queues.

Invariants:
- An entry is held from when it enters until it is acknowledged, so it never enters twice.
- No entry of a host outside the window ranks before the host's `horizon`.
- Whatever could make an address ready earlier calls `touch`.
"""

from collections import deque
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from itertools import count
from math import inf
from time import monotonic
from typing import TYPE_CHECKING

from cachetools import LRUCache
from scrapy import Request

from crawlproj.fetch.tickets import Purpose, Ticket, ticket_of
from crawlproj.frontier.precedence import Precedence
from crawlproj.politeness.clock import HEAD_START, Address, Clocks, Turn
from crawlproj.politeness.health import Health
from crawlproj.store.entries import CHECK, FIRST_RANK, IN_SITEMAP, SEED, UNLINKED, Entry, Lead

if TYPE_CHECKING:
    from crawlproj.config.options import Options
    from crawlproj.frontier.budget import Budget
    from crawlproj.store.connection import Document

MAX_HOSTS = 2048
MAX_HOSTS_PER_ADDRESS = 128
MAX_ENTRIES = 32_768
MAX_ENTRIES_PER_HOST = 4096

QUEUED, UNDER_WAY, SETTLED = 1, 2, 3


class Lane:
    """A leased address and the hosts on it."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.hosts: deque[Host] = deque()
        self.busy = 0
        self.due = inf
        self.closing = False


class Host:
    def __init__(self, origin: str, lane: Lane, clocks: Clocks, health: Health) -> None:
        self.origin = origin
        self.lane = lane
        self.clock = clocks.host(origin)
        self.health = health
        self.queue: list[tuple[int, int, Entry]] = []
        self.held: dict[bytes, Entry] = {}
        self.horizon: float = -inf
        self.busy = 0
        self.halted = False
        self.present = True
        self.sitemaps_sought = False
        self.doubted_wait_until = -inf
        self.is_seeded = False  # whether a seed is on it, or led to it
        self.was_shelved = False  # whether a run of this pass has already waited for it in vain
        self.is_ours_alone = False  # no other worker, and no earlier run, has fetched from it

    def head(self) -> Entry | None:
        queue = self.queue
        while queue and queue[0][2].stage != QUEUED:
            heappop(queue)  # it was queued again under a better rank
        return queue[0][2] if queue else None


class Visit(Ticket):
    """The ticket of an entry on its way through Scrapy. `workers/scraping.py` ends each."""

    turn: Turn

    def __init__(self, window: Window, entry: Entry, host: Host, turn: Turn, began: float) -> None:
        super().__init__(Purpose.PAGE, turn=turn)
        self._window = window
        self._is_in_transfer = True
        self.entry = entry
        self.host = host
        self.began = began
        self.charged = window.budget.charge(entry, host.clock)
        self.check_only = entry.is_check_only  # as it set out; its lead may yet change
        self.page_number = host.clock.pages if self.charged else 0
        self.fence = turn.address.fence
        self.stored: Document | None = None  # its page from before, if there is one
        self.is_write = False  # whether it is an action that was permitted
        # How it is ending.
        self.retry_after: float | None = None
        self.page: Document | None = None  # while that is on its way to the pipeline
        self.is_settled = self.is_written = self.has_failed = False

    @property
    def is_outside(self) -> bool:
        """Whether its site is somebody else's: no seed is there, and no scope but `web` has it."""
        if self.host.is_seeded or SEED in self.entry.lead.marks:
            return False
        return self.check_only or self._window.is_wide

    def end_transfer(self) -> None:
        super().end_transfer()
        if self._is_in_transfer:
            self._is_in_transfer = False
            self._window.end_transfer(self)

    def settle(self) -> Document:
        """Freeze the lead, and give the page's fields from it. A better one comes round again."""
        self._window.settle(self)
        self.is_settled, lead = True, self.entry.lead
        depth = lead.depth if lead.depth < UNLINKED else None
        return {"depth": depth, "label": lead.label, "in_sitemap": IN_SITEMAP in lead.marks}

    def put_back(self, after: float) -> None:
        self._window.put_back(self, monotonic() + after if after else -inf)


def visit_of(request: Request) -> Visit | None:
    ticket = ticket_of(request)
    return ticket if isinstance(ticket, Visit) else None


class Window:
    def __init__(self, clocks: Clocks, options: Options, budget: Budget) -> None:
        self._clocks = clocks
        self._connections = options.connections
        self._host_pages = options.host_pages
        self.budget = budget
        self.is_wide = options.scope == "web"
        self.precedence = Precedence()
        self.hosts: dict[str, Host] = {}
        self.lanes: dict[str, Lane] = {}
        self.hungry: set[Host] = set()  # those to refill from the frontier
        self.queued = self.under_way = 0
        self.on_ready: Callable[[], None] = lambda: None
        self.on_hungry: Callable[[], None] = lambda: None
        self._ready: list[tuple[float, int, Lane]] = []
        self._returning: list[tuple[float, int, Visit]] = []
        self._order = count()
        self._healths: LRUCache[str, Health] = LRUCache(4 * MAX_HOSTS)

    @property
    def share(self) -> int:
        """How many entries each host may queue."""
        return min(MAX_ENTRIES_PER_HOST, MAX_ENTRIES // max(1, len(self.hosts)))

    def add_host(self, origin: str, address: Address) -> Host:
        lane = self.lanes.get(address.ip) or self.lanes.setdefault(address.ip, Lane(address))
        host = self.hosts[origin] = Host(
            origin, lane, self._clocks, self._healths.setdefault(origin, Health())
        )
        lane.hosts.append(host)
        self.expect(host, -inf)
        return host

    def remove_host(self, host: Host) -> None:
        """Forget a host. What it had not acknowledged is still to do in the frontier."""
        host.present = False
        self.queued -= sum(entry.stage == QUEUED for entry in host.held.values())
        del self.hosts[host.origin]
        self.hungry.discard(host)
        host.lane.hosts.remove(host)
        if not host.lane.hosts:
            del self.lanes[host.lane.address.ip]
        self.touch(host.lane)

    def offer(self, host: Host, entry: Entry) -> None:
        """Take an entry in, unless better ones wait outside."""
        if entry.rank < host.horizon:
            self.admit(host, [entry])

    def admit(self, host: Host, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if entry.id not in host.held:
                host.held[entry.id] = entry
                self._enqueue(host, entry, entry.rank)
        if len(host.queue) > 2 * self.share:
            self._trim(host)

    def _enqueue(self, host: Host, entry: Entry, rank: int) -> None:
        entry.stage = QUEUED
        self.queued += 1
        heappush(host.queue, (rank, next(self._order), entry))
        if host.lane.due == inf or host.queue[0][2] is entry or rank == FIRST_RANK:
            self.touch(host.lane)

    def promote(self, host: Host, entry: Entry, rank: int) -> None:
        if entry.stage == QUEUED and rank < entry.rank:
            entry.rank = rank
            heappush(host.queue, (rank, next(self._order), entry))

    def _trim(self, host: Host) -> None:
        host.queue.sort()
        kept, surplus = host.queue[: self.share], host.queue[self.share :]
        for rank, _, entry in surplus:
            if entry.stage == QUEUED and rank == entry.rank:
                entry.stage = 0
                self.queued -= 1
                del host.held[entry.id]
                host.horizon = min(host.horizon, rank)
        host.queue = kept

    def expect(self, host: Host, rank: float) -> None:
        """Note that the frontier has entries from this rank on that the window lacks."""
        host.horizon = min(host.horizon, rank)
        self._check_supply(host)

    def _check_supply(self, host: Host) -> None:
        if (
            host.horizon < inf
            and host.present
            and (2 * len(host.queue) <= self.share or host.horizon < host.queue[0][0])
        ):
            self.hungry.add(host)
            self.on_hungry()

    def touch(self, lane: Lane) -> None:
        self._schedule(lane, -inf)
        self.on_ready()

    def _schedule(self, lane: Lane, due: float) -> None:
        if due < lane.due:
            lane.due = due
            heappush(self._ready, (due, next(self._order), lane))

    def next_due(self) -> float:
        return min(heap[0][0] if heap else inf for heap in (self._ready, self._returning))

    def take(self, now: float) -> Visit | None:
        """The next request that is due, if any."""
        self._take_back(now)
        ready = self._ready
        while ready and ready[0][0] <= now:
            due, _, lane = heappop(ready)
            if due != lane.due:
                continue
            lane.due = inf
            host, due = self._next_host(lane, now)
            self._schedule(lane, due)
            if host:
                return self._begin(host, now)
        return None

    def _next_host(self, lane: Lane, now: float) -> tuple[Host | None, float]:
        """A host that may start a request now, and when to look at this address again."""
        if lane.busy >= self._connections or not lane.hosts:
            return None, inf
        head_start = min(HEAD_START, lane.address.gap)
        if (due := lane.address.next_free() - head_start) > now:
            return None, due
        # An equal part each, so that a stalled host cannot take the others' connections.
        part = max(1, self._connections // len(lane.hosts))
        due = inf
        for _ in range(len(lane.hosts)):
            host = lane.hosts[0]
            lane.hosts.rotate(-1)
            # At its page limit, a host waits to see whether the open requests use it up.
            alone = host.health.in_doubt or (host.clock.pages == self._host_pages)
            if host.halted or host.busy >= (1 if alone else part):
                continue
            if (entry := host.head()) is None or not self.budget.covers(entry):
                continue
            host_due = -inf if host.health.given_up else host.clock.next_free() - head_start
            if host_due <= now:
                host_due = self.precedence.start_time(host, entry, now)
            if host_due <= now:
                return host, now
            due = min(due, host_due)
        return None, due

    def _begin(self, host: Host, now: float) -> Visit:
        entry = heappop(host.queue)[2]
        entry.stage = UNDER_WAY
        self.queued -= 1
        self.under_way += 1
        host.busy += 1
        host.lane.busy += 1
        self._check_supply(host)
        turn = Turn(host.lane.address, host.clock, self._clocks.lessor, patient=False)
        if (turn.address.gap or turn.host_clock.gap) and not host.health.given_up:
            turn.reserve(now)
        return Visit(self, entry, host, turn, now)

    def end_transfer(self, visit: Visit) -> None:
        """The request has left the downloader, sent or not."""
        host, sent = visit.host, visit.turn.sent_at is not None
        host.busy -= 1
        host.lane.busy -= 1
        visit.entry.sent |= sent
        if visit.charged and not sent:
            self.budget.refund(host.clock)
        self.touch(host.lane)

    def put_back(self, visit: Visit, not_before: float) -> None:
        heappush(self._returning, (not_before, next(self._order), visit))
        self.on_ready()

    def _take_back(self, now: float) -> None:
        while self._returning and self._returning[0][0] <= now:
            visit = heappop(self._returning)[2]
            self.under_way -= 1
            if visit.host.present:
                # While a host is down its URLs take turns, in case only some of them fail.
                is_down = visit.host.health.down_since is not None
                self._enqueue(visit.host, visit.entry, visit.entry.rank if is_down else FIRST_RANK)

    def settle(self, visit: Visit) -> None:
        """Freeze an entry's lead, as its links are about to be followed with it."""
        entry = visit.entry
        if visit.check_only and not entry.is_check_only:
            # It has since been linked as a page, and is done only as far as a check goes.
            entry.lead, entry.outdated = Lead(entry.lead.depth, frozenset({CHECK})), True
        if visit.entry.stage == UNDER_WAY:
            visit.entry.stage = SETTLED
            self.under_way -= 1

    def release(self, visits: Iterable[Visit]) -> None:
        for visit in visits:
            visit.host.held.pop(visit.entry.id, None)
            if visit.entry.outdated:
                self.expect(visit.host, FIRST_RANK)

    def waiting_hosts(self, now: float) -> int:
        """How many hosts have work but are paused."""
        return sum(
            bool(host.held) and max(host.clock.paused_until, host.lane.address.paused_until) > now
            for host in self.hosts.values()
        )
