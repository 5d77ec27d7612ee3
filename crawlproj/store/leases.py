"""The `workers` and `leases` collections.

A worker's document is its heartbeat, on the server's clock, and its leases last as long as
that document does. Renewing and evicting are both conditional on it, so exactly one wins.
"""

from collections.abc import Iterable, Mapping

from pymongo import IndexModel, UpdateOne

from crawlproj.store.connection import Document, Table, duplicates
from crawlproj.store.ids import guid

INDEXES = [IndexModel("worker")]
_NOW = {"$divide": [{"$toLong": "$$NOW"}, 1000]}


class WorkersTable:
    def __init__(self, table: Table) -> None:
        self._table = table

    async def beat(
        self, worker: bytes, seconds: float, report: Document, *, first: bool
    ) -> float | None:
        """Renew a worker. Returns the server's time, or None if the worker was evicted."""
        fields = {name: {"$literal": value} for name, value in report.items()}
        change = {**fields, "seen": _NOW, "expires": {"$add": [_NOW, seconds]}}
        row = await self._table.change_one({"_id": worker}, [{"$set": change}], upsert=first)
        return float(row["seen"]) if row else None

    async def all(self) -> list[Document]:
        return await self._table.aggregate([{"$set": {"expired": {"$lt": ["$expires", _NOW]}}}])

    async def remove(self, worker: bytes, *, unless_renewed_since: float | None = None) -> bool:
        condition = {} if unless_renewed_since is None else {"seen": unless_renewed_since}
        return bool(await self._table.delete({"_id": worker, **condition}))


class LeasesTable:
    """A released lease keeps its document, which tells the next holder to wait a full delay."""

    def __init__(self, table: Table) -> None:
        self._table = table

    async def read(self, ips: Iterable[str]) -> dict[str, Document]:
        rows = await self._table.find({"_id": {"$in": [guid(ip) for ip in ips]}})
        return {row["ip"]: row for row in rows}

    async def claim(self, worker: bytes, holders: Mapping[str, Document | None]) -> None:
        """Try to take addresses, each only if its lease is still as it was read."""
        new = [
            {"_id": guid(ip), "ip": ip, "worker": worker} for ip, old in holders.items() if not old
        ]
        duplicates(await self._table.insert(new))
        changes = [
            UpdateOne(
                {"_id": old["_id"], "worker": old["worker"]},
                {"$set": {"worker": worker, "wanted_by": None}},
            )
            for old in holders.values()
            if old
        ]
        duplicates(await self._table.write(changes))

    async def save(self, worker: bytes, dues: Mapping[str, float], *, release: bool) -> None:
        """Record until when addresses are paused, and perhaps give them up to whoever asked."""
        handover = (
            {"worker": {"$ifNull": ["$wanted_by", None]}, "wanted_by": None} if release else {}
        )
        changes = [
            UpdateOne({"_id": guid(ip), "worker": worker}, [{"$set": {"due": due, **handover}}])
            for ip, due in dues.items()
        ]
        duplicates(await self._table.write(changes))

    async def ask_for(self, worker: bytes, ips: Iterable[str]) -> None:
        query = {"_id": {"$in": [guid(ip) for ip in ips]}, "worker": {"$ne": worker}}
        await self._table.update(query, {"$set": {"wanted_by": worker}})

    async def held_by(self, worker: bytes) -> list[Document]:
        return await self._table.find({"worker": worker}, ("ip", "wanted_by"))
