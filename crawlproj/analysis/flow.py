"""The state-flow graph in memory, with its screens and the shortest way to every state."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from math import inf
from typing import Self

from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.ids import guid

_STATE_FIELDS = ("url", "title", "depth", "initial", "errors", "screen", "screen_name")
_TRANSITION_FIELDS = ("source", "target", "event", "element", "steps", "errors", "hidden_state")
_INSTRUCTIONS = {
    "click": "click {name}",
    "dblclick": "double-click {name}",
    "contextmenu": "right-click {name}",
    "hover": "hover over {name}",
    "leave": "move the pointer away",
    "focus": "go to the field {name}",
    "fill": "type {value} into {name}",
    "select": "choose {value} in {name}",
    "check": "tick {name}",
    "press": "press {value}",
    "wait": "wait a few seconds",
}


class Flow:
    def __init__(self, states: list[Document], transitions: list[Document]) -> None:
        self.states = {state["_id"]: state for state in states}
        # A crawl under way may have stored a transition before its target.
        self.transitions = sorted(
            (
                edge
                for edge in transitions
                if self.states.keys() >= {edge["source"], edge["target"]}
            ),
            key=lambda edge: edge["_id"],
        )
        self.reached_by: dict[bytes, Document] = {}
        self.clicks = {id: 0 for id, state in sorted(self.states.items()) if state["initial"]}
        # What depends on hidden state may not happen again, so it is the last resort.
        self._spread([edge for edge in self.transitions if not edge.get("hidden_state")])
        self._spread(self.transitions)

    def _spread(self, edges: list[Document]) -> None:
        exits = defaultdict(list)
        for edge in edges:
            exits[edge["source"]].append(edge)
        queue = list(self.clicks)
        for state in queue:
            for edge in exits[state]:
                if edge["target"] not in self.clicks:
                    self.clicks[edge["target"]] = self.clicks[state] + 1
                    self.reached_by[edge["target"]] = edge
                    queue.append(edge["target"])

    @classmethod
    async def load(
        cls,
        subject: Subject,
        state_fields: Sequence[str] = (),
        transition_fields: Sequence[str] = (),
    ) -> Self:
        """Reads the given fields beside the usual ones."""

        async def read(collection: str, *fields: str) -> list[Document]:
            batches = subject.findings.scan({}, fields, collection)
            return [row async for batch in batches for row in batch]

        return cls(
            await read("states", *_STATE_FIELDS, *state_fields),
            await read("transitions", *_TRANSITION_FIELDS, *transition_fields),
        )

    def route_to(self, state: bytes) -> list[Document]:
        """The fewest transitions from an initial state."""
        route = []
        while edge := self.reached_by.get(state):
            route.append(edge)
            state = edge["source"]
        return route[::-1]

    @cached_property
    def screens(self) -> dict[bytes, list[Document]]:
        """Each screen's states. Both come nearest first, and a screen's first stands for it."""
        screens: dict[bytes, list[Document]] = {}
        for id in sorted(self.states, key=lambda id: (self.clicks.get(id, inf), id)):
            screens.setdefault(screen_of(self.states[id]), []).append(self.states[id])
        return screens


def screen_of(state: Document) -> bytes:
    """Format 1 knew no screens, so there the URL and the title stand for one."""
    return state.get("screen") or guid(f"{state['url']} {state['title']}")


def name_of(state: Document) -> str:
    return str(state.get("screen_name") or state["title"] or state["url"])


def describe(transition: Document) -> str:
    """What a person does to follow a transition, such as `type sample into Search, press Enter`."""
    element, steps = transition["element"], transition["steps"]
    instructions = []
    for step in steps:
        is_own = step["selector"] == element["selector"]
        name = step.get("name") or (is_own and element["text"]) or step["selector"]
        value = step.get("option") or step["value"]
        instructions.append(_INSTRUCTIONS[step["action"]].format(name=name, value=value))
    return ", ".join(instructions)
