"""Moves hosts between the `hosts` collection and this worker's window.

A host comes in once it is bound to an address that this worker has leased. It goes out when it
has no work, when its address has changed, or when another worker should have that address.
"""

from dataclasses import dataclass
from math import inf
from time import monotonic

from crawlproj.fetch.binding import Binding, bind
from crawlproj.fetch.dns import Resolver
from crawlproj.frontier.intake import Intake
from crawlproj.frontier.scope import Scope
from crawlproj.frontier.window import MAX_HOSTS, MAX_HOSTS_PER_ADDRESS, QUEUED, Host, Window
from crawlproj.runtime.periodic import Periodic
from crawlproj.runtime.refusals import FetchError, Trouble
from crawlproj.runtime.run import Run
from crawlproj.store.connection import Document
from crawlproj.store.crawl import CrawlStore
from crawlproj.web.urls import host_of
from crawlproj.workers.leases import Leases
from crawlproj.workers.membership import Membership

_ROUND_SECONDS = 0.2
_SCAN = 512
_LOOKUPS_AT_ONCE = 256
# An idle host often gets work again soon, and coming back in costs it a full delay.
_LINGER_SECONDS = 2.0


@dataclass
class _Stay:
    """What the assigner notes about a host in the window."""

    stamp: int
    bound_until: float
    saved: tuple[object, ...] = ()
    active_at: float = 0.0
    leaving: bool = False
    next_ip: str | None = None


