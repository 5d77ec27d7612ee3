"""One worker's share of a pass: wires the frontier's parts together and knows when it is over."""

import asyncio
from collections import Counter
from collections.abc import Callable
from math import inf
from time import monotonic
from typing import Protocol

from scrapy import Request

from crawlproj.errors import CrawlError
from crawlproj.frontier.budget import Budget
from crawlproj.frontier.intake import MAX_PENDING, Intake
from crawlproj.frontier.interface import Journal
from crawlproj.frontier.precedence import Precedence
from crawlproj.frontier.scope import Scope
from crawlproj.frontier.traps import TrapDetector
from crawlproj.frontier.window import Host, Visit, Window
from crawlproj.politeness.clock import Clocks
from crawlproj.runtime.periodic import Periodic
from crawlproj.runtime.refusals import Postponed
from crawlproj.runtime.run import Run
from crawlproj.store.connection import Document
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.meta import RUNNING
from crawlproj.store.shapes import ShapesTable
from crawlproj.workers.host_assigner import HostAssigner
from crawlproj.workers.leases import Leases
from crawlproj.workers.membership import Membership
from crawlproj.workers.pass_end import judge_pass

_POLL_SECONDS = 0.2
# With this much queued, links can wait a moment and share a lookup.
_PLENTY = 200
_GATHERING_SECONDS = 0.03


class Spider(Protocol):
    """What the frontier asks of the spider that it works for."""

    @property
    def is_saturated(self) -> bool:
        """Whether to wait before handing out more."""

    def warm_up(self) -> None: ...

    def request_for(self, visit: Visit) -> Request: ...

    async def wrap_up(self) -> bool:
        """Called when nothing is left to do. Returns whether it has queued more."""

    async def finish_pass(self, *, complete: bool) -> Document:
        """Called as a pass ends. Returns counters of the spider's own."""


