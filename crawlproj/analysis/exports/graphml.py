"""GraphML, for Gephi, yEd and NetworkX."""

from collections.abc import Iterable
from html import escape

import pyarrow

from crawlproj.analysis.exports.network import Network
from crawlproj.analysis.exports.tables import write_each
from crawlproj.analysis.exports.text_columns import Column, escaped, lines, wrapped
from crawlproj.analysis.junit import fit_for_xml
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject

_TYPES = {str: "string", int: "long", float: "double", bool: "boolean"}
_RISKY = """[^ -~]|[&<>"']"""


async def write(subject: Subject, output: Output, table: str | None) -> int:
    file, network = output.open(), Network(subject, table)

    def put(line: str) -> None:
        file.write(f"{line}\n".encode())

    put('<?xml version="1.0" encoding="UTF-8"?>')
    put('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">')
    for owner, fields in (("node", network.node_fields), ("edge", network.edge_fields)):
        for name, kind in fields.items():
            put(f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{_TYPES[kind]}"/>')
    put('<graph edgedefault="directed">')
    count = await write_each(network.nodes(), lambda nodes: file.write(_nodes(nodes, network)))
    count += await write_each(network.edges(), lambda edges: file.write(_edges(edges, network)))
    put("</graph>\n</graphml>")
    return count


def _nodes(nodes: pyarrow.Table, network: Network) -> memoryview:
    data = _data(nodes, network.node_fields)
    return lines('<node id="', _text(nodes[network.key]), '">', *data, "</node>\n")


def _edges(edges: pyarrow.Table, network: Network) -> memoryview:
    ends = 'source="', _text(edges["source"]), '" target="', _text(edges["target"]), '">'
    return lines("<edge ", *ends, *_data(edges, network.edge_fields), "</edge>\n")


def _text(column: Column) -> Column:
    return escaped(column, lambda text: escape(fit_for_xml(text)), _RISKY)


def _data(rows: pyarrow.Table, fields: Iterable[str]) -> list[Column]:
    return [wrapped(f'<data key="{name}">', _text(rows[name]), "</data>") for name in fields]
