"""A crawl as nodes and edges, for the graph formats."""

from collections.abc import AsyncIterator

import pyarrow
from pyarrow import compute

from crawlproj.analysis.exports.tables import COLUMNS, batches_of
from crawlproj.analysis.subject import Subject

_PAGE_FIELDS = (
    *("title", "outcome", "status", "depth"),
    *("inlinks", "pagerank", "component", "content_type"),
)
# The table of nodes: the field that names a node, its other fields, the edges' table and fields.
_SHAPES = {
    "pages": ("url", _PAGE_FIELDS, "links", ("text", "rel")),
    "states": (
        "id",
        ("url", "title", "depth", "initial"),
        "transitions",
        ("event", "selector", "text"),
    ),
}


class Network:
    """Read the nodes first: an edge is left out unless both its ends were among them."""

    def __init__(self, subject: Subject, table: str | None) -> None:
        self._subject = subject
        self._nodes = table or ("states" if subject.has_states else "pages")
        self.key, node_fields, self._edges, edge_fields = _SHAPES[self._nodes]
        self.node_fields = {name: COLUMNS[self._nodes][name] for name in node_fields}
        self.edge_fields = {name: COLUMNS[self._edges][name] for name in edge_fields}
        self._seen: set[int] = set()  # hashes take less room than URLs

    async def nodes(self) -> AsyncIterator[pyarrow.Table]:
        columns = {self.key: str, **self.node_fields}
        async for nodes in batches_of(self._subject, self._nodes, columns):
            self._seen.update(map(hash, nodes[self.key].to_pylist()))
            yield nodes

    async def edges(self) -> AsyncIterator[pyarrow.Table]:
        async for edges in batches_of(self._subject, self._edges, COLUMNS[self._edges]):
            if not len(edges):
                continue
            kept = []
            for end in ("source", "target"):
                # Each distinct name is then looked up, and later escaped, only once.
                names = edges[end].combine_chunks().dictionary_encode()
                edges = edges.set_column(edges.column_names.index(end), end, names)
                known = map(self._seen.__contains__, map(hash, names.dictionary.to_pylist()))
                kept.append(pyarrow.array(known).take(names.indices))
            both = compute.and_(*kept)
            if both.true_count:
                yield edges.filter(both) if both.false_count else edges
