"""GraphML, for Gephi, yEd and NetworkX."""

from html import escape

from crawlproj.analysis.exports.network import Network
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document

_TYPES = {str: "string", int: "long", float: "double", bool: "boolean"}


async def write(subject: Subject, output: Output, table: str | None) -> int:
    file, network, count = output.open(), Network(subject, table), 0

    def put(line: str) -> None:
        # These two are no control characters, yet XML cannot hold them.
        file.write(f"{line}\n".replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd").encode())

    put('<?xml version="1.0" encoding="UTF-8"?>')
    put('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">')
    for owner, fields in (("node", network.node_fields), ("edge", network.edge_fields)):
        for name, kind in fields.items():
            put(f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{_TYPES[kind]}"/>')
    put('<graph edgedefault="directed">')
    async for node, values in network.nodes():
        put(f'<node id="{escape(node)}">{_data(values)}</node>')
        count += 1
    async for source, target, values in network.edges():
        put(f'<edge source="{escape(source)}" target="{escape(target)}">{_data(values)}</edge>')
        count += 1
    put("</graph>\n</graphml>")
    return count


def _data(values: Document) -> str:
    return "".join(f'<data key="{name}">{escape(value)}</data>' for name, value in values.items())
