"""Recognises links that combine filters, in a query or in a path, by how their URLs are built.

A URL is a list of terms: segments and parameters. A page *offers* the terms that its links add to
its own. When a page that took up one offer makes the same offers again, the terms combine freely.
"""

import re

from cachetools import LRUCache

from crawlproj.web.shapes import has_date, tail_of
from crawlproj.web.urls import origin_of, path_and_query

_TERMS_REMEMBERED = 50_000
_MOST_OFFERS = 1000
_LONGEST_FILTER = 2  # in terms, as in /colour/red
_BETWEEN_SEGMENTS = re.compile(r"[/,;+]|%2C")
_BETWEEN_VALUES = re.compile(r"[,|+]|%2C|%7C")


def terms_of(url: str) -> list[str]:
    path, query = path_and_query(url)
    terms = [segment for segment in _BETWEEN_SEGMENTS.split(path) if segment]
    for pair in query.split("&") if query else ():
        name, _, values = pair.partition("=")
        terms += [f"{name}={value}" for value in _BETWEEN_VALUES.split(values)]
    return terms


class Combinations:
    def __init__(self) -> None:
        self._offers: LRUCache[int, set[int]] = LRUCache(_TERMS_REMEMBERED, getsizeof=len)

    def among(self, url: str, links: list[str], *, is_combination: bool) -> set[str]:
        """The links of a page that combine filters. Call this for each page, as it also learns."""
        if is_combination:
            return _variations(url, links)
        if not has_longer_links(url, links) or has_date(url):
            return set()
        last = _last_term(url)
        longer = [link for link in links if last in link and len(link) > len(url)]
        origin, terms = origin_of(url), terms_of(url)
        additions = _additions(origin, set(terms), longer[:_MOST_OFFERS])
        if len(additions) < 2:
            return set()
        self._offers[_name(origin, terms)] = set().union(*additions.values())
        for length in range(1, _LONGEST_FILTER + 1):
            for start in range(len(terms) - length + 1):
                taken = set(map(hash, terms[start : start + length]))
                offers = self._offers.get(_name(origin, terms[:start] + terms[start + length :]))
                if offers and taken <= offers:
                    again = {link for link, added in additions.items() if added <= offers}
                    if len(again) > 1:
                        return again
        return set()


def has_longer_links(url: str, links: list[str]) -> bool:
    """Whether several links may add to a URL. For most pages, this cheaply says no."""
    return " ".join(links).count(_last_term(url)) > 1


def _last_term(url: str) -> str:
    tail = tail_of(url).rstrip("/")
    return tail[max(map(tail.rfind, "/?&,")) + 1 :]


def _name(origin: str, terms: list[str]) -> int:
    return hash((origin, frozenset(terms)))


def _additions(origin: str, own: set[str], links: list[str]) -> dict[str, set[int]]:
    """What each link adds to a page's own terms, for those that keep them all."""
    additions = {}
    for link in links:
        if link.startswith(origin + "/"):
            terms = set(terms_of(link))
            if own < terms and len(terms) - len(own) <= _LONGEST_FILTER:
                additions[link] = set(map(hash, terms - own))
    return additions


def _variations(url: str, links: list[str]) -> set[str]:
    """The links of a combination that add, change or take away a filter."""
    root, own = origin_of(url) + "/", set(terms_of(url))
    found = set()
    for link in links:
        terms = set(terms_of(link)) if link.startswith(root) else set()
        if (len(terms) > 1 and len(own - terms) <= 1) or (len(terms) > 2 and terms < own):
            found.add(link)
    return found
