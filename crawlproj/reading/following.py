"""Turns what a page links to into leads for the frontier."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from crawlproj.frontier.interface import Frontier
from crawlproj.frontier.traps import sort_links
from crawlproj.frontier.window import Visit
from crawlproj.items import Page
from crawlproj.middlewares.actions import ActionMiddleware
from crawlproj.runtime.run import Run
from crawlproj.store.entries import (
    AGAIN,
    ASSET,
    CHECK,
    COOKIE,
    FILTERED,
    FOLLOWED,
    NAMED,
    SEED,
    UNLINKED,
    Lead,
    sign_mark,
    via,
)
from crawlproj.web.links import Links
from crawlproj.web.networks import is_private
from crawlproj.web.urls import parent_folders


class Follower:
    def __init__(self, run: Run, frontier: Frontier) -> None:
        self._options = run.options
        self._frontier = frontier
        self._intake = frontier.intake
        self._is_logged_in = ActionMiddleware.from_crawler(run.crawler).is_logged_in

    def follow_links(self, visit: Visit, page: Page) -> None:
        lead = visit.entry.lead
        if SEED in lead.marks:
            self._frontier.scope.adopt(page["url"], redirected=lead.hops > 0)
        if self._leads_on(visit, page):
            self._follow_links(visit, page)
        elif self._obeys_nofollow(page) and page["links"] and visit.entry.needs_request:
            self._frontier.journal.count("nofollow")
            if SEED in lead.marks:
                self._frontier.journal.note_gap("nofollow")

    def may_go_ahead(self, page: Page) -> bool:
        """Not under a login, where it matters that a script may yet mark a link as an action."""
        return not (self._obeys_nofollow(page) or self._is_logged_in(page["url"]))

    def follow_early_links(self, visit: Visit, part: Page) -> None:
        """A query may be a filter, and an escape depend on the encoding: only the whole tells."""
        lead = visit.entry.lead
        if self._leads_on(visit, part):
            links = Links.of(part["links"])
            urls = self._frontier.traps.early_links(part["url"], lead, links.urls)
            self._intake.add(
                (
                    url
                    for url in urls
                    if url not in links.signs and "?" not in url and "%" not in url
                ),
                _onward(lead.depth, lead.label, visit.turn.address.ip, FOLLOWED),
            )

    def _leads_on(self, visit: Visit, page: Page) -> bool:
        limit = self._options.depth
        return not self._obeys_nofollow(page) and (limit is None or visit.entry.lead.depth < limit)

    def _obeys_nofollow(self, page: Page) -> bool:
        return bool(page["nofollow"] and (self._options.robots == "obey" or page["outside"]))

    def follow_redirect(self, visit: Visit, target: str, *, set_cookie: bool = False) -> None:
        lead = visit.entry.lead
        kept = {CHECK, ASSET} if visit.entry.is_check_only else {SEED, FOLLOWED, FILTERED, NAMED}
        marks = (lead.marks & kept) | from_here(visit)
        if set_cookie or COOKIE in lead.marks:
            marks |= {AGAIN if target == lead.start else COOKIE}  # back from fetching a cookie
        start = lead.start or visit.entry.url
        onward = Lead(lead.depth, marks, lead.label, lead.hops + 1, start)
        add = self._intake.add_sitemaps if visit.entry.is_sitemap else self._intake.add
        add([target], onward)

    def _add_signs(self, links: Links, lead: Lead, among: Iterable[str]) -> None:
        """Tell the gate what the markup of links says about their being actions."""
        by_sign = defaultdict(list)
        for url in among:
            if sign := links.signs.get(url):
                by_sign[sign].append(url)
        for sign, urls in by_sign.items():
            self._intake.add(urls, lead._replace(marks=lead.marks | {sign_mark(sign)}))

    def _follow_links(self, visit: Visit, page: Page) -> None:
        url, lead, ip = page["url"], visit.entry.lead, visit.turn.address.ip
        links = Links.of(page["links"])
        source = url if self._is_logged_in(url) else None

        def onward(*marks: str) -> Lead:
            shared = _onward(lead.depth, lead.label, ip, *marks)
            return shared._replace(source=source) if source else shared

        if links.signs:
            self._add_signs(links, onward(), links.signs)
        followed, doubted, combined = sort_links(links.urls, page["fingerprint"])
        if doubted or combined:
            self._intake.add(doubted, onward())
            self._intake.add(combined, onward(FILTERED))
        if self._options.ascend:
            followed = followed + parent_folders(url)
        self._intake.add(followed, onward(FOLLOWED))

    async def check_links(self, visit: Visit, page: Page) -> None:
        """Queue the outside links and the assets of a page, for their status alone."""
        scope, lead = self._frontier.scope, visit.entry.lead
        checked = Lead(UNLINKED, from_here(visit) | {CHECK}, lead.label)
        if "external" in self._options.check and not page["check_only"]:
            links = Links.of(page["links"])
            outside = [url for url in await scope.outside(links.urls) if not scope.denies(url)]
            self._add_signs(links, checked, outside)
            self._intake.add(outside, checked)
        hops = lead.hops + 1 if page["check_only"] else 0  # so that a chain of @import ends
        self._intake.add(
            (url for url in page["assets"] or () if not scope.denies(url)),
            checked._replace(marks=checked.marks | {ASSET}, hops=hops),
        )


def from_here(visit: Visit) -> frozenset[str]:
    return _from_address(visit.turn.address.ip)


def _from_address(ip: str) -> frozenset[str]:
    """A page on a private address may lead to that address."""
    return frozenset({via(ip)} if is_private(ip) else ())


@lru_cache(maxsize=4096)
def _onward(depth: int, label: str | None, ip: str, *marks: str) -> Lead:
    """Shared between pages, since the intake keeps one for each link and compares them all."""
    return Lead(depth + 1, _from_address(ip).union(marks), label)
