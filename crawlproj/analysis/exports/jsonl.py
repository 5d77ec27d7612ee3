"""JSON Lines: whole documents, with whatever fields a spider added."""

import json

from crawlproj.analysis.exports.tables import batches_of, plain
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject

_LEFT_OUT = ("fence", "dom", "screenshot")


async def write(subject: Subject, output: Output, table: str | None) -> int:
    file, count, table = output.open(), 0, table or "pages"
    encode = json.JSONEncoder(default=plain).encode
    analysis = await subject.analysis() if table == "pages" else None
    if table == "links":
        batches = batches_of(subject, table)
    else:
        batches = subject.findings.scan_live(table, without=_LEFT_OUT)
    async for rows in batches:
        if analysis is not None:
            analysis.add_figures(rows)
        file.write("".join(f"{encode(row)}\n" for row in rows).encode())
        count += len(rows)
    return count
