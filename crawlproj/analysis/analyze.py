"""Computes a crawl's figures, and stores them."""

import asyncio
import gc
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from crawlproj.analysis import measures
from crawlproj.analysis.arrays import NODE, NOT_APPLICABLE, Array
from crawlproj.analysis.graph import LinkGraph, load_graph
from crawlproj.analysis.results import FIGURES, Results
from crawlproj.store.connection import Document
from crawlproj.store.figures import Figures
from crawlproj.store.meta import BUDGET_SPENT, FINISHED


class Analysis:
    """One run of the analysis. `results` can be used whether or not `store` succeeds."""

    results: Results

    def __init__(self, figures: Figures, meta: Document) -> None:
        self._figures = figures
        self._meta = meta

    async def compute(self) -> None:
        obeys = self._meta["options"].get("robots") != "ignore"
        gc.disable()  # millions of short-lived documents without cycles would only keep it busy
        try:
            stamp = await self._figures.stamp(self._meta)
            graph = await load_graph(self._figures.scan_links(), obeys_nofollow=obeys)
        finally:
            gc.enable()
        arrays, summary = _measure(graph, self._meta)
        self._moved = arrays["depth"] != graph.facts["depth"]
        arrays |= _turned_round(graph, arrays["pagerank"])
        sizes = {name: array.nbytes for name, array in arrays.items()}
        record = {"stamp": stamp, "at": datetime.now(UTC), "bytes": sizes, "summary": summary}
        self.results = Results(self._figures, record, arrays)

    async def store(self) -> None:
        figures, record = self._figures, self.results.record
        edition = record["edition"] = await figures.begin()
        await figures.write_pages(self._page_figures())
        arrays = {name: array.view(np.uint8).data for name, array in self.results.arrays.items()}
        await asyncio.gather(figures.write_arrays(edition, arrays), figures.create_indexes())
        await figures.publish(record)

    def _page_figures(self) -> Iterator[Document]:
        for start in range(0, len(self.results), 5000):
            nodes = np.arange(start, min(start + 5000, len(self.results)))
            ids, moved = self.results.ids_of(nodes), self._moved[nodes].tolist()
            columns = (self.results.figure(name, nodes) for name in FIGURES)
            for id, has_moved, count, rank, component, depth in zip(
                ids, moved, *columns, strict=True
            ):
                fields = {"_id": id, "inlinks": count, "pagerank": rank, "component": component}
                if has_moved:
                    fields["depth"] = depth
                yield fields


def _measure(graph: LinkGraph, meta: Document) -> tuple[dict[str, Array], Document]:
    facts, links, own = graph.facts, graph.followed, graph.own
    ranks = measures.pagerank(graph.endorsements, graph.ranked)
    own_links = measures.only_edges(links.indptr, links.indices, own[links.indices])
    components = measures.strong_components(own_links, own)
    depths = facts["depth"]
    # A pass under way owns the depths, and the other spiders also reach pages without links.
    if meta["kind"] == "links" and meta["state"] in (FINISHED, BUDGET_SPENT):
        costs = measures.from_sources(own_links, ~facts["redirects"])
        seeds = np.flatnonzero(own & (depths == 0))
        depths = np.where(own, measures.shortest_paths(own_links, seeds, costs)[0], depths)
    inlinks = np.bincount(graph.links.indices, minlength=len(facts))
    ids = facts["id"].copy().view("S16")
    arrays = {
        "ids": ids,
        "by_id": np.argsort(ids).astype(NODE),
        "redirects": facts["redirects"].copy(),
        "inlinks": np.where(facts["live"], inlinks, NOT_APPLICABLE).astype(NODE),
        "pagerank": np.where(graph.ranked, ranks, NOT_APPLICABLE).astype("<f8"),
        "component": np.where(own, components, NOT_APPLICABLE).astype(NODE),
        "depth": depths.astype(NODE),
    }
    sizes = np.bincount(components[own])
    return arrays, {
        "pages": int(own.sum()),
        "ranked": int(graph.ranked.sum()),
        "links": int(own_links.nnz),
        "components": len(sizes),
        "largest_component": int(sizes.max(initial=0)),
        "greatest_depth": int(depths[own].max(initial=0)),
    }


def _turned_round(graph: LinkGraph, ranks: Array) -> dict[str, Array]:
    """Each page's sources, in the order of their rank."""
    best_first = np.argsort(-ranks, kind="stable").astype(NODE)
    arrays = {}
    for kind, edges in (("links", graph.links), ("uses", graph.uses)):
        turned = edges[best_first].tocsc()
        arrays[f"{kind}_starts"] = turned.indptr.astype(NODE)
        arrays[f"{kind}_sources"] = best_first[turned.indices]
    return arrays
