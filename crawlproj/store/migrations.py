"""Brings a crawl that an earlier release stored up to the present format, when it is opened.

Each step may be repeated, and `meta.format` changes last, so a migration that is killed goes on.
"""

from typing import TYPE_CHECKING

from crawlproj.errors import StoreError
from crawlproj.store.connection import Document, Table
from crawlproj.store.content import CONTENT_FIELDS
from crawlproj.store.denials import NotAllowed
from crawlproj.store.entries import sign_mark
from crawlproj.store.meta import BUDGET_SPENT, FINISHED
from crawlproj.store.outcomes import outcome_of
from crawlproj.store.tally import count_pass

if TYPE_CHECKING:
    from crawlproj.store.crawl import CrawlStore

_BATCH = 10_000
_OLD_SIGN = "order"  # format 1 kept only that a link is an action, not why


async def migrate(store: CrawlStore, meta: Document) -> Document:
    """Returns the new `meta`."""
    try:
        return await _from_format_1(store, meta)
    except NotAllowed:
        raise StoreError(
            f"crawl {store.name} has format {meta['format']} and must be upgraded once: "
            f"run `status {store.name}` as a user who may write it"
        ) from None


async def _from_format_1(store: CrawlStore, meta: Document) -> Document:
    pages, frontier = store.pages.table, store.table("frontier")
    await _add_fields(pages)
    await _doubt_the_unrequested(pages, frontier)
    await _decide_outcomes(pages)
    marks = {"$setUnion": [{"$setDifference": ["$marks", ["action"]]}, [sign_mark(_OLD_SIGN)]]}
    await frontier.update({"marks": "action"}, [{"$set": {"marks": marks}}])
    await store.table("hosts").update({}, {"$unset": {"given_up": True}})
    counters = dict(meta["counters"])
    counters["unverified"] = counters.pop("failed", 0)
    if meta["state"] in (FINISHED, BUDGET_SPENT):
        counters = {**await count_pass(store, {**meta, "counters": counters})}
        counters.update(
            {"queued": meta["counters"]["queued"]} if "queued" in meta["counters"] else {}
        )
    has_states = meta["spider"] == "states" or await store.table("states").count({})
    kind = "states" if has_states else "harvest" if "profile" in meta["options"] else "links"
    return await store.meta.set(format=2, kind=kind, counters=counters)


async def _add_fields(pages: Table) -> None:
    was_read = {
        "$and": ["$status", {"$lt": ["$status", 500]}, {"$not": {"$in": ["$status", [408, 429]]}}]
    }
    kept_content = {"$and": ["$content_hash", {"$not": "$redirect_to"}]}
    is_current = {"$and": [was_read, {"$ne": ["$skipped", "challenged"]}]}
    sign = {"$cond": ["$$this.action", {"sign": _OLD_SIGN}, {}]}
    fields = {
        **{name: {"$ifNull": [f"${name}", None]} for name in (*CONTENT_FIELDS, "rule", "changed")},
        "last_status": {"$cond": [is_current, "$status", {"$cond": [kept_content, 200, None]}]},
        "outside": {"$ifNull": ["$check_only", False]},
        "inconclusive": False,
    }
    await pages.update({"inconclusive": {"$exists": False}}, [{"$set": fields}])
    links = {"$map": {"input": "$links", "in": {"$mergeObjects": ["$$this", sign]}}}
    await pages.update({"links.action": True}, [{"$set": {"links": links}}])


async def _doubt_the_unrequested(pages: Table, frontier: Table) -> None:
    """Format 1 gave a host's failure to all its URLs, and called an unread robots.txt a refusal."""
    by_robots = {"skipped": "robots", "error": {"$type": "string"}}
    slow = {**by_robots, "error": {"$regex": "^robots.txt asks for"}}
    await pages.update(slow, [{"$set": {"rule": "$error", "error": None}}])
    await pages.update(by_robots, {"$set": {"skipped": None, "inconclusive": True}})
    query: Document = {"status": None, "skipped": None}
    while rows := await pages.find(query, ["pass"], sort=[("_id", 1)], limit=_BATCH):
        query["_id"] = {"$gt": rows[-1]["_id"]}
        entries = await frontier.find({"_id": {"$in": [row["_id"] for row in rows]}}, ["fetched"])
        fetched = {entry["_id"]: entry.get("fetched") for entry in entries}
        ids = [row["_id"] for row in rows if fetched.get(row["_id"]) != row["pass"]]
        await pages.update({"_id": {"$in": ids}}, {"$set": {"inconclusive": True}})


async def _decide_outcomes(pages: Table) -> None:
    refusing = {"outside": True, "status": {"$in": [401, 403]}}
    for row in await pages.aggregate([{"$match": refusing}, {"$group": {"_id": "$host"}}]):
        if await pages.find({"host": row["_id"], "check_only": False}, ["_id"], limit=1):
            await pages.update({"host": row["_id"]}, {"$set": {"outside": False}})  # its own assets
    facts: Document = {
        name: f"${name}" for name in ("status", "skipped", "inconclusive", "outside")
    }
    for row in await pages.aggregate(
        [{"$group": {"_id": {**facts, "error": {"$toBool": "$error"}}}}]
    ):
        alike = {**row["_id"], "error": {"$type": "string"} if row["_id"]["error"] else None}
        await pages.update(alike, {"$set": {"outcome": outcome_of(row["_id"])}})
