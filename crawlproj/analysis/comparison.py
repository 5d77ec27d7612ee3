"""How two crawls differ, such as staging and production, or a site before and after a move."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator
from itertools import zip_longest
from typing import Self

from crawlproj.analysis.questions.answer import Answer, Shortlist
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import OWN
from crawlproj.store.ids import guid
from crawlproj.store.outcomes import OK, REDIRECT, UNVERIFIED, why_incomplete
from crawlproj.web.urls import origin_of

# The gravest first.
CHANGES = (
    *("removed", "status", "redirect", "indexing", "canonical"),
    *("title", "text", "added", UNVERIFIED),
)
_PLACE = ("url", "outcome", "status", "error", "depth")
_FIELDS = (
    *_PLACE,
    *("redirect_to", "title", "canonical", "noindex", "nofollow"),
    *("markdown", "words", "text_hash", "rendered_hash"),
)
_LONGEST_LINE = 60


class _Side:
    """A page of the main origin is named by its path and query, and any other by its URL."""

    def __init__(self, subject: Subject, origin: str) -> None:
        self._findings = subject.findings
        self.origin = origin
        self.is_complete = not why_incomplete(subject.meta)

    @classmethod
    async def of(cls, subject: Subject) -> Self:
        """The main origin has the most working pages. The seed's may only redirect to it."""
        weights: Counter[str] = Counter()
        async for pages in subject.findings.scan(OWN, ("url", "outcome")):
            for page in pages:
                weights[origin_of(page["url"])] += page["outcome"] == OK
        return cls(subject, max(sorted(weights), key=weights.__getitem__, default=""))

    async def pages(self, fields: tuple[str, ...]) -> AsyncIterator[dict[str, Document]]:
        async for pages in self._findings.scan(OWN, fields):
            yield {path: page for page in pages if (path := self._path_of(page))}

    async def at(self, paths: dict[str, Document], fields: tuple[str, ...]) -> dict[str, Document]:
        ids = (guid(self.origin + path if path[0] == "/" else path) for path in paths)
        found = await self._findings.pages(ids, fields, OWN)
        return {path: page for page in found.values() if (path := self._path_of(page))}

    def _path_of(self, page: Document) -> str | None:
        url: str = page["url"]
        if origin_of(url) == self.origin:
            return url.removeprefix(self.origin)
        is_way_in = page["depth"] == 0 and page["outcome"] == REDIRECT
        return None if is_way_in else url


async def compare(first: Subject, second: Subject, limit: int) -> Answer:
    before, after = await _Side.of(first), await _Side.of(second)
    found = Shortlist(limit, lambda row: (CHANGES.index(row["change"]), row["path"]))
    columns = ("path", "change", "before", "after")

    def note(*values: object) -> None:
        found.add([dict(zip(columns, values, strict=True))])

    async for olds in before.pages(_FIELDS):
        news = await after.at(olds, _FIELDS)
        for path, old in olds.items():
            if path in news:
                for difference in _differences(old, news[path], (before.origin, after.origin)):
                    note(path, *difference)
            elif after.is_complete:
                note(path, "removed", _status(old), None)
            else:
                note(path, UNVERIFIED, _status(old), "not reached")
    async for news in after.pages(_PLACE):
        for path in news.keys() - (await before.at(news, _PLACE)).keys():
            if before.is_complete:
                note(path, "added", None, _status(news[path]))
            else:
                note(path, UNVERIFIED, "not reached", _status(news[path]))
    return Answer(columns, found.rows, found.total)


def _differences(
    old: Document, new: Document, origins: tuple[str, str]
) -> Iterator[tuple[str, object, object]]:
    def local(text: str | None) -> str | None:
        """A staging site often names the production origin, so both count as the site's own."""
        for origin in origins:
            text = text and text.replace(f"{origin}/", "/")
        return text

    outcomes = {old["outcome"], new["outcome"]}
    if UNVERIFIED in outcomes:
        yield UNVERIFIED, _status(old), _status(new)
        return
    sides = []
    for page in (old, new):
        target = page["redirect_to"] if page["outcome"] == REDIRECT else None
        facts = {"status": _status(page), "redirect": local(target)}
        if outcomes == {OK}:
            facts.update(
                indexing=_indexing(page), canonical=local(page["canonical"]), title=page["title"]
            )
        sides.append(facts)
    for change, value in sides[0].items():
        if value != sides[1][change]:
            yield change, value, sides[1][change]
    if outcomes != {OK}:
        return
    texts = [local(page.get("markdown")) for page in (old, new)]
    if texts[0] is not None and texts[1] is not None:
        lines = zip_longest(*(filter(None, str(text).splitlines()) for text in texts), fillvalue="")
        if differing := next((pair for pair in lines if pair[0] != pair[1]), None):
            yield "text", *_where_they_part(*differing)
        return
    measure = "rendered_hash" if old["rendered_hash"] and new["rendered_hash"] else "text_hash"
    if old.get(measure) and new.get(measure) and old[measure] != new[measure]:
        yield "text", *(f"{page.get('words') or 0:,} words" for page in (old, new))  # type: ignore[misc]


def _where_they_part(old: str, new: str) -> tuple[str, str]:
    same = next((n for n, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1]), 0)
    start = max(0, same - _LONGEST_LINE // 2)
    return old[start : start + _LONGEST_LINE], new[start : start + _LONGEST_LINE]


def _status(page: Document) -> object:
    """The outcome stands in where a status is missing or would mislead."""
    if page["status"] is None or page["outcome"] == UNVERIFIED:
        return page["outcome"]
    return page["status"]


def _indexing(page: Document) -> str:
    return ", ".join(("no" if page[f"no{word}"] else "") + word for word in ("index", "follow"))
