"""The `meta` collection: one document with a crawl's options, passes and shared counters."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import UTC, datetime

from crawlproj.errors import StoreError
from crawlproj.store.connection import Document, Table, duplicates
from crawlproj.store.ids import guid

FORMAT = 2
META_ID = guid("crawlproj")
_PASSES_KEPT = 1000

SEEDING = "seeding"
RUNNING = "running"
FINISHED = "finished"
BUDGET_SPENT = "budget spent"


class MetaTable:
    def __init__(self, table: Table) -> None:
        self._table = table

    async def read(self) -> Document | None:
        rows = await self._table.find({"_id": META_ID})
        return rows[0] if rows else None

    async def current(self) -> Document:
        return _still_there(await self.read())

    async def _change(
        self, condition: Document, change: Document | list[Document]
    ) -> Document | None:
        return await self._table.change_one({"_id": META_ID, **condition}, change)

    async def create(self, spider: str, options: Mapping[str, str]) -> None:
        document = {
            "_id": META_ID,
            "format": FORMAT,
            "spider": spider,
            "options": options,
            "pass": 0,
            "state": SEEDING,
            "passes": [],
            "counters": {},
            "fence": 0,
            "opener": None,
        }
        duplicates(await self._table.insert([document]))

    async def lock(
        self, worker: bytes, is_alive: Callable[[bytes], Awaitable[bool]]
    ) -> Document | None:
        """Become the one worker that opens a pass, unless another live one is."""
        seen = await self.current()
        if seen["opener"] not in (None, worker) and await is_alive(seen["opener"]):
            return None
        return await self._change({"opener": seen["opener"]}, {"$set": {"opener": worker}})

    async def set(self, **fields: object) -> Document:
        return _still_there(await self._change({}, {"$set": fields}))

    async def begin_pass(self, number: int, lost_before: Sequence[str] = ()) -> None:
        fields = {
            "pass": number,
            "state": SEEDING,
            "counters": {},
            "granted": 0,
            "spenders": [],
            "gaps": [],
            "lost_before": lost_before,
            "lost_hosts": [],
        }
        record = {
            "$each": [{"number": number, "started_at": datetime.now(UTC)}],
            "$slice": -_PASSES_KEPT,
        }
        await self._change({"pass": number - 1}, {"$set": fields, "$push": {"passes": record}})

    async def end_pass(self, number: int, state: str, counters: Mapping[str, int]) -> None:
        outcome = {"state": state, "counters": counters}
        record = {f"passes.$.{name}": value for name, value in outcome.items()}
        await self._change(
            {"pass": number, "state": RUNNING, "passes.number": number},
            {"$set": {**outcome, **record, "passes.$.ended_at": datetime.now(UTC)}},
        )

    async def note_gaps(self, number: int, gaps: list[str]) -> None:
        """Record that a pass left something out, so that it cannot tell which pages are gone."""
        await self._change({"pass": number}, {"$addToSet": {"gaps": {"$each": gaps}}})

    async def count(self, number: int, counters: Mapping[str, int]) -> None:
        """Add to the running counters. They are estimates until the pass ends."""
        increments = {f"counters.{name}": amount for name, amount in counters.items()}
        await self._table.estimate(
            {"_id": META_ID, "pass": number, "state": RUNNING}, {"$inc": increments}
        )

    async def next_fence(self) -> int:
        return int(_still_there(await self._change({}, {"$inc": {"fence": 1}}))["fence"])

    async def take_pages(self, worker: bytes, wanted: int, budget: int) -> int:
        """Reserve up to `wanted` pages of the budget, and say how many that was."""
        granted = {"$min": [budget, {"$add": ["$granted", wanted]}]}
        change = {"granted": granted, "spenders": {"$setUnion": ["$spenders", [worker]]}}
        before = await self._table.change_one(
            {"_id": META_ID, "granted": {"$lt": budget}}, [{"$set": change}], return_document=False
        )
        return min(wanted, budget - before["granted"]) if before else 0

    async def return_pages(self, worker: bytes, unused: int) -> None:
        await self._change(
            {"spenders": worker}, {"$pull": {"spenders": worker}, "$inc": {"granted": -unused}}
        )

    async def correct_granted(self, seen: Document, fetched: int) -> None:
        """Free what dead workers had reserved, if nobody has reserved anything since `seen`."""
        await self._change(
            {"granted": seen["granted"], "spenders": seen["spenders"]},
            {"$set": {"granted": fetched, "spenders": []}},
        )


def _still_there(meta: Document | None) -> Document:
    if meta is None:
        raise StoreError("the crawl was dropped while it ran")
    return meta
