"""Writes a state-flow graph. `nodes` holds what one seed's exploration has left to try."""

from collections.abc import Sequence

from pymongo import IndexModel, UpdateOne

from crawlproj.store.connection import Document, Table, duplicates
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.ids import guid
from crawlproj.store.states import TRANSITION_INDEXES

_NODE_INDEXES = [IndexModel([("seed", 1), ("pass", 1), ("waiting", 1)])]


class ExplorationTable:
    def __init__(self, store: CrawlStore, seed: bytes, pass_number: int, fence: int) -> None:
        self._graph = store.state_graph
        self._nodes = store.table("nodes")
        self._own = {"seed": seed, "pass": pass_number}
        self._pass = pass_number
        self._fence = fence

    async def prepare(self) -> None:
        await self._nodes.run(lambda: self._nodes.collection.create_indexes(_NODE_INDEXES))
        transitions = self._graph.transitions
        await transitions.run(lambda: transitions.collection.create_indexes(TRANSITION_INDEXES))

    def _node_id(self, state: bytes) -> bytes:
        return guid(f"{self._own} {state.hex()}")

    async def has_nodes(self) -> bool:
        return bool(await self._nodes.find(self._own, ["_id"], limit=1))

    async def read_node(self, state: bytes) -> Document | None:
        return next(iter(await self._nodes.find({"_id": self._node_id(state)})), None)

    async def nodes_with_work(self, limit: int) -> list[Document]:
        query = {**self._own, "waiting": {"$gte": 0}}
        return await self._nodes.find(query, ["state"], sort=[("waiting", 1)], limit=limit)

    async def noise(self) -> list[Document] | None:
        """What was found to differ between two loads of the seed, if that has been tried."""
        row = await self.read_node(b"")
        return row["noise"] if row else None

    async def save_noise(self, noise: list[Document]) -> None:
        await self._nodes.insert([{"_id": self._node_id(b""), "pass": self._pass, "noise": noise}])

    async def write(
        self, states: Sequence[Document], transitions: Sequence[Document], nodes: Sequence[Document]
    ) -> None:
        """Each step is stored before the one that leads to it, so a crash leaves no loose end."""
        stamp = {"pass": self._pass, "fence": self._fence}
        rows = [
            {
                **node,
                **self._own,
                "_id": self._node_id(node["state"]),
                "untried": list(node["untried"]),
                "waiting": node["tier"] if node["untried"] else None,
            }
            for node in nodes
        ]
        await self._save(self._graph.states, states, stamp)
        await self._save(self._graph.transitions, transitions, stamp)
        # New nodes first: a tried candidate must never point to one that is missing.
        fresh = {state["_id"] for state in states}
        await self._nodes.insert(
            [
                {
                    **row,
                    "untried": [c["key"] for c in row["candidates"]],
                    "exits": [],
                    "waiting": row["tier"],
                    **stamp,
                }
                for row in rows
                if row["state"] in fresh
            ]
        )
        await self._save(self._nodes, rows, stamp)

    async def _save(self, table: Table, documents: Sequence[Document], stamp: Document) -> None:
        await _save_fenced(table, [{**document, **stamp} for document in documents])


async def write_graph(
    store: CrawlStore, states: Sequence[Document], transitions: Sequence[Document]
) -> None:
    """States come first, so that a crash leaves no transition without its ends."""
    await _save_fenced(store.state_graph.states, states)
    await _save_fenced(store.state_graph.transitions, transitions)


def graph_bytes(item: Document) -> int:
    """About how much memory a state or a transition takes while it waits to be written."""
    return 1000 + sum(len(item.get(name) or "") for name in ("dom", "text", "screenshot"))


async def _save_fenced(table: Table, documents: Sequence[Document]) -> None:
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


async def close_graph(store: CrawlStore, pass_number: int, *, complete: bool) -> Document:
    """Set each state's true depth, drop what a complete pass did not meet, and count the rest."""
    graph = store.state_graph
    if complete:
        for table in (graph.transitions, graph.states):
            await table.delete({"pass": {"$lt": pass_number}})
    await store.table("nodes").delete({"pass": {"$lt": pass_number}})
    level, depth = await graph.initial_states(), 0
    seen = set(level)
    while level:
        await graph.states.update(
            {"_id": {"$in": level}, "depth": {"$ne": depth}}, {"$set": {"depth": depth}}
        )
        edges = await graph.transitions.find({"source": {"$in": level}}, ["target"])
        level, depth = list({edge["target"] for edge in edges} - seen), depth + 1
        seen.update(level)
    return {
        "states": await count_states(store, pass_number),
        "transitions": await graph.transitions.count({"pass": pass_number}),
    }


async def held_back(store: CrawlStore, limit: int) -> list[str]:
    """The endpoints that events tried to write to, most often tried first, then by name."""
    endpoint = {"$concat": ["$blocked.method", " ", {"$first": {"$split": ["$blocked.url", "?"]}}]}
    rows = await store.state_graph.transitions.aggregate(
        [
            {"$unwind": "$blocked"},
            {"$group": {"_id": endpoint, "tries": {"$sum": 1}}},
            {"$sort": {"tries": -1, "_id": 1}},
            {"$limit": limit},
        ]
    )
    return [row["_id"] for row in rows]
