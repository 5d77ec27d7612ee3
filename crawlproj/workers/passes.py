"""Where a pass begins and ends."""

import asyncio
from itertools import islice
from math import inf

from crawlproj.config.options import Options
from crawlproj.config.seeds import Seeds
from crawlproj.config.settings import Config
from crawlproj.errors import UsageError
from crawlproj.frontier.intake import new_entry
from crawlproj.frontier.scope import Roots, Scope
from crawlproj.store.connection import Connection, Document
from crawlproj.store.crawl import CrawlStore, find_crawl
from crawlproj.store.entries import FOLLOWED, SEED, TRUSTED, Lead
from crawlproj.store.meta import BUDGET_SPENT, FINISHED, RUNNING, SEEDING
from crawlproj.store.outcomes import BUDGETS
from crawlproj.store.tally import GAPS_OF_PAGES
from crawlproj.web.urls import key_of
from crawlproj.workers.membership import Membership

_SEEDS_PER_WRITE = 10_000
_ENDPOINTS_SHOWN = 20
_SEED_MARKS = {False: frozenset({SEED, FOLLOWED}), True: frozenset({SEED, FOLLOWED, TRUSTED})}


async def open_crawl(connection: Connection, config: Config, options: Options) -> CrawlStore:
    """Find or make the crawl's database, and bring the options into line with it."""
    if options.seeds:
        return (await make_crawl(connection, options))[0]
    store, meta = await find_crawl(connection, options.crawl)
    options.crawl = store.name
    options.reconcile(meta["spider"], meta["options"])
    for origin in meta.get("logins", ()):
        if not (config.auth or origin in (config.logins or ())):
            raise UsageError(
                f"the seed on {origin} had a password, which is never stored: "
                "give -a seeds again, or put user:password into CRAWL_AUTH"
            )
    return store


async def make_crawl(connection: Connection, options: Options) -> tuple[CrawlStore, Document]:
    store = CrawlStore(connection, options.crawl)
    meta = await store.create(options.spider, options.given)
    options.reconcile(meta["spider"], meta["options"])
    if meta["state"] == SEEDING:
        await store.meta.set(kind=options.kind)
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
        gaps = [gap for gap in meta["gaps"] if gap not in (*BUDGETS, *GAPS_OF_PAGES.values())]
        await store.meta.set(state=RUNNING, options=options.given, gaps=gaps)
    elif seeds and (not number or meta["state"] in (FINISHED, BUDGET_SPENT)):
        number += 1
        await store.meta.begin_pass(number, meta.get("lost_hosts", ()))
        meta["state"] = SEEDING
    if seeds and (meta["state"] == SEEDING or meta["seeds"] != seeds.digest):
        added = await _load_seeds(store, number, seeds, options)
        if meta["state"] == SEEDING:
            added = await _follow_last_pass(store, number, meta, options) or added
        logins = sorted({*meta.get("logins", ()), *seeds.credentials})
        await store.meta.set(
            state=RUNNING, seeds=seeds.digest, first_seed=seeds.first, logins=logins
        )
        await store.meta.count(number, {"queued": added})
    if options.host_pages:
        await store.frontier(number).index_fetched()
    return await store.meta.set(opener=None, **({"options": options.given} if seeds else {}))


async def _follow_last_pass(
    store: CrawlStore, number: int, meta: Document, options: Options
) -> int | None:
    """After a spent budget, go on where it left off. Returns how many URLs are then queued."""
    await store.losses(number).forget_earlier()
    last: Document = next((each for each in meta["passes"] if each["number"] == number - 1), {})
    if last.get("state") != BUDGET_SPENT or options.kind == "states":
        return None
    await store.frontier(number).carry_over()
    await store.hosts(number).announce_all()
    return (await store.frontier(number).queued(1))[1]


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
            if options.ignore_params:
                seed = seed._replace(
                    url=key_of(seed.url, routes=True, ignored=options.ignore_params)
                )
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


async def read_outcome(store: CrawlStore) -> Document:
    """`meta`, with what else the summary tells of."""
    meta = await store.meta.current()
    number = meta["pass"]
    for name, sent in (("held_back", False), ("sent", True)):
        meta[name] = await store.writes(number).endpoints(sent=sent, limit=_ENDPOINTS_SHOWN)
    if meta["counters"].get("skipped_action"):
        meta["actions"] = await store.pages.skipped_by_rule(number, "action")
    if meta["counters"].get("skipped_trap"):
        meta["traps"] = await store.pages.skipped_by_rule(number, "trap")
    meta["tripwires"] = await store.tripwires.some(_ENDPOINTS_SHOWN)
    if not meta["counters"].get("seeds_fetched"):
        meta["failed_seed"] = await store.pages.failed_seed(meta["pass"])
    return meta
