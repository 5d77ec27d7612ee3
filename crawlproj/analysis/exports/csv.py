"""CSV whose cells a spreadsheet will not run."""

from datetime import datetime

import pyarrow

from crawlproj.analysis.exports.tables import batches_of, columns_of, plain, write_each
from crawlproj.analysis.exports.text_columns import Column, escaped, lines
from crawlproj.analysis.output import Output
from crawlproj.analysis.questions.answer import csv_cell
from crawlproj.analysis.subject import Subject
from crawlproj.display.spreadsheet import inert_cell
from crawlproj.display.terminal import harmless

_RISKY = '[^ -~]|[",]|^[^0-9A-Za-z]'


async def write(subject: Subject, output: Output, table: str | None) -> int:
    table = table or "pages"
    columns = await columns_of(subject, table)
    file = output.open()
    file.write(f"{','.join(map(_quoted, columns))}\r\n".encode())

    def put(rows: pyarrow.Table) -> None:
        parts = [part for name, kind in columns.items() for part in (",", _cells(rows[name], kind))]
        file.write(lines(*parts[1:], "\r\n"))

    return await write_each(batches_of(subject, table, columns), put)


def _cells(column: Column, kind: type) -> Column:
    if kind in (bool, datetime, list):
        texts = [_as_text(value) for value in column.to_pylist()]
        column = pyarrow.array(texts, pyarrow.string())
    return escaped(column, _quoted, _RISKY)


def _as_text(value: object) -> object:
    """A list of one is that one, as a spreadsheet's user wants it. A longer list is JSON."""
    if isinstance(value, list):
        return csv_cell(value) if len(value) > 1 else "".join(value)
    return None if value is None else plain(value)


def _quoted(text: str) -> str:
    """Line breaks stay, so that a program or a page's text is still one."""
    text = "\n".join(map(harmless, inert_cell(text).split("\n")))
    if any(sign in text for sign in '",\n'):
        return '"' + text.replace('"', '""') + '"'
    return text
