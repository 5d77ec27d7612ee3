"""Recognises URL spaces that never end.

Some traps show in the URL alone. The others show in what their pages hold: the same content
again and again, or combinations of filters that lead to nothing new. A large site of distinct
pages matches neither, however alike its URLs are.
"""

import re
from collections import Counter
from typing import NamedTuple
from zlib import crc32

from crawlproj.web.urls import origin_of, path_and_query

MAX_SEGMENTS = 40
MAX_PARAMETERS = 40

# How often content may repeat before it leads no further, as multiples of the patience.
_COPIES = 1
_EMPTY_DATES = 4
_NUMBERED_DEPTH = 200
_NUMBERED_PAGES = 10_000
_LEAST_TEXT_OF_A_COPY = 200
_REMEMBERED = 50_000

_REPEATED_SEGMENTS = re.compile(r"((?:/[^/]*[^/\d][^/]*|/(?=/)){1,6})\1{3}(?=/|$)")
_DATED_URL = re.compile(
    r"\b\d{4}[-/_]\d\d?\b|\b(?:19|20)\d\d[01]\d[0-3]\d\b"
    r"|(?<![a-z])(?:cal|calendar|kalender|agenda|year|month|week|day|date)(?![a-z])",
    re.IGNORECASE,
)
_DATE_PART = re.compile(
    r"(?<![\d.])(\d+\.\d+)(?![\d.])|\d+|[-\s]+|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
    r"|mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\b",
    re.IGNORECASE,
)
_NUMBERED_WORD = re.compile(r"[a-zA-Z]*\d[a-zA-Z\d]*")
_PAGING = frozenset({"page", "p", "pg", "paged", "pagenum", "start", "offset", "from", "skip"})


class Fingerprint(NamedTuple):
    """Checksums of a page's content. They only count repeats, so they need not be strong."""

    exact: int | None  # None where there is too little text to call two pages copies
    without_dates: int | None  # None unless the URL looks like a calendar's
    without_numbers: int


def fingerprint(url: str, content: str) -> Fingerprint:
    seed = crc32(origin_of(url).encode())
    data = content.encode()
    dated = _DATED_URL.search(url, url.index("/", 8))
    return Fingerprint(
        crc32(data, seed) if len(data) >= _LEAST_TEXT_OF_A_COPY else None,
        crc32(_DATE_PART.sub(r"\1", content).encode(), seed + 1) if dated else None,
        crc32(data.translate(None, b"0123456789"), seed + 2),
    )


def is_runaway_url(url: str) -> bool:
    """Whether a URL has grown by repeating itself."""
    path, query = path_and_query(url)
    segments = path.count("/")
    if segments > MAX_SEGMENTS or (segments > 3 and _REPEATED_SEGMENTS.search(path)):
        return True
    if "&" not in query and "%" not in query:
        return False
    pairs = [pair for pair in query.split("&") if pair]
    repeated = len(pairs) - len(set(pairs))
    return len(pairs) > MAX_PARAMETERS or repeated > 1 or "%252525" in query


class TrapDetector:
    """Counts repeats. It forgets when full or restarted, which only lets a trap run longer."""

    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._repeats: Counter[int | None] = Counter()
        self._spent_shapes: set[str] = set()
        self._orders: dict[int, list[int]] = {}
        self._fruitless: Counter[str] = Counter()

    def dead_ends(self, url: str, content: Fingerprint, depth: int, links: list[str]) -> set[str]:
        """The links of a much repeated page that lead to more such pages."""
        repeats, patience = self._repeats, self._patience
        if len(repeats) > _REMEMBERED:
            repeats = self._repeats = Counter(dict(repeats.most_common(_REMEMBERED // 10)))
        for checksum in content:
            if checksum is not None:
                repeats[checksum] += 1
        numbered = repeats[content.without_numbers]
        if not (
            repeats[content.exact] > _COPIES * patience
            or repeats[content.without_dates] > _EMPTY_DATES * patience
            or min(numbered, depth) > _NUMBERED_DEPTH * patience
            or numbered > _NUMBERED_PAGES * patience
        ):
            return set()
        _make_room(self._spent_shapes)
        self._spent_shapes.add(_shape(url))
        return self.known_dead_ends(url, links)

    def known_dead_ends(self, url: str, links: list[str]) -> set[str]:
        if _shape(url) not in self._spent_shapes:
            return set()
        return {link for link in links if _shape(link) in self._spent_shapes}

    def is_permutation(self, url: str) -> bool:
        """Whether these parameters have already been seen in two other orders."""
        if "&" not in url:
            return False
        path, _, query = url.partition("?")
        _make_room(self._orders)
        orders = self._orders.setdefault(hash((path, *sorted(query.split("&")))), [])
        if hash(query) not in orders and len(orders) < 2:
            orders.append(hash(query))
        return hash(query) not in orders

    def note_filtered_page(self, url: str, *, fruitful: bool) -> None:
        _make_room(self._fruitless)
        listing = url.partition("?")[0]
        self._fruitless[listing] = 0 if fruitful else self._fruitless[listing] + 1

    def filters_exhausted(self, url: str) -> bool:
        """Whether the last combinations of filters on this listing all led to nothing new."""
        return self._fruitless[url.partition("?")[0]] >= self._patience


def filter_links(url: str, links: list[str], *, filtered: bool) -> set[str]:
    """The links that combine two or more filters on the listing that this page shows.

    A listing is known by offering at least three filters that can each be added to its own,
    or by having been reached as such a combination (`filtered`).
    """
    listing, _, query = url.partition("?")
    if not query:
        return set()
    own = _filters(query)
    offers = {
        link: _filters(link[len(listing) + 1 :]) for link in links if link.startswith(listing + "?")
    }
    added = {
        term
        for terms in offers.values()
        if len(terms - own) == 1 and terms > own
        for term in terms - own
    }
    if not filtered and len(added) < 3:
        return set()
    names = {name for name, _ in own | added}
    return {
        link
        for link, terms in offers.items()
        if len(terms) > 1
        and (filtered or (terms > own and all(name in names for name, _ in terms)))
    }


def _filters(query: str) -> frozenset[tuple[str, str]]:
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return frozenset(
        (name, value)
        for name, _, values in pairs
        if name.lower() not in _PAGING
        for value in re.split(r",|%2C", values)
    )


def _shape(url: str) -> str:
    """What stays of a URL while a trap counts up or digs deeper."""
    segments = path_and_query(url)[0].strip("/").split("/")
    ends = "/".join(segments[:1] + segments[1:][-2:])
    return f"{origin_of(url)}/{_NUMBERED_WORD.sub('0', ends[:500])}"


def _make_room(memory: set[str] | dict[int, list[int]] | Counter[str]) -> None:
    if len(memory) > _REMEMBERED:
        memory.clear()
