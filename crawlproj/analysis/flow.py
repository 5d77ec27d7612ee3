"""The state-flow graph in memory, with the shortest way to every state."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from crawlproj.analysis.measures import matrix_of_pairs, shortest_paths
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document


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
        nodes = {id: node for node, id in enumerate(self.states)}
        edges = {(nodes[edge["source"]], nodes[edge["target"]]): edge for edge in self.transitions}
        pairs = np.array(list(edges), np.int32).reshape(-1, 2)
        graph = matrix_of_pairs(len(nodes), pairs[:, 0], pairs[:, 1])
        initial = np.flatnonzero([state["initial"] for state in states])
        before = shortest_paths(graph, initial, graph.data)[1].tolist()
        self.reached_by: dict[bytes, Document] = {
            id: edges[before[node], node] for id, node in nodes.items() if before[node] >= 0
        }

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
            await read("states", "url", "title", "depth", "initial", "errors", *state_fields),
            await read(
                "transitions",
                "source",
                "target",
                "event",
                "element",
                "steps",
                "errors",
                *transition_fields,
            ),
        )

    def route_to(self, state: bytes) -> list[Document]:
        """The fewest transitions from an initial state."""
        route = []
        while edge := self.reached_by.get(state):
            route.append(edge)
            state = edge["source"]
        return route[::-1]


def describe(transition: Document) -> str:
    """What a person does to follow a transition, such as `click "Save" (#save)`."""
    element = transition["element"]
    name = (
        f'"{element["text"]}" ({element["selector"]})' if element["text"] else element["selector"]
    )
    words = [
        f'{step["action"]} {step["selector"]} with "{step["value"]}"'
        for step in transition.get("steps", [])
        if step.get("value") is not None
    ]
    return ", ".join([*words, f"{transition['event']} {name}"])
