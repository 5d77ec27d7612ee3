"""The `writes` collection: each endpoint that a write was sent to or held back from, by pass."""

from collections import Counter
from typing import NamedTuple

from pymongo import UpdateOne

from crawlproj.store.connection import Document, Table, duplicates
from crawlproj.store.ids import guid


class Write(NamedTuple):
    method: str
    url: str
    sent: bool
    rule: str  # why it counts as a write


class WritesTable:
    def __init__(self, table: Table, pass_number: int) -> None:
        self._table = table
        self._pass = pass_number

    async def add(self, writes: Counter[Write]) -> None:
        changes = [
            UpdateOne(
                {"_id": guid(repr((self._pass, *write[:3])))},
                {"$set": {**write._asdict(), "pass": self._pass}, "$inc": {"count": count}},
                upsert=True,
            )
            for write, count in writes.items()
        ]
        duplicates(await self._table.write(changes))

    async def endpoints(self, *, sent: bool, limit: int) -> tuple[list[str], int]:
        """The endpoints that were tried most often, and how many there are in all."""
        endpoint = {"$concat": ["$method", " ", {"$first": {"$split": ["$url", "?"]}}]}
        first: list[Document] = [{"$sort": {"tries": -1, "_id": 1}}, {"$limit": limit}]
        (found,) = await self._table.aggregate(
            [
                {"$match": {"pass": self._pass, "sent": sent}},
                {"$group": {"_id": endpoint, "tries": {"$sum": "$count"}}},
                {"$facet": {"first": first, "all": [{"$count": "number"}]}},
            ]
        )
        return [row["_id"] for row in found["first"]], sum(row["number"] for row in found["all"])


class TripwiresTable:
    """The `tripwires` collection: the shapes of URL that ever answered like actions."""

    def __init__(self, table: Table) -> None:
        self._table = table

    async def has(self, shape: str) -> bool:
        return bool(await self._table.find({"_id": guid(shape)}))

    async def add(self, shape: str, url: str) -> None:
        duplicates(await self._table.insert([{"_id": guid(shape), "shape": shape, "url": url}]))

    async def some(self, limit: int) -> list[Document]:
        return await self._table.find({}, sort=[("shape", 1)], limit=limit)
