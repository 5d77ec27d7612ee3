"""CSV whose cells a spreadsheet will not run."""

import csv
from collections.abc import Iterable
from datetime import datetime
from io import StringIO

from crawlproj.analysis.exports.tables import COLUMNS, batches_of, plain
from crawlproj.analysis.output import Output
from crawlproj.analysis.questions.answer import csv_cell
from crawlproj.analysis.subject import Subject


async def write(subject: Subject, output: Output, table: str | None) -> int:
    file, count, table = output.open(), 0, table or "pages"
    file.write(_encode([COLUMNS[table]]))
    async for rows in batches_of(subject, table):
        file.write(_encode(row.values() for row in rows))
        count += len(rows)
    return count


def _encode(lines: Iterable[Iterable[object]]) -> bytes:
    text = StringIO()
    csv.writer(text).writerows(
        [plain(value) if isinstance(value, datetime) else csv_cell(value) for value in line]
        for line in lines
    )
    return text.getvalue().encode()
