"""What an analysis reads and stores: figures in `pages`, arrays in `graph`, a record in `meta`.

`graph` holds the link graph turned round, as arrays cut into parts. It answers "what links here?"
and takes a small share of the time and room that an index on `links.url` would.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from itertools import islice

from pymongo import IndexModel

from crawlproj.errors import StoreError
from crawlproj.store.connection import Document, duplicates
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.findings import HAS_INVALID_LINK, TARGETS
from crawlproj.store.ids import guid
from crawlproj.store.meta import META_ID
from crawlproj.store.outcomes import OK, OUTCOMES
from crawlproj.store.scan import scan_lazily

PART_BYTES = 64 * 1024
_VERSION = 2
_WRITERS = 3  # more only contend for the server's journal
_PAGES_PER_WRITE = 5000
_PARTS_PER_WRITE = 256

_UNUSUAL = [outcome for outcome in OUTCOMES if outcome != OK]
# All but the first hold few pages, so they hardly slow a later pass.
_INDEXES = [
    IndexModel([("pagerank", -1)]),
    IndexModel("outcome", partialFilterExpression={"outcome": {"$in": _UNUSUAL}}),
    IndexModel("invalid_links.url", partialFilterExpression=HAS_INVALID_LINK),
]
_LINK_FIELDS: Document = {
    **dict.fromkeys(("url", "status", "depth", "redirect_to", "nofollow"), True),
    **dict.fromkeys(("gone", "check_only", "outside", "assets"), True),
    **TARGETS,
    "rels": "$links.rel",
}
_INTO_PAGES = {"$merge": {"into": "pages", "whenMatched": "merge", "whenNotMatched": "discard"}}


class Superseded(Exception):
    """A stored analysis was replaced by a newer one while it was being read."""


class Figures:
    def __init__(self, store: CrawlStore) -> None:
        self._pages = store.pages.table
        self._graph = store.table("graph")
        self._meta = store.table("meta")

    async def stamp(self, meta: Document) -> bytes:
        """A value that changes whenever the crawl stores pages."""
        size = await self._pages.run(self._pages.collection.estimated_document_count)
        progress = [meta[name] for name in ("pass", "state", "fence", "counters")]
        return guid(repr([_VERSION, size, *progress]))

    def scan_links(self) -> AsyncIterator[Iterator[Document]]:
        return scan_lazily(self._pages, {}, _LINK_FIELDS)

    async def write_pages(self, figures: Iterator[Document]) -> None:
        """Set fields of pages by `_id`. `$merge` costs both sides less than `bulk_write` does."""

        async def write(batch: list[Document]) -> None:
            # A sharded cluster of 7.0 cannot merge from `$documents`; `meta` has one row.
            rows = [{"$project": {"row": {"$literal": batch}}}, {"$unwind": "$row"}]
            pipeline = [*rows, {"$replaceWith": "$row"}, _INTO_PAGES]
            # The journalled record that ends an analysis makes these writes durable as well.
            command = {"aggregate": "meta", "pipeline": pipeline, "cursor": {}}
            await self._pages.run(lambda: self._pages.collection.database.command(command))

        async def writer() -> None:
            while batch := list(islice(figures, _PAGES_PER_WRITE)):
                await write(batch)

        await asyncio.gather(*(writer() for _ in range(_WRITERS)))

    async def create_indexes(self) -> None:
        await self._pages.run(lambda: self._pages.collection.create_indexes(_INDEXES))

    async def write_arrays(self, edition: int, arrays: Mapping[str, memoryview]) -> None:
        parts = (
            {
                "_id": _part_id(edition, name, start // PART_BYTES),
                "edition": edition,
                "data": bytes(data[start : start + PART_BYTES]),
            }
            for name, data in arrays.items()
            for start in range(0, len(data), PART_BYTES)
        )
        while batch := list(islice(parts, _PARTS_PER_WRITE)):
            duplicates(await self._graph.insert(batch))

    async def read_parts(self, edition: int, name: str, parts: Iterable[int]) -> dict[int, bytes]:
        ids = {_part_id(edition, name, part): part for part in parts}
        rows = await self._graph.find({"_id": {"$in": list(ids)}})
        found = {row["_id"]: row["data"] for row in rows}
        if len(found) < len(ids):
            raise Superseded
        return {part: found[id] for id, part in ids.items()}

    async def publish(self, record: Document) -> None:
        """Make an analysis the current one, unless one that began later has finished."""
        edition = record["edition"]
        published = await self._meta.update(
            {"_id": META_ID, "analysis.edition": {"$not": {"$gt": edition}}},
            {"$set": {"analysis": record}},
        )
        await self._graph.delete({"edition": {"$lt": edition} if published else edition})

    async def begin(self) -> int:
        """Number a new analysis. Until that is published the figures count as stale."""
        meta = await self._meta.change_one(
            {"_id": META_ID}, {"$inc": {"analyses": 1}, "$unset": {"analysis.stamp": True}}
        )
        if meta is None:
            raise StoreError("the crawl was dropped")
        return int(meta["analyses"])


def _part_id(edition: int, name: str, part: int) -> bytes:
    return guid(f"{edition} {name} {part}")
