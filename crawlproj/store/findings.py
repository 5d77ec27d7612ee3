"""The queries behind the questions, the report and the exports."""

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from compression import zstd
from itertools import islice
from typing import NamedTuple

from crawlproj.store.connection import Document, Table
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.outcomes import BROKEN, OK, REDIRECT
from crawlproj.store.scan import scan, scan_lazily

LIVE: Document = {"gone": False}
OWN: Document = {**LIVE, "check_only": {"$ne": True}}
SEEDS: Document = {**OWN, "depth": 0, "status": {"$ne": None}}
# A loop of redirects is broken, and a passing failure leaves the last `redirect_to` in place.
REDIRECTING: Document = {
    **LIVE,
    "outcome": {"$in": [REDIRECT, BROKEN]},
    "status": {"$gte": 300, "$lt": 400},
    "redirect_to": {"$ne": None},
}
IN_SITEMAP: Document = {**OWN, "in_sitemap": True}
HEALTHY: Document = {**OWN, "outcome": OK}
HAS_INVALID_LINK: Document = {"invalid_links.url": {"$type": "string"}}
WITH_INVALID_LINKS: Document = {**OWN, **HAS_INVALID_LINK}
WITH_TEXT: Document = {**OWN, "markdown": {"$type": "string"}, "soft_404": {"$ne": True}}
HTML_TYPES = ("text/html", "application/xhtml+xml")
_CANONICAL: Document = {"$or": [{"canonical": None}, {"$expr": {"$eq": ["$canonical", "$url"]}}]}
# A page that names another as canonical has said that it is a copy.
COMPARABLE: Document = {
    **HEALTHY,
    **_CANONICAL,
    "content_hash": {"$ne": None},
    "cut": {"$ne": "size"},
}
INDEXABLE: Document = {
    **HEALTHY,
    **_CANONICAL,
    "status": 200,
    "noindex": False,
    "soft_404": {"$ne": True},
    "content_type": {"$in": [*HTML_TYPES, "application/pdf"]},
}
INDEXABLE_HTML: Document = {**INDEXABLE, "content_type": {"$in": HTML_TYPES}}
# A passing failure leaves the last good body under a status that is not its own.
ARCHIVED: Document = {
    **LIVE,
    "status": {"$lt": 500, "$nin": [408, 429]},
    "error": None,
    "skipped": None,
    "headers": {"$type": "array"},
}

# Arrays of plain values decode several times as fast as one of documents. `declared` is null
# unless some link is.
TARGETS: Document = {
    "targets": "$links.url",
    "declared": {
        "$cond": [
            {"$in": [True, "$links.declared"]},
            {"$map": {"input": "$links", "in": {"$eq": ["$$this.declared", True]}}},
            None,
        ]
    },
}
LINK_COLUMNS: Document = {
    "url": True,
    "target": "$links.url",
    "text": "$links.text",
    "rel": "$links.rel",
}

BY_URL = [("url", 1)]
BY_CHANGE = [("gone", -1), ("first_pass", 1), ("url", 1)]

_IDS_PER_READ = 20_000
_BODIES_PER_READ = 32
_URLS_PER_FILTER = 20  # the server compares each link with each of them


class Selection(NamedTuple):
    rows: list[Document]
    total: int


def ended_as(outcome: str) -> Document:
    return {**LIVE, "outcome": outcome}


def changed_in(pass_number: int) -> Document:
    return {"changed_pass": pass_number}


