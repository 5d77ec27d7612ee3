"""Writes a state-flow graph, and keeps the progress of each seed's exploration beside it."""

import asyncio
from base64 import b64decode
from collections.abc import Callable, Iterable, Sequence
from compression import zstd

from pymongo import IndexModel, UpdateOne

from crawlproj.store.connection import Document, Table, duplicates
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.ids import guid
from crawlproj.store.states import TRANSITION_INDEXES

# The statuses of a control.
WAITING = "waiting"
FIRED = "fired"
SAMPLED = "sampled"  # left out, since enough of its family were fired
UNREACHABLE = "unreachable"

_OWN = [("seed", 1), ("pass", 1)]
_PROGRESS_INDEXES = {
    "nodes": _OWN,
    "controls": [*_OWN, ("status", 1), ("tier", 1), ("order", 1)],
    "families": _OWN,
    "walks": [*_OWN, ("verified", 1), ("order", 1)],
}
_PACKERS: dict[str, Callable[[str], bytes]] = {
    **dict.fromkeys(("_id", "screen", "source", "target"), bytes.fromhex),
    "dom": lambda html: zstd.compress(html.encode()),
    "screenshot": b64decode,
}
NOISE = "noise"  # the name of the row in `nodes` that holds what differs between loads


class ProgressTable:
    """The rows of one collection that belong to one seed and pass. Each has a `name`."""

    def __init__(self, table: Table, own: Document, fence: int) -> None:
        self._table = table
        self._own = own
        self._fence = fence

    def _id_of(self, name: str) -> bytes:
        return guid(f"{self._own} {name}")

    async def count(self) -> int:
        return await self._table.count(self._own)

    async def read(self, names: Iterable[str]) -> list[Document]:
        return await self._table.find({"_id": {"$in": [self._id_of(name) for name in names]}})

    async def first(self, query: Document, order: Sequence[str], limit: int) -> list[Document]:
        sort = [(field, 1) for field in order]
        return await self._table.find({**self._own, **query}, sort=sort, limit=limit)

    def _stamped(self, rows: Iterable[Document]) -> list[Document]:
        stamp = {**self._own, "fence": self._fence}
        return [{**row, **stamp, "_id": self._id_of(row["name"])} for row in rows]

    async def add(self, rows: Iterable[Document]) -> None:
        """Rows that are there already stay as they are."""
        duplicates(await self._table.insert(self._stamped(rows)))

    async def save(self, rows: Iterable[Document]) -> None:
        await _save_fenced(self._table, self._stamped(rows))


class ExplorationTables:
    def __init__(self, store: CrawlStore, seed: bytes, pass_number: int, fence: int) -> None:
        self._store = store
        self._own = {"seed": seed, "pass": pass_number}
        self.stamp = {"pass": pass_number, "fence": fence}
        self.nodes, self.controls, self.families, self.walks = (
            ProgressTable(store.table(name), self._own, fence) for name in _PROGRESS_INDEXES
        )

    async def prepare(self) -> None:
        async def create(table: Table, indexes: list[IndexModel]) -> None:
            await table.run(lambda: table.collection.create_indexes(indexes))

        await asyncio.gather(
            create(self._store.state_graph.transitions, TRANSITION_INDEXES),
            *(
                create(self._store.table(name), [IndexModel(keys)])
                for name, keys in _PROGRESS_INDEXES.items()
            ),
        )
        await self._restart_format_1()

    async def _restart_format_1(self) -> None:
        """Format 1 knew no controls, so a seed that it left unfinished is explored anew.

        What it found is counted to the pass before: that stays until a complete pass replaces it.
        """
        nodes, graph = self._store.table("nodes"), self._store.state_graph
        earlier = {"$set": {"pass": self.stamp["pass"] - 1}}
        old = {**self._own, "name": {"$exists": False}}
        while rows := await nodes.find(old, ["state"], limit=1000):
            states = {"$in": [row["state"] for row in rows]}
            await graph.states.update({"_id": states}, earlier)
            await graph.transitions.update({"source": states}, earlier)
            await nodes.delete({"_id": {"$in": [row["_id"] for row in rows]}})

    async def noise(self) -> list[Document] | None:
        """What was found to differ between two loads of the seed, if that has been tried."""
        return next((row["rules"] for row in await self.nodes.read([NOISE])), None)

    async def save_noise(self, rules: list[Document]) -> None:
        await self.nodes.add([{"name": NOISE, "rules": rules}])

    async def transitions(self, ids: Sequence[bytes]) -> dict[bytes, Document]:
        query = {"_id": {"$in": list(ids)}}
        rows = await self._store.state_graph.transitions.find(query, ["steps", "source", "target"])
        return {row["_id"]: row for row in rows}


