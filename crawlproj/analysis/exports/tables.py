"""A crawl as flat tables, in batches of Arrow columns."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pyarrow

from crawlproj.analysis.subject import Subject
from crawlproj.errors import UsageError
from crawlproj.store.connection import Document
from crawlproj.store.content import CONTENT_FIELDS
from crawlproj.store.findings import LINK_COLUMNS, LIVE

COLUMNS: dict[str, dict[str, type]] = {
    "pages": {
        **dict.fromkeys(("url", "host", "ip"), str),
        "status": int,
        **dict.fromkeys(("error", "skipped", "redirect_to", "content_type", "title"), str),
        **dict.fromkeys(("size", "depth", "inlinks", "component"), int),
        "pagerank": float,
        "fetched_at": datetime,
        **dict.fromkeys(("canonical", "label", "content_hash"), str),
        **dict.fromkeys(("rendered", "noindex", "nofollow", "in_sitemap", "check_only"), bool),
        **dict.fromkeys(("pass", "first_pass", "changed_pass"), int),
        **dict.fromkeys(("outcome", "rule", "description", "h1", "lang"), str),
        "words": int,
        "seconds": float,
    },
    "links": dict.fromkeys(("source", "target", "text", "rel"), str),
    "states": {
        **dict.fromkeys(("id", "url", "title", "text"), str),
        "depth": int,
        "initial": bool,
        **dict.fromkeys(("screen", "screen_name"), str),
    },
    "transitions": dict.fromkeys(
        ("id", "source", "target", "event", "selector", "tag", "text"), str
    ),
    "documents": {
        **dict.fromkeys(("id", "kind", "dialect"), str),
        "valid": bool,
        "error": str,
        **dict.fromkeys(("line", "column"), int),
        "urls": list,
        "text": str,
    },
}
# The fields of a page that are ours, but no columns. Any other is a user's.
_NO_COLUMNS = (
    *CONTENT_FIELDS,
    *("_id", "fence", "gone", "outside", "inconclusive"),
    *("checked_pass", "checks", "changes", "changed", "last_status"),
)
_ARROW_TYPES = {
    str: pyarrow.string(),
    object: pyarrow.string(),  # a user's field of any other type, or of several
    int: pyarrow.int64(),
    float: pyarrow.float64(),
    bool: pyarrow.bool_(),
    datetime: pyarrow.timestamp("ms", "UTC"),
    list: pyarrow.list_(pyarrow.string()),
}
# The narrowest first.
_BSON_TYPES: dict[type, set[str]] = {
    str: {"string"},
    int: {"int", "long"},
    float: {"int", "long", "double"},
    bool: {"bool"},
    datetime: {"date"},
}


async def columns_of(subject: Subject, table: str) -> dict[str, type]:
    """Pages also have their text, what `extract` found, and the fields of a user's spider."""
    columns = dict(COLUMNS[table])
    if table != "pages":
        return columns
    added = await subject.findings.other_fields([*columns, *_NO_COLUMNS])
    for name, found in sorted(added.items()):
        fitting = (kind for kind, names in _BSON_TYPES.items() if found - {"null"} <= names)
        columns[name] = next(fitting, object)
    for name in subject.option("extract") or ():
        if name in columns:
            raise UsageError(f"-a extract names {name!r}, which is already a column of the pages")
        columns[name] = list
    return columns | ({"markdown": str} if subject.option("text") else {})


def schema_of(columns: dict[str, type]) -> pyarrow.Schema:
    return pyarrow.schema([(name, _ARROW_TYPES[kind]) for name, kind in columns.items()])


async def batches_of(
    subject: Subject, table: str, columns: dict[str, type]
) -> AsyncIterator[pyarrow.Table]:
    """Pages that are gone have no rows."""
    if table == "links":
        async for pages in subject.findings.scan_lazily(LIVE, LINK_COLUMNS):
            yield _links(pages)
        return
    schema = schema_of(columns)
    async for rows in _rows(subject, table, list(columns)):
        values = [_cells(rows, name, kind) for name, kind in columns.items()]
        yield pyarrow.table(values, schema=schema)


def _cells(rows: list[Document], name: str, kind: type) -> list[object]:
    cells = [row.get(name) for row in rows]
    if kind is float:
        return [cell and float(cell) for cell in cells]
    if kind in (str, object):
        return [cell if cell is None or type(cell) is str else _as_text(cell) for cell in cells]
    return cells


async def _rows(
    subject: Subject, table: str, names: Sequence[str]
) -> AsyncIterator[list[Document]]:
    if table == "pages":
        analysis = await subject.analysis()
        async for batch in subject.findings.scan_live(table, without=_bulky(names)):
            pages = list(batch)
            analysis.add_figures(pages)
            yield [{"check_only": False, **(page.get("extracted") or {}), **page} for page in pages]
        return
    async for rows in subject.findings.scan({}, [*names, "element"], table):
        for row in rows:
            error = row.get("error") or {}
            row.update(row.get("element", {}), id=row["_id"], **error, error=error.get("message"))
        yield rows


def _bulky(wanted: Sequence[str]) -> set[str]:
    """Pages are read by what to leave out, as a user's field may have any name."""
    return set(CONTENT_FIELDS) - {"extracted", *wanted}


def _links(pages: Iterable[Document]) -> pyarrow.Table:
    """`source` is a dictionary column, so that work on it is done once for each page."""
    sources, counts = [], []
    columns: dict[str, list[str]] = {"target": [], "text": [], "rel": []}
    for page in pages:
        sources.append(page["url"])
        counts.append(len(page["target"]))
        for name, values in columns.items():
            values += page[name]
    places = np.repeat(np.arange(len(sources), dtype=np.int32), counts)
    source = pyarrow.DictionaryArray.from_arrays(places, pyarrow.array(sources, pyarrow.string()))
    rest = {name: pyarrow.array(values, pyarrow.string()) for name, values in columns.items()}
    return pyarrow.table({"source": source, **rest})


async def write_each(
    batches: AsyncIterator[pyarrow.Table], write: Callable[[pyarrow.Table], object]
) -> int:
    """Counts the rows. Arrow needs no GIL, so one batch is written while the next is decoded."""
    count, writing = 0, None
    with ThreadPoolExecutor(1) as thread:
        async for rows in batches:
            if writing:
                await asyncio.wrap_future(writing)
            writing = thread.submit(write, rows)
            count += len(rows)
        if writing:
            await asyncio.wrap_future(writing)
    return count


def plain(value: object) -> str:
    """The text for a value that JSON and CSV have no type for."""
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _as_text(value: object) -> str:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=plain)
    return plain(value)
