"""The `pages` and `bodies` collections."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from compression import zstd
from typing import Any, NamedTuple

import bson
from bson.raw_bson import RawBSONDocument
from pymongo import UpdateOne

from crawlproj.store.connection import DUPLICATE_KEY, Document, Table, duplicates
from crawlproj.store.content import CONTENT_FIELDS
from crawlproj.store.ids import guid
from crawlproj.store.outcomes import BLOCKED, OK, OUTCOMES, REDIRECT, SKIPPED, UNVERIFIED
from crawlproj.web.links import Links

MAX_DOCUMENT_BYTES = 16 * 1024 * 1024 - 4096
_COUNTED_VALUES = (
    *("outcome", "status", "skipped", "gone", "check_only", "outside"),
    *("first_pass", "changed_pass", "pass"),
)
_COUNTED_FLAGS = ("cut", "unloaded", "invalid_links")
_BODY_PART_BYTES = 8 * 1024 * 1024


class PageWrite(NamedTuple):
    """A page, already encoded, so that one that cannot be fails alone."""

    document: RawBSONDocument
    exists: bool
    keeps_content: bool


def encode_page(
    page: Mapping[str, Any], fence: int, *, exists: bool, keeps_content: bool
) -> PageWrite:
    """Raises ValueError for a page that MongoDB could not hold."""
    fields = {"_id": guid(page["url"]), **page, "fence": fence}
    packed = fields.pop("links").packed if type(page.get("links")) is Links else None
    try:
        data = bson.encode(fields)
    except (bson.errors.BSONError, UnicodeError, OverflowError, RecursionError) as error:
        raise ValueError(str(error)[:200].encode("ascii", "replace").decode()) from None
    if packed:  # a BSON document is its length, its fields and a zero
        data = b"".join(
            [(len(data) + len(packed) - 5).to_bytes(4, "little"), data[4:-1], packed[4:]]
        )
    if len(data) > MAX_DOCUMENT_BYTES:
        raise ValueError("the document is larger than 16 MB")
    return PageWrite(RawBSONDocument(data), exists, keeps_content)


def encode_body(content_hash: str, body: bytes) -> list[Document]:
    data = zstd.compress(body)
    starts = range(0, len(data), _BODY_PART_BYTES)
    return [
        {
            "_id": _body_id(content_hash, part),
            "parts": len(starts),
            "zstd": data[start : start + _BODY_PART_BYTES],
        }
        for part, start in enumerate(starts)
    ]


def _body_id(content_hash: str, part: int) -> bytes:
    return guid(f"{content_hash} {part}") if part else bytes.fromhex(content_hash)


class PagesTable:
    def __init__(self, pages: Table, bodies: Table) -> None:
        self.table = pages
        self._bodies = bodies

    async def read(self, ids: Iterable[bytes]) -> dict[bytes, Document]:
        return {row.pop("_id"): row for row in await self.table.find({"_id": {"$in": list(ids)}})}

    async def write(self, pages: Sequence[PageWrite]) -> list[tuple[str, str]]:
        """Store pages, except over those of a later lease. Returns each failed URL and why."""
        new = [page for page in pages if not page.exists]
        errors = await self.table.insert([page.document for page in new])
        failed = [(new[index], error) for index, error in errors.items()]
        existing = [page for page in pages if page.exists]
        existing += [page for page, error in failed if error["code"] == DUPLICATE_KEY]
        errors = await self.table.write([_overwrite(page) for page in existing])
        failed += [(existing[index], error) for index, error in errors.items()]
        return [
            (page.document["url"], error["errmsg"][:200])
            for page, error in failed
            if error["code"] != DUPLICATE_KEY
        ]

    async def write_bodies(self, parts: Sequence[Document]) -> None:
        duplicates(await self._bodies.insert(parts))

    async def read_body(self, content_hash: str) -> bytes | None:
        parts = await self._bodies.find({"_id": _body_id(content_hash, 0)})
        for part in range(1, parts[0]["parts"] if parts else 0):
            parts += await self._bodies.find({"_id": _body_id(content_hash, part)})
        return zstd.decompress(b"".join(part["zstd"] for part in parts)) if parts else None

    async def amend(self, changes: Sequence[tuple[bytes, int, Document]]) -> None:
        """Set fields of stored pages, each by its id and under its fence."""
        updates = [
            UpdateOne({"_id": id, "fence": {"$lte": fence}}, {"$set": fields})
            for id, fence, fields in changes
        ]
        duplicates(await self.table.write(updates))

    async def tally(self, pass_number: int) -> Counter[str]:
        """The exact counters of a pass."""
        facts = {
            **{name: f"${name}" for name in _COUNTED_VALUES},
            **{name: {"$toBool": {"$ifNull": [f"${name}", False]}} for name in _COUNTED_FLAGS},
            "depth": {"$cond": [{"$eq": ["$depth", 0]}, 0, None]},
        }
        links = {"$sum": {"$size": "$links"}}
        groups = await self.table.aggregate(
            [
                {"$match": {"$or": [{"pass": pass_number}, {"changed_pass": pass_number}]}},
                {"$group": {"_id": facts, "pages": {"$sum": 1}, "links": links}},
            ]
        )
        counters: Counter[str] = Counter()
        for group in groups:
            counters.update(dict.fromkeys(counters_of(group["_id"]), group["pages"]))
            counters["links"] += 0 if group["_id"]["gone"] else group["links"]
        return counters

    async def skipped_by_rule(self, pass_number: int, skipped: str) -> list[Document]:
        """For each `rule`, the number of `pages` and an `example`."""
        group = {"_id": "$rule", "pages": {"$sum": 1}, "example": {"$min": "$url"}}
        match = {"pass": pass_number, "skipped": skipped}
        order = {"pages": -1, "_id": 1}
        return await self.table.aggregate([{"$match": match}, {"$group": group}, {"$sort": order}])

    async def failed_seed(self, pass_number: int) -> Document | None:
        """A seed of a pass that gave no page, preferring the end of a row of redirects."""
        fields = ("url", "status", "error", "skipped", "rule", "redirect_to")
        rows = await self.table.find({"pass": pass_number, "depth": 0}, fields, limit=50)
        return min(rows, key=lambda row: row["redirect_to"] is not None, default=None)


def counters_of(page: Mapping[str, Any]) -> list[str]:
    """The counters of its pass that a page adds one to."""
    if page["gone"]:
        return ["gone"]
    outcome, status, skipped = page["outcome"], page["status"], page.get("skipped")
    names = [] if outcome == SKIPPED else ["redirects" if outcome == REDIRECT else outcome]
    if skipped:
        names.append(f"skipped_{skipped}")
    if (
        outcome in (UNVERIFIED, BLOCKED)
        and not page["outside" if outcome == BLOCKED else "check_only"]
    ):
        names.append(f"{outcome}_inside")
    if page["depth"] == 0:
        if status is not None and status < 300 and outcome != BLOCKED:
            names.append("seeds_fetched")
        elif outcome not in (OK, REDIRECT):
            names.append("seeds_unread")
    names += [name for name in _COUNTED_FLAGS if page.get(name)]
    if page["changed_pass"] == page["pass"]:
        names.append("new" if page["first_pass"] == page["pass"] else "changed")
    return names


def is_counter_of_pages(name: str) -> bool:
    """Whether a counter is an estimate that `tally` replaces, or ends with the pass."""
    others = ("redirects", "links", "new", "changed", "gone", "queued", *_COUNTED_FLAGS)
    return name.startswith((*OUTCOMES, "seeds_")) or name in others


def _overwrite(page: PageWrite) -> UpdateOne:
    fields: Document = bson.decode(page.document.raw)
    condition = {"_id": fields.pop("_id"), "fence": {"$lte": fields["fence"]}}
    if page.keeps_content:
        fields = {name: value for name, value in fields.items() if name not in CONTENT_FIELDS}
    return UpdateOne(condition, {"$set": fields})