async def write_graph(
    store: CrawlStore, states: Sequence[Document], transitions: Sequence[Document]
) -> None:
    """States come first, so that a crash leaves no transition without its ends."""
    await _save_fenced(store.state_graph.states, map(_packed, states))
    await _save_fenced(store.state_graph.transitions, map(_packed, transitions))


def _packed(item: Document) -> Document:
    """An item has only text, so that any feed can hold it. Its document is more compact."""
    packed = {name: pack(item[name]) for name, pack in _PACKERS.items() if item.get(name)}
    return {**item, **packed}


def graph_bytes(item: Document) -> int:
    """About how much memory a state or a transition takes while it waits to be written."""
    return 1000 + sum(len(item.get(name) or "") for name in ("dom", "text", "screenshot"))


async def _save_fenced(table: Table, documents: Iterable[Document]) -> None:
    """A worker that has lost its lease cannot overwrite what its successor wrote."""
    changes = []
    for document in documents:
        fields = {name: value for name, value in document.items() if name != "_id"}
        change = {"$set": fields}
        if "initial" in fields:  # one seed's start may be another's inner state
            change["$max"] = {"initial": fields.pop("initial")}
        condition = {"_id": document["_id"], "fence": {"$lte": document["fence"]}}
        changes.append(UpdateOne(condition, change, upsert=True))
    duplicates(await table.write(changes))


async def count_states(store: CrawlStore, pass_number: int) -> int:
    return await store.state_graph.states.count({"pass": pass_number})


async def close_graph(store: CrawlStore, pass_number: int, *, complete: bool) -> None:
    """Set each state's true depth, and drop what a complete pass did not meet."""
    graph = store.state_graph
    if complete:
        for table in (graph.transitions, graph.states):
            await table.delete({"pass": {"$lt": pass_number}})
    for name in _PROGRESS_INDEXES:
        await store.table(name).delete({"pass": {"$lt": pass_number}})
    level, depth = await graph.initial_states(), 0
    seen = set(level)
    while level:
        await graph.states.update(
            {"_id": {"$in": level}, "depth": {"$ne": depth}}, {"$set": {"depth": depth}}
        )
        edges = await graph.transitions.find({"source": {"$in": level}}, ["target"])
        level, depth = list({edge["target"] for edge in edges} - seen), depth + 1
        seen.update(level)


async def read_verified_walks(store: CrawlStore, pass_number: int) -> list[Document]:
    """Each as far as its last verified test, with the rules on `noise` of its seed."""
    rows = await store.table("nodes").find({"pass": pass_number, "name": NOISE})
    noise = {row["seed"]: row["rules"] for row in rows}
    query = {"pass": pass_number, "verified": {"$gt": 0}}
    walks = []
    for walk in await store.table("walks").find(query, sort=[("seed", 1), ("order", 1)]):
        if tests := [position for position in walk["tests"] if position < walk["verified"]]:
            walk.update(tests=tests, transitions=walk["transitions"][: tests[-1] + 1])
            walks.append(
                {**walk, "start": bytes.fromhex(walk["start"]), "noise": noise[walk["seed"]]}
            )
    return walks
