"""Takes links into the frontier, and entries from the frontier into the window.

A link passes a bounded cache, then one batched lookup unless the cache knows its whole host. If it
is news it enters the window at once, and is written before the page that it came from. Lookups,
writes and refills take turns under one lock, so each sees everything that the others did.
"""

import asyncio
from collections.abc import Callable, Iterable
from math import inf

from crawlproj.frontier.precedence import doubted_rank
from crawlproj.frontier.scope import Scope
from crawlproj.frontier.window import SETTLED, Host, Visit, Window
from crawlproj.store.entries import CHECK, FIRST_RANK, FOLLOWED, SEED, UNLINKED, Entry, Lead
from crawlproj.store.frontier import FrontierTable
from crawlproj.store.hosts import HostsTable
from crawlproj.store.ids import guid
from crawlproj.web.urls import origin_of

MAX_PENDING = 50_000
_LINKS_REMEMBERED = 200_000
_REFILLS_AT_ONCE = 8
_ENTRIES_OF_A_NEW_HOST = 4
_SITEMAP_PREFIX = "sitemap "


def new_entry(name: str, lead: Lead, order: str) -> Entry:
    is_sitemap = name.startswith(_SITEMAP_PREFIX)
    url = name.removeprefix(_SITEMAP_PREFIX)
    if is_sitemap or lead.depth >= UNLINKED:
        # After the links, so that few of a sitemap's pages are met twice.
        rank = UNLINKED - 1 if is_sitemap else lead.depth
    elif FOLLOWED not in lead.marks:
        rank = doubted_rank(lead.depth, guid(name))
    elif order == "breadth":
        rank = lead.depth
    else:
        rank = -lead.depth if order == "depth" else lead.best_first_rank()
    return Entry(guid(name), url, origin_of(url), is_sitemap, lead, rank)


