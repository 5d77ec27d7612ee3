"""Reads the stored, turned-round link graph: only as much of it as a question needs."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crawlproj.store.connection import Document
from crawlproj.store.figures import PART_BYTES, Figures

NODE = np.dtype("<i4")
_ID_BYTES = 16
_NODES_PER_PART = PART_BYTES // NODE.itemsize

Kind = Literal["links", "assets"]


class Sources(NamedTuple):
    ids: list[bytes]
    total: int


class Backlinks:
    """The sources of node n are `sources[starts[n]:starts[n + 1]]`, best ranked first."""

    def __init__(self, figures: Figures, record: Document) -> None:
        self._figures = figures
        self._record = record
        self._ids = b""

    async def open(self) -> Self:
        self._ids = await self._read("ids")
        return self

    def __len__(self) -> int:
        return len(self._ids) // _ID_BYTES

    def id_of(self, node: int) -> bytes:
        return self._ids[node * _ID_BYTES : (node + 1) * _ID_BYTES]

    def nodes_of(self, ids: Iterable[bytes]) -> dict[bytes, int]:
        """The nodes of those pages that the analysis saw."""
        wanted = set(ids)
        halves = np.frombuffer(self._ids, np.int64)[::2]
        likely = np.isin(halves, np.frombuffer(b"".join(wanted), np.int64)[::2])
        nodes = {self.id_of(node): node for node in np.flatnonzero(likely).tolist()}
        return {id: node for id, node in nodes.items() if id in wanted}

    async def sources(
        self, kind: Kind, nodes: dict[bytes, int], limit: int
    ) -> dict[bytes, Sources]:
        """What leads to each page: all, or the best `limit`."""
        starts = await self._array(f"{kind}_starts")
        every = {id: range(starts[node], starts[node + 1]) for id, node in nodes.items()}
        wanted = {id: places[: limit or None] for id, places in every.items()}
        numbers = {place // _NODES_PER_PART for places in wanted.values() for place in places}
        stored = await self._figures.read_parts(self._record["edition"], f"{kind}_sources", numbers)
        parts = {number: np.frombuffer(data, NODE) for number, data in stored.items()}

        def source_at(place: int) -> bytes:
            return self.id_of(int(parts[place // _NODES_PER_PART][place % _NODES_PER_PART]))

        return {id: Sources([*map(source_at, wanted[id])], len(every[id])) for id in nodes}

    async def all_links(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return await self._array("links_starts"), await self._array("links_sources")

    async def redirects(self) -> NDArray[np.bool]:
        return np.frombuffer(await self._read("redirects"), bool)

    async def _array(self, name: str) -> NDArray[Any]:
        return np.frombuffer(bytearray(await self._read(name)), NODE)  # SciPy wants it writable

    async def _read(self, name: str) -> bytes:
        numbers = range(-(-self._record["bytes"][name] // PART_BYTES))
        parts = await self._figures.read_parts(self._record["edition"], name, numbers)
        return b"".join(parts.values())