class HostAssigner:
    def __init__(
        self,
        run: Run,
        store: CrawlStore,
        pass_number: int,
        window: Window,
        intake: Intake,
        scope: Scope,
        leases: Leases,
        membership: Membership,
    ) -> None:
        self._run = run
        self._pass = pass_number
        self._hosts = store.hosts(pass_number)
        self._frontier = store.frontier(pass_number)
        self._window = window
        self._intake = intake
        self._scope = scope
        self._leases = leases
        self._membership = membership
        self._resolver = Resolver.from_crawler(run.crawler)
        self._stays: dict[Host, _Stay] = {}
        self._cursor = b""
        self._suggested: set[str] = set()
        self._looking_up: set[str] = set()
        self._bound: dict[str, Binding] = {}
        self.shelved: dict[
            str, str
        ] = {}  # the hosts that this run has stopped waiting for, and why
        self._balanced_at = self._reviewed_at = -inf
        self.periodic = Periodic(self._round, lambda: _ROUND_SECONDS)

    def suggest(self, origins: set[str]) -> None:
        """Look at these hosts first, rather than wait for the scan to come round to them."""
        self._suggested.update(list(origins)[: _SCAN - len(self._suggested)])
        self.periodic.wake()

    def doubt_address(self, host: Host) -> None:
        """Look a host up again before its next request, as its address does not answer."""
        host.health.unreachable_ips.add(host.lane.address.ip)
        if stay := self._stays.get(host):
            stay.bound_until, host.halted = -inf, True
            self._reviewed_at = -inf
            self.periodic.wake()

    def shelve(self, host: Host, reason: str) -> None:
        self.shelved[host.origin] = reason
        if stay := self._stays.get(host):
            stay.leaving = host.halted = True

    async def address_of(self, origin: str) -> str:
        """Where a request from outside the frontier goes: the host's address, if it has one."""
        if host := self._window.hosts.get(origin):
            return host.lane.address.ip
        rows = await self._hosts.read([origin])
        current = rows[0].get("ip") if rows else None
        return (await bind(self._resolver, origin, self._run.options.private, current)).ip

    def forget_all(self) -> None:
        for host in list(self._stays):
            self._remove(host)

    def _remove(self, host: Host) -> None:
        if self._stays.pop(host, None):
            self._window.remove_host(host)

    async def _round(self) -> None:
        now = monotonic()
        if now - self._balanced_at > self._membership.beat_seconds:
            self._balanced_at = now
            await self._balance()
        if now - self._reviewed_at > _ROUND_SECONDS / 2:
            self._reviewed_at = now
            await self._review(now)
        await self._take_on()

    async def _take_on(self) -> None:
        window = self._window
        bound, self._bound = self._bound, {}
        await self._hosts.save(
            (origin, None, self._binding_fields(binding)) for origin, binding in bound.items()
        )
        self._looking_up -= bound.keys()
        suggested, self._suggested = self._suggested | bound.keys(), set()
        crowded = [
            ip for ip, lane in window.lanes.items() if len(lane.hosts) >= MAX_HOSTS_PER_ADDRESS
        ]
        scanned = await self._hosts.with_work(self._cursor, crowded, _SCAN)
        self._cursor = scanned[-1]["_id"] if len(scanned) == _SCAN else b""
        room = MAX_HOSTS - len(window.hosts)
        candidates: dict[str, str] = {}
        for row in [*await self._hosts.read(suggested), *scanned]:
            origin = row["origin"]
            if host := window.hosts.get(origin):
                if self._stays[host].stamp != row["stamp"]:
                    self._stays[host].stamp = row["stamp"]
                    window.expect(host, -inf)
            elif origin in self.shelved:
                continue
            elif "ip" in row:
                if len(candidates) < room:
                    candidates[origin] = row["ip"]
            elif origin not in self._looking_up and len(self._looking_up) < min(
                room, _LOOKUPS_AT_ONCE
            ):
                self._looking_up.add(origin)
                self._run.start_task(self._bind_new(origin))
        await self._leases.claim(candidates.values())
        # Read again: only now that the lease is ours can nobody change these.
        ours = [origin for origin, ip in candidates.items() if ip in self._leases.held]
        for row in await self._hosts.read(ours):
            await self._admit(row)
        if self._cursor and ours:
            self.periodic.wake()

    async def _bind_new(self, origin: str) -> None:
        binding = await bind(self._resolver, origin, self._run.options.private)
        self._bound[origin] = binding
        self.periodic.wake()

    def _binding_fields(self, binding: Binding) -> Document:
        return {
            "ip": binding.ip,
            "bound_until": self._membership.server_time(monotonic() + binding.seconds),
        }

    async def _admit(self, row: Document) -> None:
        origin, window, local_time = row["origin"], self._window, self._membership.local_time
        twins = [f"{scheme}://{host_of(origin)}" for scheme in ("http", "https")]
        counts = self._run.options.host_pages and not any(twin in window.hosts for twin in twins)
        pages = await self._frontier.count_fetched(twins) if counts else None
        address, lane = self._leases.held.get(row["ip"]), window.lanes.get(row["ip"])
        if address is None or (lane and (len(lane.hosts) >= MAX_HOSTS_PER_ADDRESS or lane.closing)):
            return
        self._scope.refresh(origin)
        host = window.add_host(origin, address)
        stay = self._stays[host] = _Stay(
            row["stamp"], local_time(row["bound_until"]), active_at=monotonic()
        )
        host.is_ours_alone = self._leases.is_only_holder and "due" not in row  # it has never moved
        host.clock.pages = host.clock.pages if pages is None else pages
        host.clock.pause(local_time(row.get("due", -inf)))
        if row.get("gap"):
            host.clock.set_gap(crawl_delay=row["gap"])
            host.clock.last_sent = monotonic()
        if (verdict := row.get("given_up")) and verdict["pass"] == self._pass:
            host.health.given_up = FetchError(
                verdict["error"], Trouble.FINAL, inconclusive=verdict["inconclusive"]
            )
        host.is_seeded, host.was_shelved = "site" in row, row.get("shelved") == self._pass
        host.health.witness = host.health.witness or row.get("witness")
        stay.saved = self._lasting_state(host)
        if stay.bound_until < monotonic():
            host.halted = True
            self._check_address(host, stay)

    def _check_address(self, host: Host, stay: _Stay) -> None:
        async def check() -> None:
            current, unreachable = host.lane.address.ip, frozenset(host.health.unreachable_ips)
            binding = await bind(
                self._resolver, host.origin, self._run.options.private, current, unreachable
            )
            stay.bound_until = monotonic() + binding.seconds
            if binding.ip != current:
                stay.leaving, stay.next_ip = True, binding.ip
                if unreachable and binding.ip not in unreachable:
                    host.health.forgive()
                self.periodic.wake()
            host.halted = stay.leaving
            self._window.touch(host.lane)

        stay.bound_until = inf
        self._run.start_task(check())

    async def _balance(self) -> None:
        """Start handing over what others have asked for, and what is above a fair share."""
        lanes, leases = self._window.lanes, self._leases
        ips = await leases.asked_for()
        surplus = leases.surplus()
        if surplus > len(leases.held) // 10:
            ips.update(list(lanes)[-surplus:])
        for ip in ips & lanes.keys():
            lanes[ip].closing = True
            for host in lanes[ip].hosts:
                self._stays[host].leaving = host.halted = True

    async def _review(self, now: float) -> None:
        window = self._window
        linger = _LINGER_SECONDS if 2 * len(window.hosts) < MAX_HOSTS else 0.0
        idle, drained = [], []
        for host, stay in self._stays.items():
            if stay.leaving:
                if _is_drained(host):
                    drained.append(host)
            elif host.held or host.horizon < inf:
                stay.active_at = now
                if stay.bound_until < now:
                    self._check_address(host, stay)
            elif now - stay.active_at >= linger or len(host.lane.hosts) >= MAX_HOSTS_PER_ADDRESS:
                idle.append(host)
        await self.save()
        await self._send_off(drained)
        await self._retire(idle)
        unused = self._leases.held.keys() - window.lanes.keys() - self._leases.borrowed()
        await self._leases.release([ip for ip in unused if not self._leases.held[ip].open_requests])

    async def save(self) -> None:
        """Store the pauses, crawl delays and verdicts that a later holder has to respect."""
        changes = []
        for host, stay in self._stays.items():
            if (state := self._lasting_state(host)) != stay.saved:
                stay.saved, error = state, host.health.given_up
                fields = {
                    "due": self._membership.server_time(host.clock.paused_until),
                    "gap": host.clock.crawl_delay,
                    "given_up": error
                    and {
                        "pass": self._pass,
                        "error": error.reason,
                        "inconclusive": error.inconclusive,
                    },
                    "witness": host.health.witness,
                    "shelved": self._pass if self._is_shelved(host) else None,
                }
                changes.append((host.origin, host.lane.address.ip, fields))
        await self._hosts.save(changes)
        await self._leases.save_pauses()

    def _is_shelved(self, host: Host) -> bool:
        return host.was_shelved or host.origin in self.shelved

    def _lasting_state(self, host: Host) -> tuple[object, ...]:
        clock, health = host.clock, host.health
        has_served = host.is_seeded and health.witness is not None
        return (
            clock.paused_until,
            clock.crawl_delay,
            health.given_up,
            has_served,
            self._is_shelved(host),
        )

    async def _send_off(self, hosts: list[Host]) -> None:
        moves = []
        for host in hosts:
            if (stay := self._stays.get(host)) and stay.next_ip:
                address = host.lane.address
                fields = self._binding_fields(Binding(stay.next_ip, stay.bound_until - monotonic()))
                fields["due"] = self._membership.server_time(max(address.due(), host.clock.due()))
                moves.append((host.origin, address.ip, fields))
                self._suggested.add(host.origin)
            self._remove(host)
        await self._hosts.save(moves)

    async def _retire(self, hosts: list[Host]) -> None:
        if not hosts:
            return
        async with self._intake.lock:
            stamps = {host.origin: self._stays[host].stamp for host in hosts if host.present}
            unfinished = await self._frontier.origins_with_work(list(stamps))
            for host in hosts:
                if host.origin in unfinished or host.held or host.horizon < inf:
                    stamps.pop(host.origin, None)
                    self._window.expect(host, -inf)
                else:
                    self._remove(host)
            await self._hosts.mark_idle(stamps)


def _is_drained(host: Host) -> bool:
    """Whether nothing is on the wire or unflushed. A request not yet sent finds the lease gone."""
    if host.busy and host.lane.address.open_requests:
        return False
    return not any(entry.sent and entry.stage != QUEUED for entry in host.held.values())
