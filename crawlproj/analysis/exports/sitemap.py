"""A sitemap of the pages that a search engine may index. A large one is an index of several."""

from collections.abc import AsyncIterator
from datetime import UTC
from email.utils import parsedate_to_datetime
from html import escape
from urllib.parse import quote

from crawlproj.analysis.output import STANDARD_OUTPUT, Output
from crawlproj.analysis.subject import Subject
from crawlproj.errors import UsageError
from crawlproj.store.findings import INDEXABLE
from crawlproj.web.urls import origin_of

# The limits of sitemaps.org.
_MOST_URLS = 50_000
_MOST_BYTES = 50_000_000
_LONGEST_URL = 2047


async def write(subject: Subject, output: Output, table: str | None) -> int:
    file = output.open()
    parts: list[bytes] = []
    entries: list[bytes] = []
    count = size = 0

    def finish_part() -> None:
        if output.path == STANDARD_OUTPUT:
            raise UsageError("this sitemap needs several files: give -o a path")
        path = output.path.with_stem(f"{output.path.stem}-{len(parts) + 1}")
        with output.open(path) as part:
            part.write(_document("urlset", entries))
        location = escape(f"{origin_of(subject.meta['first_seed'])}/{quote(path.name)}")
        parts.append(f"<sitemap><loc>{location}</loc></sitemap>\n".encode())

    async for entry in _entries(subject):
        if len(entries) == _MOST_URLS or size + len(entry) > _MOST_BYTES:
            finish_part()
            entries, size = [], 0
        entries.append(entry)
        count, size = count + 1, size + len(entry)
    if parts:
        finish_part()
    file.write(_document("sitemapindex", parts) if parts else _document("urlset", entries))
    return count


async def _entries(subject: Subject) -> AsyncIterator[bytes]:
    async for pages in subject.findings.scan(INDEXABLE, ("url", "last_modified")):
        for page in pages:
            if len(page["url"]) <= _LONGEST_URL and "#" not in page["url"]:
                location = f"<loc>{escape(page['url'])}</loc>"
                yield f"<url>{location}{_lastmod(page['last_modified'])}</url>\n".encode()


def _lastmod(header: str | None) -> str:
    try:
        moment = parsedate_to_datetime(header or "")
    except ValueError, OverflowError:
        return ""
    return f"<lastmod>{moment.replace(tzinfo=moment.tzinfo or UTC).isoformat()}</lastmod>"


def _document(root: str, entries: list[bytes]) -> bytes:
    start = (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
    )
    return b"".join([start.encode(), *entries, f"</{root}>\n".encode()])
