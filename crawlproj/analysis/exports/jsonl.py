"""JSON Lines: whole documents, with whatever fields a spider added."""

import re
from collections.abc import AsyncIterator, Iterable
from itertools import islice

import orjson

from crawlproj.analysis.exports.tables import plain
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import LINK_COLUMNS, LIVE

_LEFT_OUT = (
    *("fence", "dom", "screenshot"),
    *("read_with", "meta_robots", "anchors", "fragments", "asset_lines"),
)
_AT_ONCE = 32
# JSON allows these unescaped, but a terminal obeys them, and some readers end a line at them.
_CONTROLS = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


async def write(subject: Subject, output: Output, table: str | None) -> int:
    file, count = output.open(), 0
    async for rows in _rows(subject, table or "pages"):
        lines = [orjson.dumps(row, plain, orjson.OPT_APPEND_NEWLINE) for row in rows]
        file.writelines(line if line.isascii() else _CONTROLS.sub(_escape, line) for line in lines)
        count += len(lines)
    return count


async def _rows(subject: Subject, table: str) -> AsyncIterator[Iterable[Document]]:
    if table == "links":
        async for pages in subject.findings.scan_lazily(LIVE, LINK_COLUMNS):
            yield (
                {"source": page["url"], "target": target, "text": text, "rel": rel}
                for page in pages
                for target, text, rel in zip(page["target"], page["text"], page["rel"], strict=True)
            )
        return
    analysis = await subject.analysis() if table == "pages" else None
    async for rows in subject.findings.scan_live(table, without=_LEFT_OUT):
        # A few documents at a time stay in the processor's cache until they are written.
        while some := list(islice(rows, _AT_ONCE)):
            if analysis is not None:
                analysis.add_figures(some)
            yield some


def _escape(control: re.Match[bytes]) -> bytes:
    return b"\\u%04x" % ord(control[0].decode())
