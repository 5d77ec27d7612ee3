"""What a later pass no longer finds: pages that are gone, and sites that are lost at once.

A page that loses its content leaves its last good document in `superseded` until the pass ends.
If most of a site was lost, an outage is the likelier cause, so the documents come back.
"""

from collections import Counter
from collections.abc import Sequence

from pymongo import UpdateOne

from crawlproj.store.connection import Document, Table, duplicates
from crawlproj.store.ids import guid
from crawlproj.store.outcomes import OK, UNVERIFIED

_BATCH = 200
_LEAST_LOSS = 3  # fewer pages than this are no sign of an outage
_OF_THIS_VISIT = ("status", "depth", "label", "in_sitemap", "fetched_at", "pass", "fence")
_DOUBT = "most of the site was lost at once, so its last good content is kept"


class Losses:
    def __init__(self, pages: Table, superseded: Table, pass_number: int) -> None:
        self._pages = pages
        self._superseded = superseded
        self._pass = pass_number

    async def keep(self, pages: Sequence[Document]) -> None:
        rows = [{**page, "_id": guid(page["url"]), "lost_in": self._pass} for page in pages]
        duplicates(await self._superseded.insert(rows))

    async def unreached(self, depth_limit: int | None) -> Document:
        """The query for the pages that this pass should have met if they were still there."""
        listing = await self._count(self._pages, {"pass": self._pass, "in_sitemap": True})
        by_links: Document = {
            "depth": {"$ne": None} if depth_limit is None else {"$lte": depth_limit}
        }
        # Without a sitemap, nothing tells of the pages that only a sitemap led to.
        by_sitemap = {
            "depth": None,
            "$or": [{"host": {"$in": list(listing)}}, {"check_only": True}],
        }
        return {
            "pass": {"$lt": self._pass},
            "gone": False,
            "skipped": {"$ne": "trap"},  # a URL with a token in it is never linked twice
            "$or": [by_links, by_sitemap] if depth_limit is None else [by_links],
        }

    async def lost_sites(self, unreached: Document | None) -> list[str]:
        """The hosts that lost most of their good pages in this pass."""
        good = {"outcome": OK, "check_only": False, "gone": False}
        lost = await self._count(self._superseded, {"lost_in": self._pass})
        if unreached:
            lost += await self._count(self._pages, {**unreached, **good})
        suspects = [host for host, number in lost.items() if number >= _LEAST_LOSS]
        if not suspects:
            return []
        known = {"host": {"$in": suspects}, "first_pass": {"$lt": self._pass}}
        before = await self._count(self._pages, {**known, **good})
        before += await self._count(self._superseded, {"lost_in": self._pass})
        before -= await self._still_good(suspects)
        return [host for host in suspects if 2 * lost[host] > before[host]]

    async def _still_good(self, hosts: list[str]) -> Counter[str]:
        """Superseded pages whose new form is `ok` too, as a maintenance page is."""
        new = {"from": "pages", "localField": "_id", "foreignField": "_id", "as": "new"}
        new_outcome = {"$lookup": {**new, "pipeline": [{"$project": {"outcome": True}}]}}
        query = {"lost_in": self._pass, "host": {"$in": hosts}}
        return await self._count(
            self._superseded, query, new_outcome, {"$match": {"new.outcome": OK}}
        )

    @staticmethod
    async def _count(table: Table, query: Document, *stages: Document) -> Counter[str]:
        rows = await table.aggregate([{"$match": query}, *stages, {"$sortByCount": "$host"}])
        return Counter({row["_id"]: row["count"] for row in rows})

    async def restore(self, hosts: list[str]) -> None:
        doubt = {"error": _DOUBT, "inconclusive": True, "outcome": UNVERIFIED}
        query: Document = {"lost_in": self._pass, "host": {"$in": hosts}}
        while rows := await self._superseded.find(query, sort=[("_id", 1)], limit=_BATCH):
            query["_id"] = {"$gt": rows[-1]["_id"]}
            changes = []
            for row in rows:
                old = {name: row[name] for name in row.keys() - {"_id", "lost_in", *_OF_THIS_VISIT}}
                changes.append(UpdateOne({"_id": row["_id"]}, {"$set": old | doubt}))
            duplicates(await self._pages.write(changes))

    async def mark_gone(self, unreached: Document) -> None:
        await self._pages.update(unreached, {"$set": {"gone": True, "changed_pass": self._pass}})

    async def forget_earlier(self) -> None:
        await self._superseded.delete({"lost_in": {"$lt": self._pass}})