class Worker:
    """This is the `Frontier` that components see."""

    journal: Journal

    def __init__(
        self,
        run: Run,
        store: CrawlStore,
        meta: Document,
        membership: Membership,
        spider: Spider,
        wake: Callable[[], None],
    ) -> None:
        options, clocks = run.options, Clocks.from_crawler(run.crawler)
        self._run = run
        self._spider = spider
        self._wake = wake
        self._membership = membership
        self.store = store
        self.meta_at_start = meta
        self.pass_number: int = meta["pass"]
        self.is_over = meta["state"] != RUNNING
        self._frontier, self._hosts = (
            store.frontier(self.pass_number),
            store.hosts(self.pass_number),
        )
        self.scope = Scope(options, self._hosts)
        self._budget = Budget(options.pages, store.meta)
        self.window = Window(clocks, options, self._budget)
        self.intake = Intake(self._frontier, self._hosts, self.scope, self.window, options.order)
        shapes = ShapesTable(store.table("shapes"), self.pass_number)
        self.traps = TrapDetector(run.config.trap_patience, shapes, self.intake.unmet)
        self._leases = clocks.lessor = Leases(store, membership, clocks)
        self.assigner = HostAssigner(
            run,
            store,
            self.pass_number,
            self.window,
            self.intake,
            self.scope,
            self._leases,
            membership,
        )
        self.first_seed: str = meta["first_seed"]
        self._done = 0
        self._progress: list[tuple[float, int]] = []

        lookups = Periodic(self._look_up_links, lambda: 3600)
        refills = Periodic(self._refill, lambda: 3600)
        self._overseer = Periodic(self._oversee, lambda: _POLL_SECONDS)
        self._periodics = [
            lookups,
            refills,
            self._overseer,
            self.assigner.periodic,
        ]
        self._tasks: list[asyncio.Task[None]] = []
        self.window.on_ready = wake
        self.window.on_hungry = refills.wake
        self.intake.on_link = lookups.wake
        self.intake.on_announce = self.assigner.suggest
        self._budget.on_change = self._overseer.wake
        self._leases.on_need = self.assigner.periodic.wake
        membership.on_evicted = self._start_afresh
        membership.report = self._report

    def start(self, journal: Journal) -> None:
        self.journal = journal
        if not self.is_over:
            self._tasks = [self._run.start_task(periodic.run()) for periodic in self._periodics]

    def take(self, now: float) -> Visit | None:
        """The next request that is due, unless the writer has fallen behind or the lease has."""
        if now >= self._membership.valid_until or self.is_over:
            return None
        if self.journal.is_full or self.intake.pending > MAX_PENDING:
            self.journal.flush_soon()
            return None
        return self.window.take(now)

    async def address_of(self, origin: str) -> str:
        return await self.assigner.address_of(origin)

    async def is_seed_host(self, origin: str) -> bool:
        return await self.scope.is_seed_host(origin)

    def rank_hosts(self, precedence: Precedence) -> None:
        self.window.precedence = precedence

    def doubt_address(self, host: Host) -> None:
        self.assigner.doubt_address(host)

    def shelve(self, host: Host, reason: str) -> None:
        self.assigner.shelve(host, reason)

    async def write_links(self) -> int:
        self.traps.take_stock()
        return await self.intake.write()

    def notice_lull(self) -> None:
        """Nothing is being downloaded or parsed: do not let the next work wait for a timer."""
        if self._is_stalled():
            self._overseer.wake()

    def _is_stalled(self) -> bool:
        """Whether the window has nothing to go on with."""
        window = self.window
        if window.under_way or window.hungry or self.intake.unchecked or self.intake.lock.locked():
            return False
        if not window.queued:
            return True
        heads = (host.head() for host in window.hosts.values())
        return self._budget.is_empty and not any(
            head and self._budget.covers(head) for head in heads
        )

    async def _look_up_links(self) -> None:
        if self.window.queued > _PLENTY:
            await asyncio.sleep(_GATHERING_SECONDS)
        await self.intake.check()
        self._wake()

    async def _refill(self) -> None:
        await self.intake.refill()
        self._wake()

    async def acknowledge(self, visits: list[Visit]) -> None:
        if visits:
            await self._frontier.acknowledge(visit.entry for visit in visits)
            await self.traps.save()
            await self.intake.stop_holding(visits)
            self._done += len(visits)
        self._wake()

    async def _oversee(self) -> None:
        """Keep the budget topped up, and end the pass when no worker has anything left."""
        if self.is_over:
            return
        if self._budget.limit is not None and self.window.queued:
            await self._budget.top_up(self._membership.id, len(self._membership.peers) + 1)
            if not self._budget.is_empty and self._budget.was_short:
                self._budget.was_short = False
                for lane in self.window.lanes.values():
                    self.window.touch(lane)
        if not self._is_stalled():
            return
        if not self.journal.is_empty or self.intake.pending:
            await self.journal.flush()
        if self._is_stalled() and self.journal.is_empty:
            await self._budget.give_back(self._membership.id)
            await self._end_if_done()

    async def _end_if_done(self) -> None:
        # A page stays to do until its links are stored, so none to do means none to come.
        # Shards are not read at one instant, hence the second look.
        shelved = self.assigner.shelved
        origins = await self._frontier.some_origins_with_work(shelved)
        origins = origins or await self._frontier.some_origins_with_work(shelved)
        meta = await self.store.meta.current()
        if meta["pass"] == self.pass_number and meta["state"] == RUNNING:
            if origins and not await self._is_budget_spent(meta):
                return await self._recall(origins)
            if shelved and not origins:
                origin, reason = next(iter(shelved.items()))
                return self._run.abort(CrawlError(f"{origin} stays down: {reason}"))
            if not await self._end_pass(budget_spent=bool(origins)):
                return None
        self.is_over = True
        return self._wake()

    async def _end_pass(self, *, budget_spent: bool) -> bool:
        """False if there turns out to be more to do, or the run is stopping."""
        try:
            if await self._run.unless_stopping(self._spider.wrap_up()) and not budget_spent:
                return False
        except Postponed:
            return False
        await self.journal.flush()
        meta = await self.store.meta.current()
        state, counters = await judge_pass(
            self.store, meta, self._run.options, budget_spent=budget_spent
        )
        own = await self._spider.finish_pass(complete=not meta["gaps"])
        await self.store.meta.end_pass(self.pass_number, state, +Counter({**counters, **own}))
        return True

    async def _recall(self, origins: set[str]) -> None:
        """Make sure that somebody sees to these. A crash may have left them unannounced."""
        for origin in origins & self.window.hosts.keys():
            if not self.window.hosts[origin].held:
                self.window.expect(self.window.hosts[origin], -inf)
        await self._hosts.announce_if_idle(origins - self.window.hosts.keys())

    async def _is_budget_spent(self, meta: Document) -> bool:
        limit = self._budget.limit
        if limit is None or meta["granted"] < limit:
            return False
        for spender in meta["spenders"]:
            if await self._membership.is_alive(spender):
                return False
        fetched = await self._frontier.count_fetched()
        if fetched < limit:
            await self.store.meta.correct_granted(meta, fetched)
        return fetched >= limit

    def _start_afresh(self) -> None:
        """The others have taken this worker for dead and shared out its addresses."""
        self.assigner.forget_all()
        self._leases.forget_all()
        self._budget.forget()

    def _report(self) -> Document:
        hosts = sorted(self.window.hosts.values(), key=lambda host: -host.health.latency)[:5]
        return {
            "leases": len(self._leases.held),
            "hosts": len(self.window.hosts),
            "waiting": self.window.waiting_hosts(monotonic()),
            "rate": self._rate(),
            "slowest": [
                {"host": host.origin, "seconds": round(host.health.latency, 3)} for host in hosts
            ],
        }

    def _rate(self) -> float:
        now = monotonic()
        self._progress = [*self._progress[-9:], (now, self._done)]
        then, done = self._progress[0]
        return round((self._done - done) / max(now - then, 1.0), 1)

    async def stop(self) -> None:
        """Flush everything, and leave the leases so that the next worker can start at once."""
        for periodic in self._periodics:
            periodic.stop()
        outcomes = await asyncio.gather(*self._tasks, return_exceptions=True)
        if any(outcomes) or not hasattr(self, "journal"):
            return  # a write failed half-way; what it covered must not be called done
        await self.journal.close()
        await self._budget.give_back(self._membership.id)
        await self.assigner.save()
