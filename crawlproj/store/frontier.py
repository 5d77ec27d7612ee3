"""The `frontier` collection: every URL in scope, and whether this pass still has to see to it.

`todo` holds the number of the pass while there is work, so what an earlier pass left undone
needs no cleaning up. An entry of an earlier pass counts as unknown.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from pymongo import IndexModel, UpdateMany

from crawlproj.store.connection import Document, Table, duplicates
from crawlproj.store.entries import FIRST_RANK, UNLINKED, Entry, Lead

INDEXES = [
    IndexModel(
        [("todo", 1), ("origin", 1), ("rank", 1)], partialFilterExpression={"todo": {"$gt": 0}}
    )
]
_IDS_PER_QUERY = 20_000


class FrontierTable:
    def __init__(self, table: Table, pass_number: int) -> None:
        self._table = table
        self._pass = pass_number

    async def known(self, entries: Sequence[Entry]) -> dict[bytes, Lead | None]:
        """The stored lead of each entry that exists: None for one from an earlier pass."""
        found: dict[bytes, Lead | None] = {}
        for start in range(0, len(entries), _IDS_PER_QUERY):
            query = self._matching(entries[start : start + _IDS_PER_QUERY])
            for row in await self._table.find(query, ("pass", "depth", "marks"), hint="_id_"):
                current = row["pass"] >= self._pass
                found[row["_id"]] = Lead(row["depth"], frozenset(row["marks"])) if current else None
        return found

    async def add(self, new: Sequence[Entry], existing: Sequence[Entry]) -> None:
        """Store leads. An entry is to do again whenever its lead gets better."""
        raced = duplicates(await self._table.insert([self._document(entry) for entry in new]))
        groups: defaultdict[tuple[Lead, int], list[Entry]] = defaultdict(list)
        for entry in [*existing, *(new[index] for index in raced)]:
            groups[entry.lead, entry.rank].append(entry)
        changes = []
        for (lead, rank), group in groups.items():
            changes += self._updates(group, {"$lte": self._pass}, self._merge(lead, rank))
        duplicates(await self._table.write(changes))

    def _matching(self, entries: Sequence[Entry]) -> Document:
        query: Document = {"_id": {"$in": [entry.id for entry in entries]}}
        if self._table.is_sharded:
            query["origin"] = {"$in": list({entry.origin for entry in entries})}
        return query

    def _updates(
        self, entries: list[Entry], of_pass: object, change: list[Document]
    ) -> list[UpdateMany]:
        """On a cluster, one for each host: an update of several shards can miss a moving chunk."""
        groups: defaultdict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            groups[entry.origin if self._table.is_sharded else ""].append(entry)
        return [
            UpdateMany({**self._matching(group), "pass": of_pass}, change, hint="_id_")
            for group in groups.values()
        ]

    def _document(self, entry: Entry) -> Document:
        lead = entry.lead
        document = {
            "_id": entry.id,
            "url": entry.url,
            "origin": entry.origin,
            "pass": self._pass,
            "todo": self._pass,
            "rank": entry.rank,
            "depth": lead.depth,
            "marks": list(lead.marks),
        }
        if lead.label or lead.hops or entry.is_sitemap:
            document.update(
                label=lead.label, hops=lead.hops, start=lead.start, sitemap=entry.is_sitemap
            )
        if lead.source:
            document["source"] = lead.source
        return document

    def _merge(self, lead: Lead, rank: int) -> list[Document]:
        """`Lead.merged`, as one atomic update."""
        outdated = {"$lt": ["$pass", self._pass]}
        shorter = {"$or": [outdated, {"$lt": [lead.depth, "$depth"]}]}
        marks = {"$literal": list(lead.marks)}
        better = {"$or": [shorter, {"$not": {"$setIsSubset": [marks, "$marks"]}}]}
        path = {"depth": lead.depth, "label": lead.label, "hops": lead.hops, "start": lead.start}
        if lead.source:
            path["source"] = lead.source
        best_rank = {"$cond": [outdated, rank, {"$min": [rank, "$rank"]}]}
        fetched = {"$eq": ["$fetched", self._pass]}
        return [
            {
                "$set": {
                    **{
                        name: {"$cond": [shorter, {"$literal": value}, f"${name}"]}
                        for name, value in path.items()
                    },
                    "pass": self._pass,
                    "todo": {"$cond": [better, self._pass, "$todo"]},
                    "marks": {"$cond": [outdated, marks, {"$setUnion": [marks, "$marks"]}]},
                    "rank": {"$cond": [fetched, FIRST_RANK, best_rank]},
                }
            }
        ]

    async def next_entries(self, origin: str, held: Iterable[bytes], limit: int) -> list[Entry]:
        query = {"todo": self._pass, "origin": origin, "_id": {"$nin": list(held)}}
        rows = await self._table.find(
            query, sort=[("rank", 1)], limit=limit, hint=INDEXES[0].document["name"]
        )
        return [self._entry(row) for row in rows]

    async def whole_queues(self, origins: list[str], most: int) -> dict[str, list[Entry]]:
        """The queues, best first, of as many of these hosts as fit whole into one answer."""
        rows = await self._table.find(
            {"todo": self._pass, "origin": {"$in": origins}},
            sort=[("origin", 1), ("rank", 1)],
            limit=most,
            hint=INDEXES[0].document["name"],
        )
        cut_at = rows[-1]["origin"] if len(rows) == most else None
        queues: dict[str, list[Entry]] = {
            origin: [] for origin in origins if cut_at is None or origin < cut_at
        }
        for row in rows:
            if row["origin"] != cut_at:
                queues[row["origin"]].append(self._entry(row))
        return queues

    def _entry(self, row: Document) -> Entry:
        marks = frozenset(row["marks"])
        way = row.get("hops", 0), row.get("start"), row.get("source")
        lead = Lead(row["depth"], marks, row.get("label"), *way)
        entry = Entry(
            row["_id"], row["url"], row["origin"], row.get("sitemap", False), lead, row["rank"]
        )
        if row.get("fetched") == self._pass:
            entry.fetched_with = frozenset(row["fetched_with"])
        return entry

    async def acknowledge(self, entries: Iterable[Entry]) -> None:
        """Mark entries done, unless a better lead has come since they were seen to."""
        groups: defaultdict[tuple[int, frozenset[str], bool], list[Entry]] = defaultdict(list)
        for entry in entries:
            groups[entry.lead.depth, entry.lead.marks, entry.sent].append(entry)
        changes = []
        for (depth, marks, sent), group in groups.items():
            seen = {"$literal": list(marks)}
            current = {"$and": [{"$gte": ["$depth", depth]}, {"$setIsSubset": ["$marks", seen]}]}
            change: Document = {"todo": {"$cond": [current, "$$REMOVE", self._pass]}}
            if sent:
                change.update(fetched=self._pass, fetched_with=seen, rank=FIRST_RANK)
            changes += self._updates(group, self._pass, [{"$set": change}])
        duplicates(await self._table.write(changes))

    async def some_origins_with_work(self, but: Iterable[str]) -> set[str]:
        query = {"todo": self._pass, "origin": {"$nin": list(but)}}
        return {row["origin"] for row in await self._table.find(query, ["origin"], limit=200)}

    async def queued(self, limit: int) -> tuple[list[str], int]:
        """Some of the URLs that the pass has not come to, and how many there are."""
        query = {"todo": self._pass, "fetched": {"$ne": self._pass}, "sitemap": {"$ne": True}}
        rows = await self._table.find(query, ["url"], limit=limit)
        return [row["url"] for row in rows], await self._table.count(query)

    async def origins_with_work(self, among: list[str]) -> set[str]:
        """Which of these origins have entries to do."""
        query = {"todo": self._pass, "origin": {"$in": among}}
        return set(await self._table.run(lambda: self._table.collection.distinct("origin", query)))

    async def count_fetched(self, origins: list[str] | None = None) -> int:
        query: Document = {"fetched": self._pass, "sitemap": {"$ne": True}}
        return await self._table.count(query | ({"origin": {"$in": origins}} if origins else {}))

    async def index_fetched(self) -> None:
        """Only a limit per host has to count each host's pages, so only it pays for the index."""
        await self._table.run(
            lambda: self._table.collection.create_index([("origin", 1), ("fetched", 1)])
        )

    async def carry_over(self) -> None:
        """Queue all that the last pass knew: what it did not reach, then the longest unchecked."""
        waits = {"$and": [{"$gt": ["$fetched", 0]}, {"$ne": ["$sitemap", True]}]}
        unfetched = {"$cond": [{"$eq": ["$rank", FIRST_RANK]}, "$depth", "$rank"]}
        rank = {"$cond": [waits, {"$add": [4 * UNLINKED, "$fetched"]}, unfetched]}
        await self._table.update(
            {"pass": {"$gte": self._pass - 1}},
            [{"$set": {"pass": self._pass, "todo": self._pass, "rank": rank}}],
        )

    async def reopen(self, depth_limit: int | None, *, refetch: bool) -> None:
        """Queue again what a budget held back, and the pages at the old depth limit."""
        if refetch:
            await self._table.update({"pass": self._pass}, {"$unset": {"fetched": ""}})
        held_back: list[Document] = [{"fetched": {"$ne": self._pass}}]
        if depth_limit is not None:
            held_back.append({"depth": {"$gte": min(depth_limit, UNLINKED)}})
        await self._table.update(
            {"pass": self._pass, "$or": held_back}, {"$set": {"todo": self._pass}}
        )
