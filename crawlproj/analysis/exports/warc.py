"""WARC 1.1, with a response record for each stored body. A name ending in `.gz` compresses each."""

import gzip
import re
from base64 import b32encode
from datetime import UTC, datetime
from hashlib import sha1
from http.client import responses
from uuid import uuid4

from crawlproj import __version__
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject
from crawlproj.errors import UsageError
from crawlproj.store.connection import Document
from crawlproj.store.findings import ARCHIVED

_FIELDS = ("url", "ip", "status", "headers", "content_hash", "fetched_at", "cut")
_LINE_BREAK = re.compile(r"[\r\n]+")


async def write(subject: Subject, output: Output, table: str | None) -> int:
    file, count = output.open(), 0

    def put(record: bytes) -> None:
        file.write(gzip.compress(record, 6) if output.path.suffix == ".gz" else record)

    async for pages in subject.findings.scan(ARCHIVED, _FIELDS):
        async for page, body in subject.findings.with_bodies(pages):
            if not count:
                put(_warcinfo())
            put(_response(page, body))
            count += 1
    if not count:
        raise UsageError(f"crawl {subject.store.name} has no bodies: crawl with -a bodies=true")
    return count


def _warcinfo() -> bytes:
    block = f"software: crawlproj/{__version__}\r\nformat: WARC File Format 1.1\r\n".encode()
    return _record(
        "warcinfo", datetime.now(UTC), {"Content-Type": "application/warc-fields"}, block
    )


def _response(page: Document, body: bytes) -> bytes:
    """Bodies are stored decoded, so the length is theirs and there is no encoding header."""
    lines = [
        f"HTTP/1.1 {page['status']} {responses.get(page['status'], 'Unknown')}",
        *(_LINE_BREAK.sub(" ", f"{name}: {value}") for name, value in page["headers"]),
        f"Content-Length: {len(body)}",
    ]
    fields = {
        "WARC-Target-URI": page["url"],
        "WARC-IP-Address": page["ip"],
        "WARC-Payload-Digest": _digest(body),
        "WARC-Truncated": "length" if page["cut"] == "size" else None,
        "Content-Type": "application/http;msgtype=response",
    }
    head = "".join(f"{line}\r\n" for line in [*lines, ""]).encode("latin-1", "replace")
    return _record("response", page["fetched_at"], fields, head + body)


def _record(kind: str, date: datetime, fields: Document, block: bytes) -> bytes:
    fields = {
        "WARC-Type": kind,
        "WARC-Record-ID": f"<{uuid4().urn}>",
        "WARC-Date": f"{date:%Y-%m-%dT%H:%M:%S.%fZ}",
        **fields,
        "WARC-Block-Digest": _digest(block),
        "Content-Length": len(block),
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
    return b"".join([f"WARC/1.1\r\n{head}\r\n".encode(), block, b"\r\n\r\n"])


def _digest(data: bytes) -> str:
    return f"sha1:{b32encode(sha1(data, usedforsecurity=False).digest()).decode()}"
