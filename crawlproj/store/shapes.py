"""The `shapes` collection: what a pass has learnt of each host's traps, for a run that resumes."""

from collections.abc import Mapping

from pymongo import UpdateOne

from crawlproj.store.connection import Document, Table, duplicates
from crawlproj.store.ids import guid


class ShapesTable:
    def __init__(self, table: Table, pass_number: int) -> None:
        self._table = table
        self._pass = pass_number

    async def read(self, origin: str) -> Document | None:
        rows = await self._table.find({"_id": guid(origin), "pass": self._pass})
        return rows[0] if rows else None

    async def write(self, sites: Mapping[str, Document]) -> None:
        changes = [
            UpdateOne(
                {"_id": guid(origin)},
                {"$set": {"origin": origin, "pass": self._pass, **site}},
                upsert=True,
            )
            for origin, site in sites.items()
        ]
        duplicates(await self._table.write(changes))
