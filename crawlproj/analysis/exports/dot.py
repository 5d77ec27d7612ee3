"""Graphviz's DOT language."""

from collections.abc import Iterable

import pyarrow
from pyarrow import compute

from crawlproj.analysis.exports.network import Network
from crawlproj.analysis.exports.text_columns import Column, escaped, lines, wrapped
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject
from crawlproj.display.terminal import harmless

_LABEL_LENGTH = 60
_STRING_LENGTH = 1000  # Graphviz refuses a string of over 16 KB, but joins several
_RISKY = rf'[^ -~]|["\\]|^.{{{_STRING_LENGTH}}}'


async def write(subject: Subject, output: Output, table: str | None) -> int:
    file, network, count = output.open(), Network(subject, table), 0
    file.write(b"digraph crawl {\n  rankdir=LR;\n  node [shape=box];\n")
    async for nodes in network.nodes():
        label = compute.coalesce(nodes["title"], nodes["url"])
        attributes = _attributes(label, nodes, network.node_fields)
        file.write(lines('  "', _text(nodes[network.key]), *attributes))
        count += len(nodes)
    async for edges in network.edges():
        label = edges["text"]
        if "event" in network.edge_fields:
            label = compute.binary_join_element_wise(edges["event"], label.fill_null(""), " ")
        ends = '  "', _text(edges["source"]), '" -> "', _text(edges["target"])
        file.write(lines(*ends, *_attributes(label, edges, network.edge_fields)))
        count += len(edges)
    file.write(b"}\n")
    return count


def _attributes(label: Column, rows: pyarrow.Table, fields: Iterable[str]) -> list[str | Column]:
    short = compute.utf8_slice_codeunits(label, 0, _LABEL_LENGTH)
    label = compute.replace_substring(short, "&", "&amp;")  # labels have entities
    values = (wrapped(f', {name}="', _text(rows[name]), '"') for name in fields)
    return ['" [label="', _text(label), '"', *values, "];\n"]


def _text(column: Column) -> Column:
    return escaped(column, _between_quotes, _RISKY)


def _between_quotes(text: str) -> str:
    text = harmless(text)
    parts = (text[start : start + _STRING_LENGTH] for start in range(0, len(text), _STRING_LENGTH))
    return '" + "'.join(part.replace("\\", "\\\\").replace('"', '\\"') for part in parts)
