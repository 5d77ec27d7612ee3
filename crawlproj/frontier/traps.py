"""Tells URL spaces that never end from large sites, by whether their pages bring anything new.

A crawl can only be endless if barren pages keep leading to barren pages. So a link from a page that
brought something is followed whatever it leads to. The others are *doubted*, as are combinations
of filters: they wait until the rest is crawled, and are requested while their shape has earned it.

A page's verdict is a letter for its yield and, unless all are followed, one for each of its links.
It is stored with the page, so that a page which has not changed is judged as before.
"""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple

from cachetools import LRUCache

from crawlproj.frontier.novelty import Novelty, RecentCounts, is_plain, resembles_last_page
from crawlproj.frontier.shapes import Shape, Site, Yield, probation
from crawlproj.store.entries import FILTERED, FOLLOWED, UNLINKED, Lead
from crawlproj.store.shapes import ShapesTable
from crawlproj.web.combinations import Combinations, has_longer_links
from crawlproj.web.evidence import Evidence
from crawlproj.web.shapes import (
    has_token,
    is_runaway_url,
    may_have_date,
    shape_of,
    shape_of_combinations,
)
from crawlproj.web.urls import TOKEN, origin_of

RUNAWAY = "a URL that keeps growing or repeats itself"
FRUITFUL = Yield.TEXT.value
_SHAPES_REMEMBERED = 50_000
_FOLLOW, _DOUBT, _COMBINED = "+?*"


class Sighting(NamedTuple):
    """A page that has just been fetched."""

    url: str
    lead: Lead
    links: list[str]
    minhash: str | None
    read_closely: Callable[[], Awaitable[Evidence | None]]
    earlier_verdict: str | None = None  # if it has not changed since then


class SortedLinks(NamedTuple):
    followed: list[str]
    doubted: list[str]
    combined: list[str]


def sort_links(links: list[str], verdict: object) -> SortedLinks:
    """A page without a verdict on its links has them all followed."""
    if not isinstance(verdict, str) or len(verdict) != len(links) + 1:
        return SortedLinks(links, [], [])
    groups: dict[str, list[str]] = {_FOLLOW: [], _DOUBT: [], _COMBINED: []}
    for link, letter in zip(links, verdict[1:], strict=True):
        groups[letter].append(link)
    return SortedLinks(*groups.values())


