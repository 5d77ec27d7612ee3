"""Reads a file of seeds as people save one: a list, a sheet or a web page."""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl

from crawlproj.errors import UsageError
from crawlproj.web.responses import is_html
from crawlproj.web.secrets import safe_to_echo
from crawlproj.web.text import decode
from crawlproj.web.urls import path_and_query, resolve

MAX_FILE_BYTES = 512 * 1024 * 1024
BARE_HOST = re.compile(r"(?:localhost|\[[\w:.]+\]|[\w-]+(?:\.[\w-]+)+\.?)(?::\d+)?(?:[/?#]|$)")

_SAMPLED_LINES = 100
_DELIMITERS = "\t;,|"
_SCHEME = re.compile(r"https?://", re.IGNORECASE)
_COMMENT = re.compile(r"(?:^|\s)#.*")
# Unlike a parameter, or more of a path, after a comma inside a URL.
_PLAIN_CELL = re.compile(r"[^/=?%]+(?<!\.html)(?<!\.htm)(?<!\.php)")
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

Cell = tuple[int, str, str | None]  # the line number, the URL as written, and its label


class _Layout(NamedTuple):
    delimiter: str
    headings: int  # their line, or 0
    urls: list[int]  # the columns
    label: int | None


def read_seed_file(path: Path) -> Iterator[Cell]:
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
    sample = text[:65_536].splitlines()[:_SAMPLED_LINES]
    if layout := _layout_by_headings(sample[:20]) or _layout_by_cells(path, sample):
        return _read_table(path, lines, layout)
    return _read_list(lines)


def _read_list(lines: StringIO) -> Iterator[Cell]:
    for number, line in enumerate(lines, 1):
        text = (_COMMENT.sub("", line) if "#" in line else line).strip().strip('"')
        if " " in text or "\t" in text:
            yield from ((number, part, None) for part in re.split(r",?\s+(?=https?://)", text))
        elif text:
            yield number, text, None


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return [line]
    return [cell.strip() for cell in row]


def _is_address(cell: str) -> bool:
    return bool(_SCHEME.match(cell) or BARE_HOST.match(cell))


def _layout_by_headings(lines: list[str]) -> _Layout | None:
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith("#"):
            continue
        if "://" in line:
            return None
        for delimiter in _DELIMITERS:
            names = [cell.lower() for cell in _cells(line, delimiter)]
            columns = [names.index(name) for name in _URL_HEADINGS if name in names] or [
                index
                for index, name in enumerate(names)
                if re.fullmatch(r"\w+[ _]url", name) and (len(names) > 1 or number == 1)
            ]
            if columns and not (len(names) == 2 and any(map(_is_address, names))):
                label = names.index("label") if "label" in names else None
                return _Layout(delimiter, number, columns[:1], label)
    return None


def _layout_by_cells(path: Path, lines: list[str]) -> _Layout | None:
    """A sheet without headings. Its delimiter may also be a character of a URL in a list."""
    skipped = int(bool(lines) and lines[0].lower().startswith("sep="))  # Excel's hint
    texts = {
        number: text
        for number, line in enumerate(lines, 1)
        if number > skipped and (text := _COMMENT.sub("", line).strip(" ")).strip(_DELIMITERS)
    }
    delimiter = max(_DELIMITERS, key=lambda each: sum(each in text for text in texts.values()))
    rows = {number: _cells(text, delimiter) for number, text in texts.items()}
    wide = {number: row for number, row in rows.items() if len(row) > 1}
    columns = [list(filter(None, cells)) for cells in zip_longest(*rows.values())]
    if not wide or not (urls := _url_columns(columns, len(rows))):
        return None
    plain = [number for number, row in wide.items() if _PLAIN_CELL.fullmatch(row[-1])]
    worded = [number for number in plain if rows[number][-1][0].isalpha()]
    is_named_a_sheet = path.suffix.lower() in (".csv", ".tsv")
    if (
        urls != [0]
        or any(_cannot_be_one_url(texts[number], row) for number, row in wide.items())
        or (is_named_a_sheet and worded and len(wide) == len(rows))
    ):
        others = [index for index, cells in enumerate(columns) if cells and index not in urls]
        labels = [index for index in others if not all(map(str.isdigit, columns[index]))]
        return _Layout(delimiter, skipped, urls, labels[0] if len(labels) == 1 else None)
    doubtful = []
    if is_named_a_sheet:
        doubtful = plain if len(wide) == len(rows) else worded
    elif 2 * len(worded) >= len(rows):
        doubtful = [number for number in worded if "?" not in rows[number][0]]
    if doubtful:
        raise UsageError(
            f"seeds: {path}, line {doubtful[0]}: {safe_to_echo(texts[doubtful[0]])!r} may be one "
            f"URL or two columns. For columns, add a first line `url{delimiter}label`; "
            "for one URL, put it in double quotes"
        )
    return None


def _url_columns(columns: list[list[str]], rows: int) -> list[int]:
    """Those that hold nothing but whole URLs, or else the first with names of hosts."""
    filled = {index: cells for index, cells in enumerate(columns) if cells}
    whole = [index for index, cells in filled.items() if all(map(_SCHEME.match, cells))]
    if whole and (whole[0] == 0 or len(filled[whole[0]]) == rows):
        return whole
    # Half will do, so that a mistyped row is reported as such.
    return [i for i, cells in filled.items() if 2 * sum(map(_is_address, cells)) >= rows][:1]


def _cannot_be_one_url(text: str, row: list[str]) -> bool:
    is_in_host = "/" not in _SCHEME.sub("", row[0]) and "@" not in text
    return is_in_host or not row[-1] or bool(re.search(r'[\s"]', text))


def _read_table(path: Path, lines: StringIO, layout: _Layout) -> Iterator[Cell]:
    rows = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True)
    first, *others = layout.urls
    try:
        for row in rows:
            cells = dict(enumerate(cell.strip() for cell in row))
            if rows.line_num <= layout.headings or not any(cells.values()) or cells[0][:1] == "#":
                continue
            label = cells.get(layout.label) if layout.label is not None else None
            for text in (cells.get(first, ""), *filter(None, map(cells.get, others))):
                yield rows.line_num, text, label or None
    except csv.Error as error:
        raise UsageError(f"seeds: {path}, line {rows.line_num}: {error}") from None


def _read_saved_page(text: str) -> Iterator[Cell]:
    """The absolute links of a page, with a search engine's click counters taken off."""
    from selectolax.lexbor import LexborHTMLParser

    for anchor in LexborHTMLParser(text).css("a[href]"):
        reference = (anchor.attributes["href"] or "").strip()
        path, query = path_and_query(resolve(reference, "http://saved.invalid/") or "http://none/")
        parameters = dict(parse_qsl(query))
        wrapped = (parameters.get(name, "") for name in _SEARCH_REDIRECTS.get(path, ()))
        if url := next(filter(None, map(resolve, [*wrapped, reference])), None):
            yield 0, url, None
