"""The states of one application as far as walking goes: what each offers, and the ways between."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

from crawlproj.states.rows import Row, RowCache
from crawlproj.states.screens import Screen
from crawlproj.store.connection import Document
from crawlproj.store.exploration import ProgressTable
from crawlproj.store.ids import guid

_CACHED_CANDIDATES = 30_000
# A longer search, or a longer way, would cost more than starting again from a reset.
_NEARBY_STATES = 2000
_NEARBY_EVENTS = 8
_EVENTS_PER_LOAD = 4


class Candidate(NamedTuple):
    """An event that a state offers, as the agent lists it."""

    key: str  # the event and its element's place in this state
    control: str
    family: str
    group: str  # shared by neighbours that look alike, such as the entries of a menu
    tier: int
    is_row: bool
    label: str


@dataclass(eq=False)
class Node(Row):
    """Its name is the state's id in hexadecimal."""

    url: str
    screen: Screen
    candidates: list[Candidate]
    way_in: tuple[str, str] | None  # the source and key of its shortest known route's last step
    depth: int
    lines: int
    growth: tuple[str, int]  # the family that made a list grow on the way here, and how often
    after_write: bool
    is_stuck: bool  # it may be waiting for the answer to a write, so it fires only its own controls
    needs_whole_route: bool = False
    opens_by_url: bool | None = None  # None until that has been tried
    exits: dict[str, str] = field(default_factory=dict)  # where each fired key first led
    detours: list[str] = field(default_factory=list)  # keys with the other places that they led to

    @cached_property
    def by_key(self) -> dict[str, Candidate]:
        return {candidate.key: candidate for candidate in self.candidates}

    @cached_property
    def by_control(self) -> dict[str, Candidate]:
        return {candidate.control: candidate for candidate in reversed(self.candidates)}

    def document(self) -> Document:
        return {**super().document(), "exits": list(self.exits.items())}

    @classmethod
    def from_document(cls, document: Document) -> Self:
        node = super().from_document(document)
        node.screen = Screen(*document["screen"])
        node.candidates = [Candidate(*candidate) for candidate in document["candidates"]]
        node.exits = dict(document["exits"])
        return node


class Step(NamedTuple):
    source: Node
    key: str


def transition_id(source: str, key: str, target: str) -> bytes:
    return guid(f"{source} {key} {target}")


class ExploredGraph(RowCache[Node]):
    def __init__(self, table: ProgressTable) -> None:
        super().__init__(table, Node, _CACHED_CANDIDATES, lambda node: 20 + len(node.candidates))

    async def path_nearby(self, start: Node, is_goal: Callable[[Node], bool]) -> list[Step]:
        """The fewest known steps to another state that is a goal. Empty if none is near."""
        seen = {start.name}
        queue: deque[tuple[Node, list[Step], int]] = deque([(start, [], 0)])
        while queue and len(seen) < _NEARBY_STATES:
            node, path, cost = queue.popleft()
            exits = {name: key for key, name in node.exits.items() if name not in seen}
            seen.update(exits)
            targets = await self.get_many(exits)
            for target in targets.values():
                further = cost + (1 if target.url == node.url else _EVENTS_PER_LOAD)
                if further <= _NEARBY_EVENTS:
                    longer = [*path, Step(node, exits[target.name])]
                    if is_goal(target):
                        return longer
                    queue.append((target, longer, further))
        return []

    async def route_to(self, goal: Node, *, tries_urls: bool) -> tuple[Node, list[Step]]:
        """Where to begin after a reset, and the steps from there.

        That is the last state on the way which its URL opens, or else the seed's. `tries_urls`
        also accepts a URL that has yet to be tried.
        """
        node, steps = goal, []
        while node.way_in and (source := await self.get(node.way_in[0])):
            is_untried = node.opens_by_url is None and node.url != source.url
            if node.opens_by_url or (tries_urls and is_untried):
                break
            steps.append(Step(source, node.way_in[1]))
            node = source
        return node, steps[::-1]
