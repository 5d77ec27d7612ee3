"""Reads the `seeds` argument: URLs, or a file as people save one."""

import csv
import re
from collections.abc import Iterator
from hashlib import sha256
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from crawlproj.errors import UsageError
from crawlproj.web.networks import is_private, parse_address
from crawlproj.web.responses import is_html
from crawlproj.web.text import decode
from crawlproj.web.urls import (
    hostname_of,
    key_of,
    origin_of,
    path_and_query,
    resolve,
    split_credentials,
)

MAX_FILE_BYTES = 512 * 1024 * 1024

_SEPARATOR = re.compile(r",?\s+|,(?=https?://)", re.IGNORECASE)
_FILE_NAME = re.compile(r"[./~].*|[^:]*\.(?:txt|csv|tsv|lst|list|urls)|[^/:]*\.html?", re.I)
_BARE_HOST = re.compile(r"(?:localhost|\[[\w:.]+\]|[\w-]+(?:\.[\w-]+)+\.?)(?::\d+)?(?:[/?#]|$)")
_URL_HEADINGS = (
    "url",
    "urls",
    "uri",
    "seed",
    "seeds",
    "address",
    "link",
    "website",
    "site",
    "domain",
)
_SEARCH_REDIRECTS = {"/url": ("q", "url"), "/l/": ("uddg",)}


class Seed(NamedTuple):
    url: str
    label: str | None
    # Whoever wrote a seed file may control what its names resolve to.
    opens_private: bool


class Seeds:
    """The seeds of a run. Building this checks them all; iterating reads them again."""

    def __init__(self, argument: str) -> None:
        self._argument = argument.strip()
        self._file = _seed_file(self._argument)
        self.credentials: dict[str, str] = {}
        digest = sha256()
        first = None
        for seed in self:
            first = first or seed.url
            digest.update(f"{seed.url}\n".encode())
        if first is None:
            raise UsageError(f"seeds: no URL found in {self._argument!r}")
        self.first = first
        self.digest = digest.hexdigest()

    def __iter__(self) -> Iterator[Seed]:
        if self._file is None:
            cells = ((0, text, None) for text in _SEPARATOR.split(self._argument) if text)
        for line, text, label in _read_file(self._file) if self._file else cells:
            url = _seed_url(text)
            if url is None:
                place = f"{self._file}, line {line}: " if self._file else ""
                shown = re.sub(r"[^/\s]*@", "", text)[:100]
                raise UsageError(f"seeds: {place}{shown!r} is not an http(s) URL")
            if "@" in url:
                url, credentials = split_credentials(url)
                if credentials:
                    self.credentials[origin_of(url)] = unquote(credentials)
            name = hostname_of(url)
            is_address = (name[-1].isdigit() or ":" in name) and parse_address(name) is not None
            yield Seed(key_of(url, routes=True), label, self._file is None or is_address)


def _seed_file(argument: str) -> Path | None:
    if not argument or "://" in argument:
        return None
    path = Path(argument).expanduser()
    if len(argument) < 250 and path.exists() and not path.is_dir():
        if not path.is_file():
            raise UsageError(f"seeds: {argument} must be a regular file, since it is read twice")
        return path
    if _FILE_NAME.fullmatch(argument):
        raise UsageError(f"seeds: there is no file {argument!r}")
    return None


def _seed_url(text: str) -> str | None:
    if text[:8].lower().startswith(("http://", "https://")):
        return resolve(text)
    if not _BARE_HOST.match(text) or (url := resolve(f"https://{text}")) is None:
        return None
    name = hostname_of(url)
    local = name == "localhost" or is_private(name) or origin_of(url).rpartition(":")[2].isdigit()
    return resolve(f"http://{text}") if local else url


def _read_file(path: Path) -> Iterator[tuple[int, str, str | None]]:
    """The line number, the URL as written and the label of each seed."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UsageError(f"seeds: {path} is larger than {MAX_FILE_BYTES >> 20} MiB")
        text = decode(path.read_bytes())[1]
    except OSError as error:
        raise UsageError(f"seeds: cannot read {path}: {error.strerror}") from None
    start = text[:1024].encode()
    if b"\0" in start or start.startswith(b"PK\x03\x04"):
        raise UsageError(f"seeds: {path} is not a text file; save it as text or CSV")
    if is_html(None, start):
        return _read_saved_page(text)
    lines = StringIO(text.rstrip("\x1a"), newline=None)
    if layout := _table_layout(text[:65_536].splitlines()[:20]):
        return _read_table(path, lines, *layout)
    return _read_list(lines)


def _read_list(lines: StringIO) -> Iterator[tuple[int, str, None]]:
    for number, line in enumerate(lines, 1):
        text = (re.sub(r"(?:^|\s)#.*", "", line) if "#" in line else line).strip().strip('"')
        if " " in text or "\t" in text:
            yield from ((number, part, None) for part in re.split(r",?\s+(?=https?://)", text))
        elif text:
            yield number, text, None


def _table_layout(lines: list[str]) -> tuple[str, int, int, int | None] | None:
    """The delimiter, the line of the headings, and the columns of the URL and the label."""
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith("#"):
            continue
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            if any("://" in name for name in names):
                return None
            columns = [names.index(name) for name in _URL_HEADINGS if name in names] or [
                index
                for index, name in enumerate(names)
                if re.fullmatch(r"\w+[ _]url", name) and (len(names) > 1 or number == 1)
            ]
            if columns:
                return (
                    delimiter,
                    number,
                    columns[0],
                    names.index("label") if "label" in names else None,
                )
    return None


def _read_table(
    path: Path, lines: StringIO, delimiter: str, headings: int, url: int, label: int | None
) -> Iterator[tuple[int, str, str | None]]:
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in rows:
            cells = dict(enumerate(cell.strip() for cell in row))
            if rows.line_num > headings and any(cells.values()) and not cells[0].startswith("#"):
                topic = cells.get(label) if label is not None else None
                yield rows.line_num, cells.get(url, ""), topic or None
    except csv.Error as error:
        raise UsageError(f"seeds: {path}, line {rows.line_num}: {error}") from None


def _read_saved_page(text: str) -> Iterator[tuple[int, str, None]]:
    """The absolute links of a page, with a search engine's click counters taken off."""
    from selectolax.lexbor import LexborHTMLParser

    for anchor in LexborHTMLParser(text).css("a[href]"):
        reference = (anchor.attributes["href"] or "").strip()
        path, query = path_and_query(resolve(reference, "http://saved.invalid/") or "http://none/")
        parameters = dict(parse_qsl(query))
        wrapped = (parameters.get(name, "") for name in _SEARCH_REDIRECTS.get(path, ()))
        if url := next(filter(None, map(resolve, [*wrapped, reference])), None):
            yield 0, url, None
