"""The result of an analysis: arrays with a place for each page, which is called its node.

Questions read these, not the copies of the figures in `pages`. So they get the same answers from an
analysis that could not be stored, as for a user who may only read.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crawlproj.analysis.arrays import NODE, NOT_APPLICABLE, Array
from crawlproj.store.connection import Document
from crawlproj.store.figures import PART_BYTES, Figures

FIGURES = ("inlinks", "pagerank", "component", "depth")
# What every question needs. The edges are many times as large, and are read when asked for.
NODE_ARRAYS = ("ids", "by_id", "redirects", *FIGURES)
EDGE_ARRAYS = ("links_starts", "links_sources", "uses_starts", "uses_sources")
_TYPES: dict[str, str] = {"ids": "S16", "redirects": "?", "pagerank": "<f8"}
_NODES_PER_PART = PART_BYTES // NODE.itemsize

Kind = Literal["links", "uses"]


class Sources(NamedTuple):
    ids: list[bytes]
    total: int


class Results:
    """The sources of node n are `sources[starts[n]:starts[n + 1]]`, best ranked first."""

    def __init__(self, figures: Figures, record: Document, arrays: dict[str, Array]) -> None:
        self._figures = figures
        self.record = record
        self.summary: Document = record["summary"]
        self.arrays = arrays

    def __len__(self) -> int:
        return len(self.arrays["ids"])

    async def load(self, names: Iterable[str]) -> None:
        for name in set(names) - set(self.arrays):
            numbers = range(-(-self.record["bytes"][name] // PART_BYTES))
            parts = await self._figures.read_parts(self.record["edition"], name, numbers)
            data = bytearray().join(parts.values())  # SciPy wants its arrays writable
            self.arrays[name] = np.frombuffer(data, _TYPES.get(name, NODE))

    def ids_of(self, nodes: Array | list[int]) -> list[bytes]:
        ids: list[bytes] = self.arrays["ids"].view("V16")[nodes].tolist()
        return ids

    def nodes_of(self, ids: Sequence[bytes]) -> NDArray[np.intp]:
        """-1 stands for a page that was stored after the analysis."""
        known, by_id = self.arrays["ids"], self.arrays["by_id"]
        wanted = np.frombuffer(b"".join(ids), known.dtype)
        if not len(known):
            return np.full(len(wanted), -1)
        if by_id.dtype != np.intp:  # or each search would convert it
            by_id = self.arrays["by_id"] = by_id.astype(np.intp)
        nodes = by_id[np.searchsorted(known, wanted, sorter=by_id) % len(known)]
        return np.where(known[nodes] == wanted, nodes, -1)

    def figure(self, name: str, nodes: Array) -> list[object]:
        if not len(self):
            return [None] * len(nodes)
        values = self.arrays[name][nodes]
        return list(np.where((values == NOT_APPLICABLE) | (nodes < 0), None, values).tolist())  # type: ignore[call-overload]

    def add_figures(self, pages: Sequence[Document], names: Iterable[str] = FIGURES) -> None:
        nodes = self.nodes_of([page["_id"] for page in pages])
        for name in names:
            for page, value in zip(pages, self.figure(name, nodes), strict=True):
                page[name] = value

    def best_ranked(self, limit: int) -> list[bytes]:
        best_first = np.argsort(-self.arrays["pagerank"], kind="stable")
        return self.ids_of(best_first[: self.summary["ranked"]][: limit or None])

    def unlinked(self) -> list[bytes]:
        return self.ids_of(np.flatnonzero(self.arrays["inlinks"] == 0))

    def links_to_redirects(self) -> tuple[Array, Array]:
        """The sources of all such links in ascending order, and their targets. Needs the edges."""
        counts, redirects = np.diff(self.arrays["links_starts"]), self.arrays["redirects"]
        sources = self.arrays["links_sources"][np.repeat(redirects, counts)]
        targets = np.repeat(np.flatnonzero(redirects), counts[redirects])
        order = np.argsort(sources, kind="stable")
        return sources[order].astype(np.intp), targets[order]

    async def sources(self, kind: Kind, ids: Sequence[bytes], limit: int) -> dict[bytes, Sources]:
        """What leads to each page: all, or the best `limit`."""
        await self.load([f"{kind}_starts"])
        starts = self.arrays[f"{kind}_starts"]
        every = {
            id: range(starts[node], starts[node + 1]) if node >= 0 else range(0)
            for id, node in zip(ids, self.nodes_of(ids).tolist(), strict=True)
        }
        wanted = [places[: limit or None] for places in every.values()]
        found = await self._slices(f"{kind}_sources", wanted)
        return {
            id: Sources(self.ids_of(nodes), len(places))
            for (id, places), nodes in zip(every.items(), found, strict=True)
        }

    async def _slices(self, name: str, wanted: list[range]) -> list[Array]:
        """Reads only those parts of a stored array that hold them."""
        if name in self.arrays:
            return [self.arrays[name][places.start : places.stop] for places in wanted]
        spans = [
            range(places.start // _NODES_PER_PART, -(-places.stop // _NODES_PER_PART))
            for places in wanted
        ]
        numbers = {number for span in spans for number in span}
        parts = await self._figures.read_parts(self.record["edition"], name, numbers)
        return [
            np.frombuffer(b"".join(parts[number] for number in span), NODE)[
                places.start % _NODES_PER_PART :
            ][: len(places)]
            for places, span in zip(wanted, spans, strict=True)
        ]