class Findings:
    """A `limit` of 0 is no limit."""

    def __init__(self, store: CrawlStore) -> None:
        self._store = store
        self._pages = store.pages.table

    async def select(
        self, query: Document, fields: Iterable[str], order: list[tuple[str, int]], limit: int
    ) -> Selection:
        rows = await self._pages.find(query, fields, sort=order, limit=limit, allow_disk_use=True)
        return Selection(
            rows, await self._pages.count(query) if 0 < limit == len(rows) else len(rows)
        )

    def scan(
        self, query: Document, fields: Iterable[str] | Document, collection: str = "pages"
    ) -> AsyncIterator[list[Document]]:
        return scan(self._store.table(collection), query, fields)

    def scan_lazily(self, query: Document, fields: Document) -> AsyncIterator[Iterator[Document]]:
        return scan_lazily(self._pages, query, fields)

    def scan_live(
        self, collection: str, without: Iterable[str]
    ) -> AsyncIterator[Iterator[Document]]:
        """Whole documents, with any fields that a user's spider added."""
        table = self._store.table(collection)
        return scan_lazily(table, {"gone": {"$ne": True}}, dict.fromkeys(without, False))

    async def pages(
        self, ids: Iterable[bytes], fields: Iterable[str], query: Document | None = None
    ) -> dict[bytes, Document]:
        return await _by_id(self._pages, ids, dict.fromkeys(fields, True), query)

    async def states(self, ids: Iterable[bytes], fields: Iterable[str]) -> dict[bytes, Document]:
        return await _by_id(self._store.state_graph.states, ids, dict.fromkeys(fields, True))

    async def targets(self, ids: Iterable[bytes]) -> dict[bytes, Document]:
        fields = {**TARGETS, "assets": True, "invalid": "$invalid_links.url"}
        return await _by_id(self._pages, ids, fields)

    async def references(
        self, sources: Iterable[bytes], urls: Iterable[str]
    ) -> dict[bytes, Document]:
        """Pages with at least their links to these URLs."""
        return await _by_id(self._pages, sources, _references_to(list(urls)))

    def scan_references(self, urls: Sequence[str]) -> AsyncIterator[list[Document]]:
        """The pages that name one of the URLs, with at least their links to them."""
        naming = {"$or": [{"links.url": {"$in": urls}}, {"assets": {"$in": urls}}]}
        return self.scan({**LIVE, **naming}, _references_to(urls))

    async def shared_values(self, query: Document, field: str) -> dict[str, int]:
        """The values that several of the matching pages have, each with their number."""
        group = {"_id": f"${field}", "pages": {"$sum": 1}}
        rows = await self._pages.aggregate(
            [{"$match": query}, {"$group": group}, {"$match": {"pages": {"$gt": 1}}}]
        )
        return {row["_id"]: row["pages"] for row in rows}

    async def other_fields(self, known: Iterable[str]) -> dict[str, set[str]]:
        """The other fields that live pages have, each with the BSON types of its values."""
        rows = await self._pages.aggregate(
            [
                {"$match": LIVE},
                {"$project": dict.fromkeys(known, False)},
                {"$project": {"field": {"$objectToArray": "$$ROOT"}}},
                {"$unwind": "$field"},
                {"$group": {"_id": "$field.k", "types": {"$addToSet": {"$type": "$field.v"}}}},
            ]
        )
        return {row["_id"]: set(row["types"]) for row in rows}

    async def own_hosts(self) -> set[str]:
        rows = await self._pages.aggregate([{"$match": OWN}, {"$group": {"_id": "$host"}}])
        return {row["_id"] for row in rows}

    async def states_starting(self, hex_prefix: str) -> list[bytes]:
        """Up to two state ids, which is enough to tell whether a prefix is unique."""
        low, high = (bytes.fromhex(hex_prefix.ljust(32, digit)) for digit in "0f")
        query = {"_id": {"$gte": low, "$lte": high}}
        rows = await self._store.state_graph.states.find(query, ["_id"], limit=2)
        return [row["_id"] for row in rows]

    async def outcomes(self, *fields: str) -> list[Document]:
        """Live pages counted by their outcome, and by more fields."""
        facts: Document = {name: f"${name}" for name in ("outcome", *fields)}
        group = {"_id": facts, "pages": {"$sum": 1}, "bytes": {"$sum": "$size"}}
        rows = await self._pages.aggregate([{"$match": LIVE}, {"$group": group}])
        return [{**dict.fromkeys(facts), **row.pop("_id"), **row} for row in rows]

    async def requests_by_second(self, pass_number: int) -> dict[int, int]:
        second = {"$floor": {"$divide": [{"$toLong": "$fetched_at"}, 1000]}}
        rows = await self._pages.aggregate(
            [
                {"$match": {"checked_pass": pass_number, "status": {"$ne": None}}},
                {"$group": {"_id": second, "pages": {"$sum": 1}}},
            ]
        )
        return {int(row["_id"]): row["pages"] for row in rows}

    async def with_bodies(self, pages: Sequence[Document]) -> AsyncIterator[tuple[Document, bytes]]:
        """Those of the pages whose body is stored, each with it."""
        for start in range(0, len(pages), _BODIES_PER_READ):
            batch = [
                page for page in pages[start : start + _BODIES_PER_READ] if page["content_hash"]
            ]
            ids = [bytes.fromhex(page["content_hash"]) for page in batch]
            firsts = await _by_id(self._store.table("bodies"), ids, {"parts": True, "zstd": True})
            for page, first in zip(batch, map(firsts.get, ids), strict=True):
                if first and first["parts"] == 1:
                    yield page, zstd.decompress(first["zstd"])
                elif first and (body := await self._store.pages.read_body(page["content_hash"])):
                    yield page, body


def _references_to(urls: Sequence[str]) -> Document:
    links = {"$filter": {"input": "$links", "cond": {"$in": ["$$this.url", {"$literal": urls}]}}}
    fields: Document = dict.fromkeys(("url", "links", "assets", "asset_lines"), True)
    return fields if len(urls) > _URLS_PER_FILTER else {**fields, "links": links}


async def _by_id(
    table: Table, ids: Iterable[bytes], fields: Document, query: Document | None = None
) -> dict[bytes, Document]:
    found: dict[bytes, Document] = {}
    remaining = iter(set(ids))
    while batch := list(islice(remaining, _IDS_PER_READ)):
        wanted = {**(query or {}), "_id": {"$in": batch}}
        rows = await table.aggregate([{"$match": wanted}, {"$project": fields}])
        found.update((row["_id"], row) for row in rows)
    return found
