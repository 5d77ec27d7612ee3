"""A crawl's link graph in memory, as arrays.

A node is a page's position in the scan. URLs are not kept: a link finds its page by the 64-bit
SipHash of its URL, whose key is random for each process, so a site cannot arrange a collision.
"""

from array import array
from collections.abc import AsyncIterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow
import pyarrow.compute
from scipy.sparse import csr_array

from crawlproj.analysis.measures import Array, only_edges
from crawlproj.store.connection import Document

NO_DEPTH = -1
_FACTS = np.dtype(
    [
        ("hash", np.int64),
        ("depth", np.int64),
        *((name, bool) for name in ("live", "checked_only", "fetched", "redirects")),
    ]
)


@dataclass
class LinkGraph:
    """Its edges lie between two different pages that are not gone."""

    ids: list[bytes]
    facts: Array
    links: csr_array
    endorsements: csr_array  # the links that pass rank
    assets: csr_array

    @property
    def own(self) -> Array:
        return _own(self.facts)

    @property
    def ranked(self) -> Array:
        return _ranked(self.facts)


class _Edges:
    def __init__(self) -> None:
        self._counts = array("q", [0])
        self._hashes = [np.empty(0, np.int64)]

    def add(self, targets_of_pages: list[list[str]]) -> None:
        self._counts.extend(map(len, targets_of_pages))
        self._hashes.append(np.fromiter(map(hash, chain.from_iterable(targets_of_pages)), np.int64))

    def resolve(self, facts: Array) -> tuple[Array, Array, Array]:
        """Where each page's edges start, their targets, and which of them the graph has."""
        hashes = pyarrow.chunked_array(self._hashes)
        self._hashes = []
        found = pyarrow.compute.index_in(hashes, pyarrow.array(facts["hash"].copy()))
        targets = found.fill_null(-1).to_numpy()
        counts = np.asarray(self._counts)
        sources = np.repeat(np.arange(len(facts), dtype=np.int32), counts[1:])
        live = facts["live"].copy()
        kept = (targets >= 0) & (targets != sources) & live[targets] & live[sources]
        return counts.cumsum(), targets, kept


async def load_graph(batches: AsyncIterator[list[Document]]) -> LinkGraph:
    ids: list[bytes] = []
    fact_batches = [np.empty(0, _FACTS)]
    links, assets = _Edges(), _Edges()
    unendorsed = bytearray()
    async for pages in batches:
        ids += [page["_id"] for page in pages]
        fact_batches.append(np.array([_facts_of(page) for page in pages], _FACTS))
        links.add([page["targets"] for page in pages])
        assets.add([page.get("assets") or [] for page in pages])
        unendorsed += b"".join(map(_nofollow_flags, pages))
    facts = np.concatenate(fact_batches)
    starts, targets, kept = links.resolve(facts)
    ranked = _ranked(facts)
    endorsing = kept & ~np.frombuffer(unendorsed, bool) & ranked[targets]
    endorsing &= np.repeat(ranked, np.diff(starts))
    return LinkGraph(
        ids,
        facts,
        links=only_edges(starts, targets, kept),
        endorsements=only_edges(starts, targets, endorsing),
        assets=only_edges(*assets.resolve(facts)),
    )


def _facts_of(page: Document) -> tuple[int, int, bool, bool, bool, bool]:
    return (
        hash(page["url"]),
        NO_DEPTH if page["depth"] is None else page["depth"],
        not page["gone"],
        page.get("check_only", False),
        page["status"] is not None,
        page["redirect_to"] is not None,
    )


def _nofollow_flags(page: Document) -> bytes:
    if page["nofollow"]:
        return b"\1" * len(page["targets"])
    if "nofollow" not in "".join(page["rels"]):
        return bytes(len(page["targets"]))
    return bytes("nofollow" in rel.replace(",", " ").split() for rel in page["rels"])


def _own(facts: Array) -> Array:
    own: Array = facts["live"] & ~facts["checked_only"]
    return own


def _ranked(facts: Array) -> Array:
    ranked: Array = _own(facts) & facts["fetched"]
    return ranked
