"""A crawl's link graph in memory, as arrays.

A node is a page's position in the scan. URLs are not kept: a link finds its page by the 64-bit
SipHash of its URL, whose key is random for each process, so a site cannot arrange a collision.
"""

from array import array
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow
import pyarrow.compute
from scipy.sparse import csr_array

from crawlproj.analysis.arrays import NOT_APPLICABLE, Array
from crawlproj.analysis.measures import only_edges
from crawlproj.store.connection import Document

_FACTS = np.dtype(
    [
        ("id", "V16"),
        ("hash", np.int64),
        ("depth", np.int64),
        *((name, bool) for name in ("live", "checked_only", "fetched", "redirects")),
    ]
)


@dataclass
class LinkGraph:
    """Its edges lie between two different pages that are not gone."""

    facts: Array
    followed: csr_array  # all links
    links: csr_array  # those that a visitor can click
    endorsements: csr_array  # the links that pass rank
    uses: csr_array  # assets, and links that only a `<link>` or a Link header declares

    @property
    def own(self) -> Array:
        return _own(self.facts)

    @property
    def ranked(self) -> Array:
        return _ranked(self.facts)


class _Edges:
    def __init__(self) -> None:
        self._starts = array("q", [0])
        self._hashes = array("q")

    def add_page(self, targets: Iterable[str]) -> None:
        self._hashes.fromlist([*map(hash, targets)])
        self._starts.append(len(self._hashes))

    def resolve(self, facts: Array) -> tuple[Array, Array, Array]:
        """Where each page's edges start, their targets, and which of them the graph has."""
        hashes, self._hashes = pyarrow.array(np.asarray(self._hashes)), array("q")
        found = pyarrow.compute.index_in(hashes, pyarrow.array(facts["hash"].copy()))
        del hashes
        targets = found.fill_null(-1).to_numpy()
        starts = np.asarray(self._starts)
        sources = np.repeat(np.arange(len(facts), dtype=np.int32), np.diff(starts))
        live = facts["live"].copy()
        kept = (targets >= 0) & (targets != sources) & live[targets] & live[sources]
        return starts, targets, kept


async def load_graph(
    batches: AsyncIterator[Iterable[Document]], *, obeys_nofollow: bool
) -> LinkGraph:
    """Without `obeys_nofollow`, only outside pages can withhold rank from all their links."""
    fact_batches = [np.empty(0, _FACTS)]
    links, assets = _Edges(), _Edges()
    unendorsed, declared = bytearray(), bytearray()
    async for pages in batches:
        rows = []
        for page in pages:
            rows.append(_facts_of(page))
            links.add_page(page["targets"])
            assets.add_page(page.get("assets") or ())
            unendorsed += _nofollow_flags(page, obeys_nofollow or page.get("outside", False))
            declared += bytes(page["declared"] or len(page["targets"]))
        fact_batches.append(np.array(rows, _FACTS))
    facts = np.concatenate(fact_batches)
    starts, targets, kept = links.resolve(facts)
    ranked = _ranked(facts)
    clickable = kept & ~np.frombuffer(declared, bool)
    endorsing = clickable & ~np.frombuffer(unendorsed, bool) & ranked[targets]
    endorsing &= np.repeat(ranked, np.diff(starts))
    followed = links_only = only_edges(starts, targets, kept)
    uses = only_edges(*assets.resolve(facts))
    if (kept != clickable).any():
        links_only = only_edges(starts, targets, clickable)
        uses = uses + only_edges(starts, targets, kept & ~clickable)
    return LinkGraph(facts, followed, links_only, only_edges(starts, targets, endorsing), uses)


def _facts_of(page: Document) -> tuple[bytes, int, int, bool, bool, bool, bool]:
    return (
        page["_id"],
        hash(page["url"]),
        NOT_APPLICABLE if page["depth"] is None else page["depth"],
        not page["gone"],
        page.get("check_only", False),
        page["status"] is not None,
        page["redirect_to"] is not None,
    )


def _nofollow_flags(page: Document, is_obeyed: bool) -> bytes:
    if page["nofollow"] and is_obeyed:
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
