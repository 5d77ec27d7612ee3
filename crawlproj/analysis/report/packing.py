"""Fits long lists into the report: in chunks of JSON in gzip in Base64, as many as fit."""

import gzip
from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

_CHUNK_BYTES = 250_000
_LEVEL = 4  # higher ones take twice as long to save a few percent
# The browser holds everything unpacked, so a better ratio than this saves no room.
_BEST_RATIO = 8


class Chunk(NamedTuple):
    text: str
    rows: int
    cost: int


def chunks_of(rows: Iterable[object]) -> Iterator[Chunk]:
    encoded: list[bytes] = []
    size = 0
    for row in rows:
        encoded.append(orjson.dumps(row))
        size += len(encoded[-1])
        if size >= _CHUNK_BYTES:
            yield _chunk(encoded)
            encoded, size = [], 0
    if encoded:
        yield _chunk(encoded)


def _chunk(encoded: list[bytes]) -> Chunk:
    data = b"[%b]" % b",".join(encoded)
    text = b64encode(gzip.compress(data, _LEVEL, mtime=0)).decode()
    return Chunk(text, len(encoded), max(len(text) + len('"",'), len(data) // _BEST_RATIO))


class Pack:
    """The first rows of a list, as far as they fit into `room` bytes."""

    def __init__(self, room: int) -> None:
        self.chunks: list[str] = []
        self.rows = 0
        self.cost = 0
        self.is_full = False
        self._room = room

    def add(self, chunks: Iterable[Chunk]) -> None:
        for chunk in chunks:
            self.is_full = self.is_full or self.cost + chunk.cost > self._room
            if self.is_full:
                return
            self.chunks.append(chunk.text)
            self.rows += chunk.rows
            self.cost += chunk.cost


def pack_all(lists: list[Iterable[object]], room: int) -> list[Pack]:
    """The lists share the room evenly, and what a short one leaves goes to the longer ones."""
    chunked = [list(chunks_of(rows)) for rows in lists]
    packs = {}
    shortest_first = sorted(range(len(lists)), key=lambda n: sum(c.cost for c in chunked[n]))
    for done, number in enumerate(shortest_first):
        pack = packs[number] = Pack(room // (len(lists) - done))
        pack.add(chunked[number])
        room -= pack.cost
    return [packs[number] for number in range(len(lists))]
