"""The `hosts` collection: one document per origin, with its address and whether it has work.

`stamp` grows whenever another worker adds work. A host is marked idle only if its stamp is
the one that was read before its frontier was found empty.
"""

from collections.abc import Iterable, Mapping

from pymongo import IndexModel, UpdateOne

from crawlproj.store.connection import Document, Table, duplicates
from crawlproj.store.ids import guid

INDEXES = [
    IndexModel([("todo", 1), ("_id", 1)], partialFilterExpression={"todo": {"$gt": 0}}),
    IndexModel("site", sparse=True),
]
_SCHEDULING_FIELDS = (
    *("origin", "site", "stamp", "ip", "bound_until"),
    *("due", "gap", "given_up", "witness", "shelved"),
)


class HostsTable:
    def __init__(self, table: Table, pass_number: int) -> None:
        self._table = table
        self._pass = pass_number

    async def _split(self, origins: Iterable[str]) -> tuple[dict[bytes, str], dict[bytes, str]]:
        """The origins that have no document yet, and those that have one, by id."""
        new = {guid(origin): origin for origin in origins}
        rows = await self._table.find({"_id": {"$in": list(new)}}, ["_id"]) if new else []
        return new, {row["_id"]: new.pop(row["_id"]) for row in rows}

    def _document(self, id: bytes, origin: str) -> Document:
        return {"_id": id, "origin": origin, "todo": self._pass, "stamp": 0}

    async def announce_work(self, origins: Iterable[str]) -> None:
        new, existing = await self._split(origins)
        duplicates(await self._table.insert([self._document(*host) for host in new.items()]))
        if existing:
            change = {"$max": {"todo": self._pass}, "$inc": {"stamp": 1}}
            await self._table.update({"_id": {"$in": list(existing)}}, change)

    async def announce_if_idle(self, origins: set[str]) -> None:
        query = {"_id": {"$in": [guid(origin) for origin in origins]}, "todo": self._pass}
        if origins:
            await self.announce_work(
                origins - {row["origin"] for row in await self._table.find(query, ["origin"])}
            )

    async def announce_all(self) -> None:
        await self._table.update({}, {"$set": {"todo": self._pass}, "$inc": {"stamp": 1}})

    async def add_roots(self, roots: Mapping[str, tuple[str, set[str]]], *, seeded: bool) -> None:
        """Record the site and the folders that each origin brings into scope.

        `seeded` tells the hosts that the user named from those that a seed redirects to.
        """
        new, existing = await self._split(roots)
        documents = [
            {
                **self._document(id, origin),
                "site": roots[origin][0],
                "folders": list(roots[origin][1]),
                "seeded": seeded,
            }
            for id, origin in new.items()
        ]
        for index in duplicates(await self._table.insert(documents)):
            existing[documents[index]["_id"]] = documents[index]["origin"]
        changes = [
            UpdateOne(
                {"_id": id},
                {
                    "$set": {"site": roots[origin][0]},
                    "$addToSet": {"folders": {"$each": list(roots[origin][1])}},
                    "$max": {"todo": self._pass, "seeded": seeded},
                    "$inc": {"stamp": 1},
                },
            )
            for id, origin in existing.items()
        ]
        duplicates(await self._table.write(changes))

    async def roots(self, sites: Iterable[str]) -> list[Document]:
        return await self._table.find({"site": {"$in": list(sites)}}, ("origin", "site", "folders"))

    async def any_seeded(self, origins: Iterable[str]) -> bool:
        return bool(
            await self._table.count({"_id": {"$in": [guid(o) for o in origins]}, "seeded": True})
        )

    async def with_work(self, after: bytes, crowded: list[str], limit: int) -> list[Document]:
        """The next hosts with work in id order, leaving out those on crowded addresses."""
        query = {"todo": self._pass, "_id": {"$gt": after}, "ip": {"$nin": crowded}}
        return await self._table.find(
            query,
            _SCHEDULING_FIELDS,
            sort=[("_id", 1)],
            limit=limit,
            hint=INDEXES[0].document["name"],
        )

    async def read(self, origins: Iterable[str]) -> list[Document]:
        ids = [guid(origin) for origin in origins]
        return await self._table.find({"_id": {"$in": ids}}, _SCHEDULING_FIELDS) if ids else []

    async def save(self, changes: Iterable[tuple[str, str | None, Document]]) -> None:
        """Set fields of hosts, each only while it is still bound to the given address."""
        updates = [
            UpdateOne({"_id": guid(origin), "ip": ip}, {"$set": new}) for origin, ip, new in changes
        ]
        duplicates(await self._table.write(updates))

    async def mark_idle(self, stamps: Mapping[str, int]) -> None:
        updates = [
            UpdateOne(
                {"_id": guid(origin), "stamp": stamp, "todo": self._pass}, {"$unset": {"todo": ""}}
            )
            for origin, stamp in stamps.items()
        ]
        duplicates(await self._table.write(updates))