class TrapDetector:
    def __init__(
        self, patience: int, table: ShapesTable, unmet: Callable[[list[str]], list[str]]
    ) -> None:
        self._patience = patience
        self._table = table
        self._unmet = unmet
        self._sites: LRUCache[str, Site] = LRUCache(_SHAPES_REMEMBERED, lambda site: site.size)
        self._unsaved: dict[str, Site] = {}
        self._stock: dict[str, dict[str, Any]] = {}
        self._novelty = Novelty(patience)
        self._combinations = Combinations()
        self._without_tokens = RecentCounts()

    def passes_unseen(self, url: str, lead: Lead, links: list[str]) -> bool:
        """The quick way for an ordinary page, whose verdict is then `FRUITFUL`."""
        site = self._sites.get(origin_of(url))
        shape = site and site.shapes.get(shape_of(url))
        if (
            not shape
            or FOLLOWED not in lead.marks
            or shape.has_tokens
            or has_longer_links(url, links)
        ):
            return False
        return shape.passes_unseen()

    async def judge(self, page: Sighting) -> str:
        """Enter an HTML page in its shape's account, and return its verdict."""
        url, patience = page.url, self._patience
        is_combination = _is_combination(page.lead)
        combined = self._combinations.among(url, page.links, is_combination=is_combination)
        name, site = _shape_name(url, page.lead), self._site(url)
        shape = self._shape(site, name, url)
        earlier = page.earlier_verdict
        found = Yield(earlier[0]) if earlier else self._presume(page, site, shape)
        evidence = None if found else await page.read_closely()
        if evidence:
            site = await self._recall(url)
            shape = self._shape(site, name, url)
            found = self._yield_of(page, evidence, site, shape)
        found = found or Yield.SLIGHT  # it was too costly to read
        for account in site.accounts(shape):
            account.record(found, patience, read_closely=evidence is not None)
        if evidence and (found is Yield.NOTHING or shape.has_tokens):
            site.remember([*evidence.blocks, *evidence.images])
        if evidence and (shape.barren or shape.slight > patience):
            self._sites[origin_of(url)] = self._unsaved[origin_of(url)] = site
        return earlier or found + self._link_letters(page, found, site, shape, combined)

    def note_other(self, url: str, lead: Lead) -> None:
        """A file or a redirect shows nothing to compare, so links to more of them keep a chance."""
        shape = self._shape(self._site(url), _shape_name(url, lead), url)
        if is_plain(url, shape) and shape.has_room_for_slight(_depth(lead), self._patience):
            shape.slight += 1
            shape.credit = self._patience

    def early_links(self, url: str, lead: Lead, links: list[str]) -> list[str]:
        """The links that can be followed before the rest of their page has come."""
        site = self._site(url)
        shape = site.shapes.get(shape_of(url)) or Shape()
        if FOLLOWED not in lead.marks or any(each.barren for each in site.accounts(shape)):
            return []
        combined = self._combinations.among(url, links, is_combination=False)
        return [link for link in links if link not in combined]

    async def refusal(self, url: str, lead: Lead, stored: Mapping[str, Any] | None) -> str | None:
        """The rule that forbids a request, if any. `stored` is the URL's page, if it has one."""
        if stored and stored["skipped"] != "trap":
            return None  # refusing it now would cut off the pages behind it
        if is_runaway_url(url):
            return RUNAWAY
        if FOLLOWED in lead.marks:
            return None
        site, name = await self._recall(url), _shape_name(url, lead)
        reason = f"brought nothing new (patience {self._patience})"
        rule: str = (stored and stored.get("rule")) or ""
        if rule.endswith(reason) and not (site.shapes.get(name) or Shape()).is_renewed:
            return rule
        refuser = site.refuser(name, url, self._patience)
        return refuser and f"{origin_of(url)}{refuser} {reason}"

    def take_stock(self) -> None:
        """Call this as a flush begins. Later pages may be fetched again, and would count twice."""
        sites, self._unsaved = self._unsaved, {}
        self._stock |= {origin: site.stored() for origin, site in sites.items()}

    async def save(self) -> None:
        """Call this once the flush's pages are done."""
        stock, self._stock = self._stock, {}
        await self._table.write(stock)

    def _site(self, url: str) -> Site:
        origin = origin_of(url)
        return self._sites.get(origin) or self._sites.setdefault(origin, Site())

    def _shape(self, site: Site, name: str, url: str) -> Shape:
        if (shape := site.shapes.get(name)) is None:
            shape = site.shape(name)
            shape.has_tokens = has_token(url)
            self._sites[origin_of(url)] = site  # the cache weighs it again
        if shape.is_calendar is None:
            shape.is_calendar = may_have_date(url)
        return shape

    async def _recall(self, url: str) -> Site:
        """A site, with what an earlier run or another worker learnt of it in this pass."""
        site = self._site(url)
        if not site.is_recalled:
            stored = await self._table.read(origin_of(url))
            if stored and not site.is_recalled:
                site.restore(stored)
                self._novelty.learn(site.repeats)
            site.is_recalled = True
        return site

    def _presume(self, page: Sighting, site: Site, shape: Shape) -> Yield | None:
        """What a page most likely brings, or None if it is to be read closely."""
        copies = self._novelty.likely_copies(origin_of(page.url), page.minhash)
        is_doubted = FOLLOWED not in page.lead.marks
        suspicious = resembles_last_page(page.minhash, shape) or copies > 0 or is_doubted
        if shape.last_yield == Yield.COPY and self._novelty.is_mirror(page.url, shape, copies):
            return Yield.COPY
        accounts = site.accounts(shape)
        if (is_doubted and not shape.pages) or any(each.is_due(suspicious) for each in accounts):
            for account in accounts:
                account.unread = 0  # at once, as more pages come while this one is being read
            return None
        return Yield.SLIGHT if shape.last_yield == Yield.SLIGHT else Yield.TEXT

    def _yield_of(self, page: Sighting, evidence: Evidence, site: Site, shape: Shape) -> Yield:
        found = self._novelty.of(
            page.url, evidence, shape, is_combination=_is_combination(page.lead)
        )
        if found is Yield.SLIGHT and not shape.has_room_for_slight(
            _depth(page.lead), self._patience
        ):
            found = Yield.NOTHING
        if found is Yield.NOTHING and self._leads_elsewhere(page, site, shape):
            found = Yield.LINKS
        shape.last_yield = found.value
        shape.is_renewed |= found not in (Yield.NOTHING, Yield.COPY)
        return found

    def _leads_elsewhere(self, page: Sighting, site: Site, own: Shape) -> bool:
        """Whether a new link goes to a shape with credit, of which this uses some up."""
        root = origin_of(page.url) + "/"
        links = [link for link in self._unmet(page.links) if link.startswith(root)]
        for name in dict.fromkeys(map(shape_of, links)):
            shape = site.shapes.get(name)
            if shape and shape is not own and shape.is_proven and shape.credit and not shape.dry:
                shape.credit -= 1
                return True
        return False

    def _link_letters(
        self, page: Sighting, found: Yield, site: Site, shape: Shape, combined: set[str]
    ) -> str:
        doubted: set[str] = set()
        if not self._vouches(page, found, site, shape):
            doubted.update(page.links)
        elif shape.barren and has_token(page.url):
            # Each page of a session may link to every other under yet another token.
            count = self._without_tokens.count
            doubted.update(link for link in page.links if count(hash(TOKEN.sub("", link))))
            doubted = set(filter(has_token, doubted))
        if not (doubted or combined):
            return ""
        return "".join(
            _COMBINED if link in combined else _DOUBT if link in doubted else _FOLLOW
            for link in page.links
        )

    def _vouches(self, page: Sighting, found: Yield, site: Site, shape: Shape) -> bool:
        if found in (Yield.TEXT, Yield.LINKS) or (found is Yield.SLIGHT and not shape.is_calendar):
            return True
        if FOLLOWED not in page.lead.marks:
            return False
        if found is not Yield.NOTHING:
            return shape.pages <= self._patience
        return all(each.dry < probation(self._patience) for each in site.accounts(shape))


def _is_combination(lead: Lead) -> bool:
    return FILTERED in lead.marks and FOLLOWED not in lead.marks


def _shape_name(url: str, lead: Lead) -> str:
    return shape_of_combinations(url) if _is_combination(lead) else shape_of(url)


def _depth(lead: Lead) -> int:
    return lead.depth % UNLINKED
