"""Export formats. Each is a module with `async def write(subject, output, table) -> int`.

That streams into `output.open()` and returns how many records it wrote. `table` is what `--table`
chose among the format's tables, or None for the format's default.
"""

import gc
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from crawlproj.errors import UsageError

if TYPE_CHECKING:
    from crawlproj.analysis.output import Output
    from crawlproj.analysis.subject import Subject


class Format(NamedTuple):
    module: str
    tables: tuple[str, ...] = ()


_TABLES = ("pages", "links", "states", "transitions", "documents")
_GRAPHS = ("pages", "states")

FORMATS = {
    "jsonl": Format("jsonl", _TABLES),
    "csv": Format("csv", _TABLES),
    "parquet": Format("parquet", _TABLES),
    "graphml": Format("graphml", _GRAPHS),
    "dot": Format("dot", _GRAPHS),
    "markdown": Format("markdown"),
    "sitemap": Format("sitemap"),
    "warc": Format("warc"),
    "playwright": Format("playwright"),
    "files": Format("files"),
}


async def export(subject: Subject, name: str, output: Output, table: str | None) -> int:
    format = FORMATS.get(name)
    if format is None:
        raise UsageError(f"unknown format {name!r}: choose one of {', '.join(FORMATS)}")
    if table is not None and table not in format.tables:
        choices = f"--table {' or '.join(format.tables)}" if format.tables else "no --table"
        raise UsageError(f"the {name} format takes {choices}")
    writer = import_module(f"{__name__}.{format.module}")
    gc.disable()  # millions of short-lived documents without cycles would only keep it busy
    try:
        return int(await writer.write(subject, output, table))
    finally:
        gc.enable()
