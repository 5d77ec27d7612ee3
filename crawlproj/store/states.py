"""The `states` and `transitions` collections, and the questions that their graph answers."""

from collections.abc import Iterable

from pymongo import IndexModel

from crawlproj.store.connection import Document, Table

TRANSITION_INDEXES = [IndexModel("source"), IndexModel("target")]
MAX_TEXT = 100_000  # characters of `states.text`


class StateGraph:
    def __init__(self, states: Table, transitions: Table) -> None:
        self.states = states
        self.transitions = transitions

    async def edges_out(self, states: Iterable[bytes]) -> list[Document]:
        return await self.transitions.find({"source": {"$in": list(states)}}, sort=[("_id", 1)])

    async def edges_in(self, states: Iterable[bytes]) -> list[Document]:
        return await self.transitions.find({"target": {"$in": list(states)}}, sort=[("_id", 1)])

    async def initial_states(self) -> list[bytes]:
        return [row["_id"] for row in await self.states.find({"initial": True}, ["_id"])]

    async def shortest_path(self, sources: Iterable[bytes], target: bytes) -> list[Document] | None:
        """The fewest transitions from one of the sources to the target, if any lead there."""
        reached_by: dict[bytes, Document | None] = dict.fromkeys(sources)
        level = list(reached_by)
        while level and target not in reached_by:
            edges, level = await self.edges_out(level), []
            for edge in edges:
                if edge["target"] not in reached_by:
                    reached_by[edge["target"]] = edge
                    level.append(edge["target"])
        if target not in reached_by:
            return None
        path = []
        while (step := reached_by[target]) is not None:
            path.append(step)
            target = step["source"]
        return path[::-1]

    async def path_from_start(self, target: bytes) -> list[Document] | None:
        return await self.shortest_path(await self.initial_states(), target)
