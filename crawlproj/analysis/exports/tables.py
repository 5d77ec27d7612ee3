"""A crawl as flat tables."""

from collections.abc import AsyncIterator
from datetime import datetime

from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import LIVE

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
        **dict.fromkeys(("outcome", "rule"), str),
    },
    "links": dict.fromkeys(("source", "target", "text", "rel"), str),
    "states": {**dict.fromkeys(("id", "url", "title", "text"), str), "depth": int, "initial": bool},
    "transitions": dict.fromkeys(
        ("id", "source", "target", "event", "selector", "tag", "text"), str
    ),
}


async def batches_of(subject: Subject, table: str) -> AsyncIterator[list[Document]]:
    """Rows with exactly the table's columns. Pages that are gone have none."""
    columns, scan = COLUMNS[table], subject.findings.scan
    if table == "links":
        async for pages in scan(LIVE, ("url", "links")):
            yield [
                {
                    "source": page["url"],
                    "target": link["url"],
                    "text": link["text"],
                    "rel": link["rel"],
                }
                for page in pages
                for link in page["links"]
            ]
    elif table == "pages":
        analysis = await subject.analysis()
        async for pages in scan(LIVE, list(columns)):
            analysis.add_figures(pages)
            yield [_row({"check_only": False, **page}, columns) for page in pages]
    else:
        async for rows in scan({}, [*columns, "element"], table):
            yield [
                _row({**row, **row.get("element", {}), "id": row["_id"]}, columns) for row in rows
            ]


def plain(value: object) -> str:
    """The text for a value that JSON and CSV have no type for."""
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _row(document: Document, columns: dict[str, type]) -> Document:
    values = zip(columns, map(document.get, columns), strict=True)
    return {name: plain(value) if isinstance(value, bytes) else value for name, value in values}
