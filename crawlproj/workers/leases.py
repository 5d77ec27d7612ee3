"""The IP addresses that this worker alone may send to."""

import asyncio
from collections.abc import Callable, Iterable
from math import ceil, inf
from time import monotonic

from crawlproj.politeness.clock import Address, Clocks, Turn
from crawlproj.store.crawl import CrawlStore
from crawlproj.workers.membership import Membership

_BORROW_POLL_SECONDS = 0.02
_HANDOVER_BEATS = 10


class Leases:
    def __init__(self, store: CrawlStore, membership: Membership, clocks: Clocks) -> None:
        self._store = store
        self._membership = membership
        self._clocks = clocks
        self.held: dict[str, Address] = {}
        self.is_only_holder = False  # whether no other worker has ever had a lease in this crawl
        self._claims = 0
        self._peak, self._peak_until = 0, -inf
        self._borrowers: set[Turn] = set()
        self._saved_pauses: dict[str, float] = {}
        self.on_need: Callable[[], None] = lambda: None

    def may_send(self, address: Address) -> bool:
        return address.fence > 0 and monotonic() < self._membership.valid_until

    async def borrow(self, turn: Turn) -> None:
        """Get the lease for a request from outside the frontier, such as a robots.txt redirect."""
        self._borrowers = {other for other in self._borrowers if not other.ended} | {turn}
        if not self.may_send(turn.address):
            self.on_need()
        while not self.may_send(turn.address):
            await asyncio.sleep(_BORROW_POLL_SECONDS)

    def borrowed(self) -> set[str]:
        return {turn.address.ip for turn in self._borrowers if not turn.ended}

    def _held_by_all(self) -> int:
        reported: int = sum(peer.get("leases", 0) for peer in self._membership.peers.values())
        return len(self.held) + reported

    def _share_of(self, leases: int) -> int:
        return ceil(leases / (len(self._membership.peers) + 1))

    def surplus(self) -> int:
        """How many leases are above a fair share.

        A lease being handed over is in nobody's report, so the share is of the recent peak.
        """
        now, total = monotonic(), self._held_by_all()
        if total >= self._peak or now > self._peak_until:
            self._peak = total
            self._peak_until = now + _HANDOVER_BEATS * self._membership.beat_seconds
        return len(self.held) - self._share_of(self._peak)

    async def claim(self, ips: Iterable[str]) -> None:
        """Lease what is borrowed, and a fair share of these addresses, where they are free."""
        membership, me = self._membership, self._membership.id
        borrowed = self.borrowed() - self.held.keys()
        wanted = [ip for ip in dict.fromkeys([*borrowed, *ips]) if ip not in self.held]
        if not wanted:
            return
        leases = await self._store.leases.read(wanted)
        if any(lease["worker"] not in (None, me, *membership.peers) for lease in leases.values()):
            await membership.look_around()  # the holder is dead, or has only just joined
        free = [
            ip for ip in wanted if ip not in leases or leases[ip]["worker"] not in membership.peers
        ]
        if busy := borrowed.difference(free):
            await self._store.leases.ask_for(me, busy)
        share = self._share_of(self._held_by_all() + len(free))
        free = free[: max(len(borrowed), share - len(self.held))]
        if not free:
            return
        await self._store.leases.claim(me, {ip: leases.get(ip) for ip in free})
        won = {
            ip: lease
            for ip, lease in (await self._store.leases.read(free)).items()
            if lease["worker"] == me
        }
        fence = await self._store.meta.next_fence()
        self._claims += 1
        self.is_only_holder = fence == self._claims
        if membership.id != me:
            return
        for ip, lease in won.items():
            address = self.held[ip] = self._clocks.address(ip)
            address.fence = fence
            if "due" in lease:
                address.pause(membership.local_time(lease["due"]))
            if ip in leases or "due" in lease:
                address.last_sent = monotonic()  # the last holder may have just sent

    async def asked_for(self) -> set[str]:
        """The addresses that other workers want to borrow. Any handed over too late go back."""
        if not self._membership.peers:
            return set()
        leases = await self._store.leases.held_by(self._membership.id)
        unwanted = {lease["ip"] for lease in leases} - self.held.keys() - self.borrowed()
        await self._store.leases.save(
            self._membership.id, dict.fromkeys(unwanted, 0.0), release=True
        )
        return {lease["ip"] for lease in leases if lease.get("wanted_by")}

    async def save_pauses(self) -> None:
        now = monotonic()
        pauses = {
            ip: address.paused_until
            for ip, address in self.held.items()
            if address.paused_until > now
        }
        changed = [
            self.held[ip] for ip, until in pauses.items() if self._saved_pauses.get(ip) != until
        ]
        self._saved_pauses = pauses
        await self._save(changed, release=False)

    async def release(self, ips: Iterable[str]) -> None:
        addresses = [self.held.pop(ip) for ip in ips]
        for address in addresses:
            address.fence = 0
        await self._save(addresses, release=True)

    async def _save(self, addresses: list[Address], *, release: bool) -> None:
        dues = {address.ip: self._membership.server_time(address.due()) for address in addresses}
        await self._store.leases.save(self._membership.id, dues, release=release)

    def forget_all(self) -> None:
        for address in self.held.values():
            address.fence = 0
        self.held.clear()
