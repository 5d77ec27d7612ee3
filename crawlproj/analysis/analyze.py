"""Computes a crawl's figures and stores them."""

import asyncio
import gc
from collections.abc import Iterator
from datetime import UTC, datetime

import numpy as np

from crawlproj.analysis import measures
from crawlproj.analysis.backlinks import NODE
from crawlproj.analysis.graph import NO_DEPTH, LinkGraph, load_graph
from crawlproj.analysis.measures import Array
from crawlproj.store.connection import Document
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.figures import Figures
from crawlproj.store.meta import BUDGET_SPENT, FINISHED


async def analyze(store: CrawlStore, meta: Document) -> Document:
    """Returns the record that `meta.analysis` gets."""
    gc.disable()  # millions of short-lived documents without cycles would only keep it busy
    try:
        return await _analyze(Figures(store), meta)
    finally:
        gc.enable()


async def _analyze(figures: Figures, meta: Document) -> Document:
    stamp, edition = await figures.stamp(meta), await figures.begin()
    graph = await load_graph(figures.scan_links())
    links, own = graph.links, graph.own
    ranks = measures.pagerank(graph.endorsements, graph.ranked)
    own_links = measures.only_edges(links.indptr, links.indices, own[links.indices])
    components = measures.strong_components(own_links, own)
    depths = graph.facts["depth"]
    # A pass under way owns the depths, and the other spiders also reach pages without links.
    if meta["spider"] == "links" and meta["state"] in (FINISHED, BUDGET_SPENT):
        costs = measures.from_sources(own_links, ~graph.facts["redirects"])
        seeds = np.flatnonzero(own & (depths == 0))
        depths = np.where(own, measures.shortest_paths(own_links, seeds, costs)[0], depths)
    await figures.write_pages(_page_figures(graph, ranks, components, depths))

    async def write_arrays() -> dict[str, int]:
        arrays = await asyncio.to_thread(_turned_round, graph, ranks)
        await figures.write_arrays(edition, arrays)
        return {name: len(data) for name, data in arrays.items()}

    array_bytes, _ = await asyncio.gather(write_arrays(), figures.create_indexes())
    sizes = np.bincount(components[own])
    record = {
        "stamp": stamp,
        "edition": edition,
        "at": datetime.now(UTC),
        "bytes": array_bytes,
        "summary": {
            "pages": int(own.sum()),
            "ranked": int(graph.ranked.sum()),
            "links": int(own_links.nnz),
            "components": len(sizes),
            "largest_component": int(sizes.max(initial=0)),
            "greatest_depth": int(depths[own].max(initial=0)),
        },
    }
    await figures.publish(record)
    return record


def _turned_round(graph: LinkGraph, ranks: Array) -> dict[str, bytes]:
    """The arrays that `Backlinks` reads. Each page's sources are in the order of their rank."""
    best_first = np.argsort(-ranks, kind="stable").astype(NODE)
    arrays = {"ids": graph.facts["id"].tobytes(), "redirects": graph.facts["redirects"].tobytes()}
    for kind, edges in (("links", graph.links), ("assets", graph.assets)):
        turned = edges[best_first].tocsc()
        arrays[f"{kind}_starts"] = turned.indptr.astype(NODE).tobytes()
        arrays[f"{kind}_sources"] = best_first[turned.indices].tobytes()
    return arrays


def _page_figures(
    graph: LinkGraph, ranks: Array, components: Array, depths: Array
) -> Iterator[Document]:
    inlinks = np.bincount(graph.links.indices, minlength=len(graph.facts))
    columns = zip(
        graph.facts["id"].tolist(),
        _or_null(inlinks, graph.facts["live"]),
        _or_null(ranks, graph.ranked),
        _or_null(components, graph.own),
        _or_null(depths, depths != NO_DEPTH),
        (depths != graph.facts["depth"]).tolist(),
        strict=True,
    )
    for id, count, rank, component, depth, moved in columns:
        fields = {"_id": id, "inlinks": count, "pagerank": rank, "component": component}
        if moved:
            fields["depth"] = depth
        yield fields


def _or_null(values: Array, applies: Array) -> list[object]:
    column = values.astype(object)
    column[~applies] = None
    return list(column)
