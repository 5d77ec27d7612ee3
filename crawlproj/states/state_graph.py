"""What is known of one application: its states, their ways out, and what is left to try.

All of it is in MongoDB. A bounded cache serves the walks, and writes are buffered: a state is
stored before the transition to it, and that before its candidate is called tried.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from cachetools import LRUCache

from crawlproj.store.connection import Document
from crawlproj.store.exploration import ExplorationTable

_CACHED_CANDIDATES = 20_000
_FLUSH_BYTES = 1024 * 1024
# A longer search would cost more than starting again from the seed.
_NEARBY_STATES = 2000


@dataclass(eq=False)
class Node:
    """A state, as far as walking through it goes."""

    state: bytes
    candidates: dict[str, Document]  # by key: the untried, and those that lead somewhere
    untried: list[str]
    way_in: tuple[bytes, str] | None  # how it was first reached
    tier: int  # lower tiers are explored first
    shape: bytes
    size: int
    growth: int  # how often a list has grown on the way here
    depth: int
    exits: dict[str, bytes] = field(default_factory=dict)
    misses: int = 0

    def document(self) -> Document:
        return {
            **vars(self),
            "candidates": list(self.candidates.values()),
            "exits": list(self.exits.items()),
        }

    @classmethod
    def from_document(cls, row: Document) -> Node:
        node = cls(**{name: row[name] for name in cls.__dataclass_fields__})
        node.candidates = {candidate["key"]: candidate for candidate in row["candidates"]}
        node.exits = dict(row["exits"])
        return node


class ExploredGraph:
    def __init__(self, table: ExplorationTable, is_budget_short: Callable[[], bool]) -> None:
        self._table = table
        self._is_budget_short = is_budget_short
        self._cache: LRUCache[bytes, Node] = LRUCache(
            _CACHED_CANDIDATES, lambda node: 10 + len(node.candidates)
        )
        self._changed: dict[bytes, Node] = {}
        self._writing: dict[bytes, Node] = {}
        self._states: list[Document] = []
        self._transitions: list[Document] = []
        self._buffered_bytes = 0
        self._flushing = asyncio.Lock()
        self._shapes: LRUCache[bytes, int] = LRUCache(4096)
        self._claims: set[tuple[bytes, str]] = set()
        self._tier = 0
        self._is_all_cached = False

    async def open(self) -> None:
        self._is_all_cached = not await self._table.has_nodes()

    async def node(self, state: bytes) -> Node | None:
        if (node := self._in_memory(state)) is None and not self._is_all_cached:
            row = await self._table.read_node(state)
            if (node := self._in_memory(state)) is None and row:
                node = self._keep(Node.from_document(row))
        return node

    def _in_memory(self, state: bytes) -> Node | None:
        return self._changed.get(state) or self._writing.get(state) or self._cache.get(state)

    def _keep(self, node: Node) -> Node:
        if self._cache.currsize + 10 + len(node.candidates) > _CACHED_CANDIDATES:
            self._is_all_cached = False
        self._cache[node.state] = node
        return node

    def tier_for(self, shape: bytes) -> int:
        """Screens of a much-seen shape wait, so that one endless family cannot take the budget."""
        count = self._shapes[shape] = self._shapes.get(shape, 0) + 1
        return (count // 50).bit_length()

    def add(self, node: Node, state: Document) -> None:
        self._changed[node.state] = self._keep(node)
        self._tier = min(self._tier, node.tier)
        self._states.append(state)
        self._buffered_bytes += (
            len(state["dom"]) + len(state["text"]) + len(state["screenshot"] or b"")
        )

    def claim(self, node: Node) -> str | None:
        """A candidate that no tab has tried or is trying."""
        if (key := self._unclaimed(node)) is not None:
            self._claims.add((node.state, key))
        return key

    def _unclaimed(self, node: Node) -> str | None:
        # Waiting costs a reset for each state that is found and left, so it begins late.
        keys = () if node.tier > self._tier and self._is_budget_short() else node.untried
        return next((key for key in keys if (node.state, key) not in self._claims), None)

    def release(self, node: Node, key: str) -> None:
        self._claims.discard((node.state, key))

    def record(
        self, node: Node, key: str, target: bytes | None, transition: Document | None
    ) -> None:
        if key in node.untried:
            node.untried.remove(key)
        if target and target != node.state:
            node.exits[key] = target
        else:
            node.exits.pop(key, None)
        if transition:
            self._transitions.append(transition)
        self.touch(node)

    def touch(self, node: Node) -> None:
        self._changed[node.state] = node

    async def path_to_work(
        self, start: Node, goal: bytes | None = None
    ) -> list[tuple[bytes, str]] | None:
        """The shortest known way to a goal, or else to the nearest state with work left."""
        ways: dict[bytes, tuple[bytes, str] | None] = {start.state: None}
        queue = deque([start.state])
        for _ in range(_NEARBY_STATES):
            if not queue or (node := await self.node(queue.popleft())) is None:
                break
            if node.state == goal if goal else self._unclaimed(node) is not None:
                path, state = [], node.state
                while way := ways[state]:
                    path.append(way)
                    state = way[0]
                return path[::-1]
            for key, target in node.exits.items():
                if target not in ways:
                    ways[target] = node.state, key
                    queue.append(target)
        return None

    async def first_path_to(self, node: Node) -> list[tuple[bytes, str]]:
        path = []
        while node.way_in and (parent := await self.node(node.way_in[0])):
            path.append((node.way_in[0], node.way_in[1]))
            node = parent
        return path[::-1]

    async def next_with_work(self) -> Node | None:
        await self.flush()
        for row in await self._table.nodes_with_work(len(self._claims) + 1):
            if (node := await self.node(row["state"])) and node.untried:
                self._tier = node.tier
                if self._unclaimed(node) is not None:
                    return node
        return None

    @property
    def is_full(self) -> bool:
        return (
            self._buffered_bytes > _FLUSH_BYTES or len(self._changed) + len(self._transitions) > 500
        )

    async def flush(self) -> None:
        async with self._flushing:
            states, transitions, self._writing = self._states, self._transitions, self._changed
            self._states, self._transitions, self._changed, self._buffered_bytes = [], [], {}, 0
            await self._table.write(
                states, transitions, [node.document() for node in self._writing.values()]
            )
            self._writing = {}
