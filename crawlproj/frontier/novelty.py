"""Remembers what pages have shown, in bounded memory, and says what a page adds to that."""

import re
from collections.abc import Iterable

from crawlproj.frontier.shapes import Shape, Yield
from crawlproj.web.evidence import Evidence
from crawlproj.web.shapes import has_date, has_token, repeats_a_folder, tail_of

_GENERATION = 50_000
_BAND = 4  # letters of a MinHash, which are three of its slots
_BANDS = range(0, 8 * _BAND, _BAND)
# A copy under a query or below something like an id is no mirror.
_NO_MIRROR = re.compile(r"\?|/(?=[^/.]*\d)[^/.]{5,}/")


class RecentCounts:
    """Counts keys, and forgets those that two generations of others have passed by."""

    def __init__(self) -> None:
        self._young: dict[int, int] = {}
        self._old: dict[int, int] = {}

    def count(self, key: int) -> int:
        """How often a key has come before."""
        before = self._young.get(key) or self._old.get(key, 0)
        if len(self._young) >= _GENERATION:
            self._old, self._young = self._young, {}
        self._young[key] = before + 1
        return before

    def any_new(self, keys: Iterable[int]) -> bool:
        return 0 in [self.count(key) for key in keys]


class Novelty:
    def __init__(self, patience: int) -> None:
        self._patience = patience
        # Apart, so that the many parts of pages do not crowd out the pages.
        self._parts, self._pages, self._minhashes = RecentCounts(), RecentCounts(), RecentCounts()

    def learn(self, checksums: list[int]) -> None:
        self._parts.any_new(checksums)

    def likely_copies(self, origin: str, minhash: str | None) -> int:
        """A quick guess at how many pages of a site have had this text."""
        return self._minhashes.count(hash((origin, minhash[: 3 * _BAND]))) if minhash else 0

    def is_mirror(self, url: str, shape: Shape, copies: int) -> bool:
        """Whether a copy may be a translation or a version of a site, of which there are few."""
        if not 0 < copies < self._patience or _NO_MIRROR.search(tail_of(url)):
            return False
        return is_plain(url, shape) and not repeats_a_folder(url)

    def of(self, url: str, page: Evidence, shape: Shape, *, is_combination: bool) -> Yield:
        """What a page's content brings. The more a URL can vary, the more it takes."""
        new_wording = not self._pages.count(page.wording)
        new_blocks, new_images = self._parts.any_new(page.blocks), self._parts.any_new(page.images)
        copies = self._pages.count(page.whole)
        new_figures = self._has_new_figures(page, shape)
        if new_wording and new_blocks:
            return Yield.TEXT
        if new_images:
            return Yield.SLIGHT
        if is_combination:
            return Yield.NOTHING
        if not is_plain(url, shape):
            # A session's copy repeats the figures of the page, where an archive's day has its own.
            is_day = not has_token(url)
            return Yield.SLIGHT if new_figures and (is_day or not copies) else Yield.NOTHING
        if not copies:
            is_numbered = new_figures or (page.names_itself and not repeats_a_folder(url))
            return Yield.SLIGHT if is_numbered else Yield.NOTHING
        return Yield.COPY if self.is_mirror(url, shape, copies) else Yield.NOTHING

    def _has_new_figures(self, page: Evidence, shape: Shape) -> bool:
        """Readings recur now and then, where the numbers of a template are the same on each page.

        Leaving out the URL's numbers also takes some from the template, so both ways must agree.
        """
        differs = page.figures != shape.last_figures and page.numbers != shape.last_numbers
        shape.last_figures, shape.last_numbers = page.figures, page.numbers
        return (
            differs and max(map(self._pages.count, (page.figures, page.numbers))) < self._patience
        )


def resembles_last_page(minhash: str | None, shape: Shape) -> bool:
    """A page with too little text for a MinHash resembles any."""
    if minhash is None:
        return True
    last, shape.last_minhash = shape.last_minhash, minhash[: _BANDS.stop]
    return any(last.startswith(minhash[start : start + _BAND], start) for start in _BANDS)


def is_plain(url: str, shape: Shape) -> bool:
    """Dates and tokens never run out, so being named by one says nothing for a page."""
    return not (shape.is_calendar or has_date(url) or has_token(url))
