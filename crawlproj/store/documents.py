"""The `documents` collection: one document for each distinct harvested text.

Finds of one text combine by the best kind and the union of their URLs and references, so writing
one twice changes nothing.
"""

from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from itertools import accumulate

from pymongo import UpdateOne

from crawlproj.store.connection import Document, duplicates
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.ids import guid

KINDS = FILE, TEXT, BLOCK = "file", "text", "block"  # the best first
MAX_REFERENCES = 100  # of one find
# Bytes for each list. With the largest text they stay below MongoDB's 16 MB for a document.
_ROOM = {"urls": 10_000_000, "references": 1_000_000}
_FROM_THE_BEST_FIND = ("kind", "text", "error")
_BATCH = 50


def document_id(text: str) -> bytes:
    """Texts that differ only in their line ends, or in the white space around them, are one."""
    return guid(text.replace("\r\n", "\n").replace("\r", "\n").strip())


async def write_documents(store: CrawlStore, finds: Sequence[Document]) -> Counter[str]:
    """Store finds, each with its one URL. Returns the counters of those that are new."""
    table = store.table("documents")
    by_id: dict[bytes, list[Document]] = {}
    for find in finds:
        by_id.setdefault(find["_id"], []).append(find)
    best = [min(group, key=lambda find: KINDS.index(find["kind"])) for group in by_id.values()]
    # The lists start empty, so that only `_merge` has to keep them within their room.
    blank: Document = {"urls": [], "references": [], "cut": False}
    known = set(duplicates(await table.insert([find | blank for find in best])))
    duplicates(await table.write([_merge(find, by_id[find["_id"]]) for find in best]))
    new = [find for index, find in enumerate(best) if index not in known]
    return Counter(documents=len(new), documents_invalid=sum(not find["valid"] for find in new))


def _merge(best: Document, finds: list[Document]) -> UpdateOne:
    is_better = {"$in": ["$kind", KINDS[KINDS.index(best["kind"]) + 1 :]]}
    change: Document = {
        name: {"$cond": [is_better, {"$literal": best[name]}, f"${name}"]}
        for name in _FROM_THE_BEST_FIND
    }
    overflows: list[object] = ["$cut"]
    stages: list[Document] = []
    for name, room in _ROOM.items():
        found = {ascii(item): item for find in finds for item in find[name]}
        # The update itself, and the list with it, must stay below 16 MB too.
        fitting = sum(size <= room // 2 for size in accumulate(map(len, found)))
        overflows.append(fitting < len(found))
        items = {"$literal": list(found.values())[:fitting]}
        longer = {"$concatArrays": [f"${name}", {"$setDifference": [items, f"${name}"]}]}
        stages.append({"$set": {f"more_{name}": longer}})
        is_over = {"$gt": [{"$bsonSize": {"list": f"$more_{name}"}}, room]}
        change[name] = {"$cond": [is_over, f"${name}", f"$more_{name}"]}
        overflows.append(is_over)
    stages += [
        {"$set": {**change, "cut": {"$or": overflows}}},
        {"$unset": [f"more_{name}" for name in _ROOM]},
    ]
    return UpdateOne({"_id": best["_id"]}, stages)


async def count_documents(store: CrawlStore) -> Counter[tuple[str, bool]]:
    """By kind and validity."""
    groups = await store.table("documents").aggregate(
        [{"$group": {"_id": {"kind": "$kind", "valid": "$valid"}, "number": {"$sum": 1}}}]
    )
    return Counter({(row["_id"]["kind"], row["_id"]["valid"]): row["number"] for row in groups})


async def read_documents(
    store: CrawlStore, fields: Iterable[str] | None = None
) -> AsyncIterator[Document]:
    """Each batch is a query of its own, so no cursor can time out or be lost in an outage."""
    table = store.table("documents")
    after: Document = {}
    while batch := await table.find(after, fields, sort=[("_id", 1)], limit=_BATCH):
        for document in batch:
            yield document
        after = {"_id": {"$gt": batch[-1]["_id"]}}


async def document_texts(store: CrawlStore) -> AsyncIterator[str]:
    """The text of every document, valid or not."""
    async for document in read_documents(store, ["text"]):
        yield document["text"]