class Intake:
    def __init__(
        self, frontier: FrontierTable, hosts: HostsTable, scope: Scope, window: Window, order: str
    ) -> None:
        self._frontier = frontier
        self._hosts = hosts
        self._scope = scope
        self._window = window
        self._order = order
        self.lock = asyncio.Lock()
        self._seen: dict[str, Lead] = {}
        self._unchecked: dict[str, Lead] = {}
        self._met_again: set[str] = set()  # those of the unchecked that the cache knew
        self._has_forgotten = False
        self._checking = 0
        self._new: dict[bytes, Entry] = {}  # not in the collection
        self._improved: dict[bytes, Entry] = {}  # there, with a worse lead or from an earlier pass
        self._added = 0
        self.on_link: Callable[[], None] = lambda: None
        self.on_announce: Callable[[set[str]], None] = lambda origins: None

    @property
    def unchecked(self) -> int:
        return len(self._unchecked) + self._checking

    @property
    def pending(self) -> int:
        return self.unchecked + len(self._new) + len(self._improved)

    def add(self, urls: Iterable[str], lead: Lead) -> int:
        """Follow links. Returns how many of them this worker had not met."""
        seen, unchecked, verdict = self._seen, self._unchecked, self._scope.verdict
        self._make_room()
        depth, marks, unmet = lead.depth, lead.marks, 0
        anywhere = SEED in marks or CHECK in marks
        for url in urls:
            known = seen.get(url)
            if known is not None and known[0] <= depth and marks <= known[1]:
                continue
            if not (anywhere or url.startswith(_SITEMAP_PREFIX)) and verdict(url) is False:
                continue
            if known is None:
                unmet += 1
                known = unchecked.get(url)
            elif lead.only_opens(known):
                continue  # or each site's link to its seed would bring that round again
            else:
                self._met_again.add(url)
            seen[url] = unchecked[url] = known.merged(lead) if known else lead
        if unchecked:
            self.on_link()
        return unmet

    def unmet(self, urls: list[str]) -> list[str]:
        """Those that may be in scope, and that this worker does not remember."""
        seen, verdict = self._seen, self._scope.verdict
        return [url for url in urls if url not in seen and verdict(url) is not False]

    def _make_room(self) -> None:
        if len(self._seen) > _LINKS_REMEMBERED:
            self._seen.clear()
            self._has_forgotten = True

    def add_sitemaps(self, urls: Iterable[str], lead: Lead) -> None:
        self.add([_SITEMAP_PREFIX + url for url in urls], lead)

    async def check(self) -> None:
        async with self.lock:
            await self._check()

    async def _check(self) -> None:
        if not self._unchecked:
            return
        leads, self._unchecked = self._unchecked, {}
        met_again, self._met_again = self._met_again, set()
        self._checking = len(leads)
        await self._scope.load(name for name in leads if not name.startswith(_SITEMAP_PREFIX))
        entries, doubtful = [], []
        for name, lead in leads.items():
            entry = new_entry(name, lead, self._order)
            # A site may keep its sitemaps anywhere. What they list is kept to the scope.
            goes_anywhere = entry.is_sitemap or not lead.marks.isdisjoint((SEED, CHECK))
            if goes_anywhere or await self._scope.contains(entry.url):
                entries.append(entry)
                if name in met_again or not self._knows_all_of(entry.origin):
                    doubtful.append(entry)
            else:
                self._seen.pop(name, None)  # a seed's redirect may yet bring it in
        stored = await self._frontier.known(doubtful)
        for entry in entries:
            self._classify(entry, entry.id in stored, stored.get(entry.id))
        self._checking = 0

    def _knows_all_of(self, origin: str) -> bool:
        """Whether the cache has seen all that is done there, and the window holds all the rest."""
        host = self._window.hosts.get(origin)
        return bool(host and host.is_ours_alone and host.horizon == inf and not self._has_forgotten)

    def _classify(self, entry: Entry, exists: bool, stored: Lead | None) -> None:
        host = self._window.hosts.get(entry.origin)
        if unwritten := self._new.get(entry.id) or self._improved.get(entry.id):
            unwritten.lead = unwritten.lead.merged(entry.lead)
            unwritten.rank = min(unwritten.rank, entry.rank)
        elif stored is None or entry.lead.adds_to(stored):
            # A copy, since the window's entry stops taking leads once it is settled.
            (self._improved if exists else self._new)[entry.id] = entry.copy()
            self._added += stored is None
        else:
            return
        if host is None:
            return
        if held := host.held.get(entry.id):
            if held.stage != SETTLED:
                held.lead = held.lead.merged(entry.lead)
                self._window.promote(host, held, entry.rank)
        elif stored is None and not unwritten:
            self._window.offer(host, entry)

    async def write(self) -> int:
        """Journal every link added so far. Returns how many entries are new since the last call."""
        async with self.lock:
            await self._write()
        added, self._added = self._added, 0
        return added

    async def _write(self) -> None:
        await self._check()
        await self._scope.write()
        new, improved = list(self._new.values()), list(self._improved.values())
        await self._frontier.add(new, improved)
        elsewhere: set[str] = set()
        for entry in (*new, *improved):
            host = self._window.hosts.get(entry.origin)
            if host is None:
                elsewhere.add(entry.origin)
            elif (held := host.held.get(entry.id)) is None:
                self._window.expect(host, entry.rank if entry.id in self._new else FIRST_RANK)
            elif entry.lead.adds_to(held.lead):
                held.outdated = True
        if elsewhere:
            await self._hosts.announce_work(elsewhere)
            self.on_announce(elsewhere)
        self._new.clear()
        self._improved.clear()

    async def refill(self) -> None:
        window = self._window
        while window.hungry:
            async with self.lock:
                await self._write()
                hosts = [
                    window.hungry.pop()
                    for _ in range(min(len(window.hungry), 8 * _REFILLS_AT_ONCE))
                ]
                hosts = await self._fill_together(hosts)
                await asyncio.gather(
                    *(
                        self._refill(hosts[n::_REFILLS_AT_ONCE])
                        for n in range(min(len(hosts), _REFILLS_AT_ONCE))
                    )
                )

    async def _fill_together(self, hosts: list[Host]) -> list[Host]:
        """Most new hosts have a URL or two, so they share a query. Returns those left to fill."""
        new = [host for host in hosts if not host.held and host.horizon == -inf]
        if len(new) < 2:
            return hosts
        for host in new:
            host.horizon = inf
        origins = [host.origin for host in new]
        queues = await self._frontier.whole_queues(origins, _ENTRIES_OF_A_NEW_HOST * len(new))
        for host in new:
            if host.origin in queues:
                self._admit(host, queues[host.origin], self._window.share)
            else:
                host.horizon = -inf
        return [host for host in hosts if host.origin not in queues]

    async def _refill(self, hosts: list[Host]) -> None:
        window = self._window
        for host in hosts:
            limit = max(window.share - len(host.queue), window.share // 4)
            host.horizon = inf
            entries = await self._frontier.next_entries(host.origin, host.held, limit)
            self._admit(host, entries, limit)

    def _admit(self, host: Host, entries: list[Entry], limit: int) -> None:
        """Take in the best of a host's stored entries. If they reach the limit, more may wait."""
        if not host.present:
            return
        del entries[limit:]
        if any(SEED in entry.lead.marks for entry in entries):
            self._scope.refresh(host.origin)
        self._window.admit(host, entries)
        if host.is_ours_alone and not self._has_forgotten:
            for entry in entries:
                name = _SITEMAP_PREFIX * entry.is_sitemap + entry.url
                self._seen.setdefault(name, entry.lead)
            self._make_room()
        if len(entries) == limit:
            self._window.expect(host, entries[-1].rank)

    async def stop_holding(self, visits: Iterable[Visit]) -> None:
        """Let acknowledged entries go, though not during a refill that may still return them."""
        async with self.lock:
            self._window.release(visits)
