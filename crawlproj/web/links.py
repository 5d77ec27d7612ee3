"""A page's links, in the form in which they travel and are stored."""

from collections.abc import Iterator, Sequence
from typing import Any, NotRequired, TypedDict

import bson

from crawlproj.web.secrets import without_logins

MAX_LINK_TEXT = 200
# With the other fields of a page this stays below MongoDB's 16 MB for a document.
MAX_LINK_BYTES = 12_000_000
_BYTES_AROUND_A_LINK = 80
_BYTES_AROUND_A_STRING = 25
_LONGEST_INVALID = 500


class Link(TypedDict):
    url: str
    text: str
    rel: str
    line: NotRequired[int]
    action: NotRequired[bool]
    sign: NotRequired[str]  # what its markup says about its being an action
    declared: NotRequired[bool]  # named only by a <link> element or a Link header


class InvalidLink(TypedDict):
    url: str  # as written
    text: str
    line: int | None


def invalid_link(reference: str, text: str, line: int | None) -> InvalidLink:
    text = " ".join(text.split())[:MAX_LINK_TEXT]
    written = without_logins(reference.strip())[:_LONGEST_INVALID]
    return {"url": written, "text": text, "line": line}


class Links(Sequence[Link]):
    """Packed as BSON once, by the parser's process. Following and storing need not unpack them."""

    __slots__ = ("packed", "signs", "urls")

    def __init__(self, links: Sequence[Link]) -> None:
        self.urls = [link["url"] for link in links]
        self.signs = {link["url"]: link["sign"] for link in links if "sign" in link}
        self.packed = bson.encode({"links": links})

    @classmethod
    def of(cls, links: Sequence[Link]) -> Links:
        return links if isinstance(links, Links) else cls(links)

    def __len__(self) -> int:
        return len(self.urls)

    def __iter__(self) -> Iterator[Link]:
        yield from bson.decode(self.packed)["links"]

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]


def links_that_fit(links: list[Link], limit: int, room: int = MAX_LINK_BYTES) -> int:
    """How many of the first links a page's document has room for."""
    if len(links) <= limit and sum(len(link["url"]) for link in links) + 1700 * len(links) < room:
        return len(links)
    for count, link in enumerate(links[:limit]):
        room -= len(f"{link['url']}{link['text']}{link['rel']}".encode()) + _BYTES_AROUND_A_LINK
        if room < 0:
            return count
    return min(limit, len(links))


def those_that_fit(texts: list[str], room: int) -> list[str]:
    """The first of a list of strings that take no more than `room` bytes in a document."""
    if 4 * sum(map(len, texts)) + _BYTES_AROUND_A_STRING * len(texts) > room:
        for count, text in enumerate(texts):
            room -= len(text.encode()) + _BYTES_AROUND_A_STRING
            if room < 0:
                return texts[:count]
    return texts
