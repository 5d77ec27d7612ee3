"""Graphviz's DOT language."""

from collections.abc import Iterable

import pyarrow
from pyarrow import compute

from crawlproj.analysis.exports.network import Network
from crawlproj.analysis.exports.tables import write_each
from crawlproj.analysis.exports.text_columns import Column, escaped, lines, wrapped
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject
from crawlproj.display.terminal import harmless

_LABEL_LENGTH = 60
_STRING_LENGTH = 1000  # Graphviz refuses a string of over 16 KB, but joins several
_RISKY = rf'[^ -~]|["\\]|^.{{{_STRING_LENGTH}}}'


async def write(subject: Subject, output: Output, table: str | None) -> int:
    file, network = output.open(), Network(subject, table)
    file.write(b"digraph crawl {\n  rankdir=LR;\n  node [shape=box];\n")
    count = await write_each(network.nodes(), lambda nodes: file.write(_nodes(nodes, network)))
    count += await write_each(network.edges(), lambda edges: file.write(_edges(edges, network)))
    file.write(b"}\n")
    return count


def _nodes(nodes: pyarrow.Table, network: Network) -> memoryview:
    label = compute.coalesce(nodes["title"], nodes["url"])
    return lines('  "', _text(nodes[network.key]), *_attributes(label, nodes, network.node_fields))


def _edges(edges: pyarrow.Table, network: Network) -> memoryview:
    label = edges["text"]
    if "event" in network.edge_fields:
        label = compute.binary_join_element_wise(edges["event"], label.fill_null(""), " ")
    ends = '  "', _text(edges["source"]), '" -> "', _text(edges["target"])
    return lines(*ends, *_attributes(label, edges, network.edge_fields))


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
