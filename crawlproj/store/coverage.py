"""How much of an application a pass has covered, counted from what is stored."""

import asyncio

from crawlproj.store.connection import Document
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.exploration import FIRED, SAMPLED, UNREACHABLE, WAITING

_STATUSES = (FIRED, SAMPLED, WAITING, UNREACHABLE)


async def count_coverage(store: CrawlStore, pass_number: int) -> dict[str, int]:
    """The fields of `meta.coverage`, which docs/states.md describes."""

    async def totals(collection: str, *stages: Document, **terms: object) -> dict[str, int]:
        sums = {name: {"$sum": term} for name, term in terms.items()}
        rows = await store.table(collection).aggregate(
            [{"$match": {"pass": pass_number}}, *stages, {"$group": {"_id": None, **sums}}]
        )
        return {name: rows[0][name] if rows else 0 for name in terms}

    def tests_where(condition: object) -> Document:
        return {"$size": {"$filter": {"input": "$tests", "cond": condition}}}

    parts = await asyncio.gather(
        totals("states", {"$group": {"_id": {"$ifNull": ["$screen", "$url"]}}}, screens=1),
        totals("states", states=1, bounded=_if("$bounded"), after_write=_if("$after_write")),
        totals("transitions", transitions=1, hidden_state=_if("$hidden_state")),
        totals(
            "controls",
            controls=1,
            **{status: _if({"$eq": ["$status", status]}) for status in _STATUSES},
        ),
        totals(
            "walks",
            tests=tests_where({"$lt": ["$$this", {"$ifNull": ["$verified", 0]}]}),
            tests_unverified=tests_where({"$eq": ["$verified", None]}),
            tests_left_out="$left_out",
        ),
    )
    return {"pass": pass_number} | {name: count for part in parts for name, count in part.items()}


def _if(condition: object) -> Document:
    return {"$cond": [condition, 1, 0]}


async def save_coverage(store: CrawlStore, pass_number: int) -> dict[str, int]:
    """Returns the counters that are now exact, where the running ones were estimates."""
    coverage = await count_coverage(store, pass_number)
    exact = {name: coverage[name] for name in ("states", "transitions")}
    counters = {f"counters.{name}": count for name, count in exact.items()}
    await store.meta.set(coverage=coverage, **counters)
    return exact
