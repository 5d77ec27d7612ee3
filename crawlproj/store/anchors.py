"""Finds the links whose `#fragment` names no place in the page that they lead to."""

from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

from crawlproj.store.connection import Document, Table
from crawlproj.store.ids import guid
from crawlproj.store.outcomes import OK, REDIRECT
from crawlproj.store.scan import scan
from crawlproj.web.anchors import Fragments, has_target

_LINKING: Document = {"gone": False, "fragments.0": {"$exists": True}, "redirect_to": None}
_BY_TARGET: list[Document] = [{"$unwind": "$fragments"}, {"$sort": {"fragments.url": 1}}]
_FIELDS = (
    *("url", "outcome", "gone", "error", "cut", "redirect_to", "anchors"),
    *("has_scripts", "rendered"),
)
_MOST_HOPS = 20


class Miss(NamedTuple):
    source: str
    line: int | None
    url: str  # the link's target, with its fragment
    page: str  # where that leads, after any redirects
    confirmed: bool  # false if a script, which no browser has run, may add the anchor


class _Place(NamedTuple):
    """The page that a URL leads to."""

    url: str
    anchors: frozenset[str] | None  # None where nothing can be said about a fragment
    is_final: bool = True


class AnchorCheck:
    """Streams the links in the order of their targets, so that each target is read about once."""

    def __init__(self, pages: Table) -> None:
        self._pages = pages
        self.unjudged = 0  # links to pages whose anchors were not read

    async def misses(self) -> AsyncIterator[Miss]:
        fields = {"_id": False, "url": True, "fragments": True}
        async for rows in scan(self._pages, _LINKING, fields, *_BY_TARGET):
            places = await self._places_of({row["fragments"]["url"] for row in rows})
            for row in rows:
                for miss in self._misses_in(row["url"], row["fragments"], places):
                    yield miss

    def _misses_in(
        self, source: str, links: Fragments, places: dict[str, _Place]
    ) -> Iterator[Miss]:
        place = places[links["url"]]
        if place.anchors is None:
            self.unjudged += len(links["names"])
        elif not place.anchors.issuperset(links["names"]):
            for name, line in zip(links["names"], links["lines"], strict=True):
                if not has_target(name, place.anchors):
                    yield Miss(source, line, f"{links['url']}#{name}", place.url, place.is_final)

    async def _places_of(self, urls: set[str]) -> dict[str, _Place]:
        places, reached = {}, {url: url for url in urls}
        for _ in range(_MOST_HOPS):
            if not reached:
                break
            pages, onward = await self._read(set(reached.values())), {}
            for url, at in reached.items():
                if target := _passes_fragment_to(pages.get(at)):
                    onward[url] = target
                else:
                    places[url] = _place_of(at, pages.get(at))
            reached = onward
        return places | {url: _Place(url, None) for url in reached}

    async def _read(self, urls: set[str]) -> dict[str, Document]:
        fields = {
            **dict.fromkeys(_FIELDS, True),
            "own_fragment": {"$cond": ["$redirect_to", {"$isArray": "$fragments"}, False]},
            "refreshes": {
                "$filter": {"input": "$links", "cond": {"$eq": ["$$this.rel", "refresh"]}}
            },
        }
        match = {"_id": {"$in": [guid(url) for url in urls]}, "gone": False}
        rows = await self._pages.aggregate([{"$match": match}, {"$project": fields}])
        return {row["url"]: row for row in rows}


def _passes_fragment_to(page: Document | None) -> str | None:
    """A redirect hands the fragment on, unless it has its own. So do stubs that move by script."""
    if page is None:
        return None
    if page.get("outcome") == REDIRECT:
        return None if page["own_fragment"] else page["redirect_to"]
    moves = [link["url"] for link in page["refreshes"] or () if link["url"] != page["url"]]
    return moves[0] if moves and page.get("has_scripts") and not page.get("anchors") else None


def _place_of(url: str, page: Document | None) -> _Place:
    if page is None or page.get("outcome") != OK or page.get("anchors") is None:
        return _Place(url, None)
    if page["cut"] in ("size", "nesting") or (page["error"] and not page["has_scripts"]):
        return _Place(url, None)
    is_final = not page["has_scripts"] or (page["rendered"] and not page["error"])
    return _Place(url, frozenset(page["anchors"]), is_final)
