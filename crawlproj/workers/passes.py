"""Where a pass begins and ends."""

import asyncio
from collections import Counter
from itertools import islice
from math import inf

from crawlproj.config.options import Options
from crawlproj.config.seeds import Seeds
from crawlproj.errors import UsageError
from crawlproj.frontier.intake import new_entry
from crawlproj.frontier.scope import Roots, Scope
from crawlproj.runtime.run import Run
from crawlproj.store.connection import Connection, Document
from crawlproj.store.crawl import CrawlStore, find_crawl
from crawlproj.store.entries import FOLLOWED, SEED, TRUSTED, Lead
from crawlproj.store.exploration import held_back
from crawlproj.store.meta import BUDGET_SPENT, FINISHED, RUNNING, SEEDING
from crawlproj.workers.membership import Membership

BUDGETS = ("pages", "host_pages", "depth", "states", "clicks")
_SEEDS_PER_WRITE = 10_000
_ENDPOINTS_SHOWN = 20
_SEED_MARKS = {False: frozenset({SEED, FOLLOWED}), True: frozenset({SEED, FOLLOWED, TRUSTED})}
_COUNTERS_OF_PAGES = (
    "ok",
    "redirects",
    "broken",
    "failed",
    "links",
    "seeds_fetched",
    "cut",
    "new",
    "changed",
    "gone",
    "queued",
)


async def open_crawl(connection: Connection, options: Options) -> CrawlStore:
    """Find or make the crawl's database, and bring the options into line with it."""
    if options.seeds:
        return (await make_crawl(connection, options))[0]
    store, meta = await find_crawl(connection, options.crawl)
    options.crawl = store.name
    options.reconcile(meta["spider"], meta["options"])
    return store


async def make_crawl(connection: Connection, options: Options) -> tuple[CrawlStore, Document]:
    store = CrawlStore(connection, options.crawl)
    meta = await store.create(options.spider, options.given)
    options.reconcile(meta["spider"], meta["options"])
    if meta["state"] == SEEDING:
        await store.prepare()
    return store, meta


async def open_pass(store: CrawlStore, options: Options, membership: Membership) -> Document:
    """Resume the last pass or begin the next, one worker at a time. Returns `meta`."""
    while (meta := await store.meta.lock(membership.id, membership.is_alive)) is None:
        await asyncio.sleep(0.1)
    seeds, number = options.seeds, meta["pass"]
    raised = [
        name for name in BUDGETS if _limit(options.given, name) > _limit(meta["options"], name)
    ]
    if seeds is None and meta["state"] == SEEDING:
        raise UsageError(
            f"crawl {store.name} was stopped while reading its seeds: give -a seeds again"
        )
    if number and raised and (meta["state"] != FINISHED or "depth" in raised):
        old_depth = int(meta["options"]["depth"]) if "depth" in raised else None
        await store.frontier(number).reopen(old_depth, refetch=options.kind == "states")
        await store.hosts(number).announce_all()
        gaps = [gap for gap in meta["gaps"] if gap not in BUDGETS]
        await store.meta.set(state=RUNNING, options=options.given, gaps=gaps)
    elif seeds and (not number or meta["state"] in (FINISHED, BUDGET_SPENT)):
        number += 1
        await store.meta.begin_pass(number)
        meta["state"] = SEEDING
    if seeds and (meta["state"] == SEEDING or meta["seeds"] != seeds.digest):
        added = await _load_seeds(store, number, seeds, options)
        await store.meta.set(state=RUNNING, seeds=seeds.digest, first_seed=seeds.first)
        await store.meta.count(number, {"queued": added})
    if options.host_pages:
        await store.frontier(number).index_fetched()
    return await store.meta.set(opener=None, **({"options": options.given} if seeds else {}))


def _limit(given: dict[str, str], name: str) -> float:
    return float(given.get(name) or getattr(Options, name) or inf)


async def _load_seeds(store: CrawlStore, number: int, seeds: Seeds, options: Options) -> int:
    frontier, hosts = store.frontier(number), store.hosts(number)
    scope = Scope(options, hosts)
    added, remaining = 0, iter(seeds)
    while batch := list(islice(remaining, _SEEDS_PER_WRITE)):
        roots: Roots = {}
        entries = {}
        for seed in batch:
            if seed.url not in entries:
                scope.add_root(roots, seed.url)
                lead = Lead(0, _SEED_MARKS[seed.opens_private], seed.label)
                entries[seed.url] = new_entry(seed.url, lead, options.order)
        known, _ = await asyncio.gather(
            frontier.known(list(entries.values())), hosts.add_roots(roots, seeded=True)
        )
        new = [entry for entry in entries.values() if entry.id not in known]
        await frontier.add(new, [entry for entry in entries.values() if entry.id in known])
        added += sum(known.get(id) is None for id in (entry.id for entry in entries.values()))
    return added


async def end_pass(store: CrawlStore, meta: Document, run: Run, *, budget_spent: bool) -> None:
    """Close a pass that has nothing left to do. Several workers may do this at once."""
    number = meta["pass"]
    complete = not budget_spent and not meta["gaps"]
    if number > 1 and complete:
        await store.pages.mark_gone(number, run.options.depth)
    others = {
        name: value
        for name, value in meta["counters"].items()
        if name not in _COUNTERS_OF_PAGES and not name.startswith("skipped_")
    }
    own = await run.crawler.spider.finish_pass(complete=complete)  # type: ignore[union-attr]
    counters = Counter(others | own) + await store.pages.tally(number)
    if budget_spent:
        counters["queued"] = max(1, meta["counters"].get("queued", 0))
    limited = budget_spent or any(gap in BUDGETS for gap in meta["gaps"])
    await store.meta.end_pass(number, BUDGET_SPENT if limited else FINISHED, counters)


async def read_outcome(store: CrawlStore) -> Document:
    """`meta`, with what else the summary tells of."""
    meta = await store.meta.current()
    if meta["counters"].get("states"):
        meta["held_back"] = await held_back(store, _ENDPOINTS_SHOWN)
    if not meta["counters"].get("seeds_fetched"):
        meta["failed_seed"] = await store.pages.failed_seed(meta["pass"])
    return meta
