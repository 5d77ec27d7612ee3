"""Graphviz's DOT language."""

from crawlproj.analysis.exports.network import Network
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document

_LABEL_LENGTH = 60
_STRING_LENGTH = 2000  # Graphviz refuses a string of over 16 KB, but joins several


async def write(subject: Subject, output: Output, table: str | None) -> int:
    file, network, count = output.open(), Network(subject, table), 0
    file.write(b"digraph crawl {\n  rankdir=LR;\n  node [shape=box];\n")
    async for node, values in network.nodes():
        label = values.get("title") or values.get("url") or node
        file.write(f"  {_quoted(node)} [{_attributes(label, values)}];\n".encode())
        count += 1
    async for source, target, values in network.edges():
        label = " ".join(values[name] for name in ("event", "text") if name in values)
        edge = f"{_quoted(source)} -> {_quoted(target)}"
        file.write(f"  {edge} [{_attributes(label, values)}];\n".encode())
        count += 1
    file.write(b"}\n")
    return count


def _attributes(label: str, values: Document) -> str:
    values = {
        "label": label[:_LABEL_LENGTH].replace("&", "&amp;"),
        **values,
    }  # labels have entities
    return ", ".join(f"{name}={_quoted(value)}" for name, value in values.items())


def _quoted(text: str) -> str:
    if len(text) > _STRING_LENGTH:
        starts = range(0, len(text), _STRING_LENGTH)
        return " + ".join(_quoted(text[start : start + _STRING_LENGTH]) for start in starts)
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
