"""A crawl as nodes and edges, for the graph formats."""

from collections.abc import AsyncIterator

from crawlproj.analysis.exports.tables import COLUMNS, batches_of
from crawlproj.analysis.subject import Subject
from crawlproj.display.terminal import harmless
from crawlproj.store.connection import Document

_PAGE_FIELDS = (
    "title",
    "outcome",
    "status",
    "depth",
    "inlinks",
    "pagerank",
    "component",
    "content_type",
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
        self._key, node_fields, self._edges, edge_fields = _SHAPES[self._nodes]
        self.node_fields = {name: COLUMNS[self._nodes][name] for name in node_fields}
        self.edge_fields = {name: COLUMNS[self._edges][name] for name in edge_fields}
        self._seen: set[int] = set()  # hashes take less room than URLs

    async def nodes(self) -> AsyncIterator[tuple[str, Document]]:
        async for rows in batches_of(self._subject, self._nodes):
            for row in rows:
                self._seen.add(hash(row[self._key]))
                yield row[self._key], _attributes(row, self.node_fields)

    async def edges(self) -> AsyncIterator[tuple[str, str, Document]]:
        async for rows in batches_of(self._subject, self._edges):
            for row in rows:
                if hash(row["target"]) in self._seen and hash(row["source"]) in self._seen:
                    yield row["source"], row["target"], _attributes(row, self.edge_fields)


def _attributes(row: Document, fields: dict[str, type]) -> Document:
    """As text without control characters, which neither XML nor Graphviz takes."""
    return {
        name: str(row[name]).lower() if kind is bool else harmless(row[name])
        for name, kind in fields.items()
        if row[name] not in (None, "")
    }
