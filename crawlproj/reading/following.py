"""Turns what a page links to into leads for the frontier."""

from collections.abc import Iterable
from functools import lru_cache

from crawlproj.frontier.window import Visit
from crawlproj.items import Page
from crawlproj.runtime.run import Run
from crawlproj.store.entries import (
    ACTION,
    AGAIN,
    CHECK,
    FILTERED,
    FOLLOWED,
    IN_SITEMAP,
    SEED,
    UNLINKED,
    Lead,
    via,
)
from crawlproj.web.links import Links
from crawlproj.web.networks import is_private
from crawlproj.web.traps import Fingerprint, filter_links
from crawlproj.web.urls import parent_folders
from crawlproj.workers.worker import Worker


class Follower:
    def __init__(self, run: Run, worker: Worker) -> None:
        self._options = run.options
        self._worker = worker
        self._intake = worker.intake

    def settle(self, visit: Visit, page: Page) -> None:
        """Give a page what its lead says. A better lead from now on comes round again."""
        self._worker.window.settle(visit)
        lead = visit.entry.lead
        page["depth"] = lead.depth if lead.depth < UNLINKED else None
        page["label"] = lead.label
        page["in_sitemap"] = IN_SITEMAP in lead.marks

    def follow_links(self, visit: Visit, page: Page) -> None:
        if SEED in visit.entry.lead.marks:
            self._worker.scope.adopt(page["url"], answered=True)
        if self._leads_on(visit, page):
            self._follow_links(visit, page)

    def follow_early_links(self, visit: Visit, part: Page) -> None:
        """A query may be a filter, and an escape depend on the encoding: only the whole tells."""
        lead = visit.entry.lead
        if FOLLOWED in lead.marks and self._leads_on(visit, part):
            links = Links.of(part["links"])
            held = self._worker.traps.known_dead_ends(part["url"], links.urls) | links.actions
            self._intake.add(
                (
                    url
                    for url in links.urls
                    if url not in held and "?" not in url and "%" not in url
                ),
                _onward(lead.depth, lead.label, visit.turn.address.ip, FOLLOWED),
            )

    def _leads_on(self, visit: Visit, page: Page) -> bool:
        limit = self._options.depth
        return not page["nofollow"] and (limit is None or visit.entry.lead.depth < limit)

    def follow_redirect(self, visit: Visit, target: str, *, set_cookie: bool = False) -> None:
        lead = visit.entry.lead
        kept = {CHECK} if visit.entry.is_check_only else {SEED, FOLLOWED, FILTERED}
        marks = (lead.marks & kept) | from_here(visit)
        if SEED in marks:
            self._worker.scope.adopt(target, answered=False)
        if set_cookie and target == lead.start:
            marks |= {AGAIN}  # a round trip that only fetched a cookie
        onward = Lead(lead.depth, marks, lead.label, lead.hops + 1, lead.start or visit.entry.url)
        (self._intake.add_sitemaps if visit.entry.is_sitemap else self._intake.add)(
            [target], onward
        )

    def _follow_links(self, visit: Visit, page: Page) -> None:
        url, lead, traps = page["url"], visit.entry.lead, self._worker.traps
        links = Links.of(page["links"])
        urls = links.urls + parent_folders(url) if self._options.ascend else links.urls
        actions = links.actions
        # A page counts once in a pass, whether it was read or has not changed.
        content = page["fingerprint"] if visit.entry.needs_request else None
        if content:
            dead_ends = traps.dead_ends(url, Fingerprint(*content), lead.depth % UNLINKED, urls)
        else:
            dead_ends = traps.known_dead_ends(url, urls)
        ip = visit.turn.address.ip
        was_filtered = FILTERED in lead.marks and FOLLOWED not in lead.marks
        filtered = filter_links(url, urls, filtered=was_filtered)

        def add(targets: Iterable[str], *marks: str) -> int:
            return self._intake.add(targets, _onward(lead.depth, lead.label, ip, *marks))

        if actions or dead_ends or filtered:
            add([link for link in urls if link in actions], ACTION)
            add([link for link in urls if link in dead_ends])
            add([link for link in urls if link in filtered and link not in dead_ends], FILTERED)
            urls = [link for link in urls if link not in dead_ends and link not in filtered]
        unmet = add(urls, FOLLOWED)
        if was_filtered and content:
            traps.note_filtered_page(url, fruitful=unmet > 0)

    async def check_links(self, visit: Visit, page: Page) -> None:
        """Queue the outside links and the assets of a page, for their status alone."""
        if page["check_only"]:
            return
        scope, urls = self._worker.scope, list(page["assets"] or ())
        if "external" in self._options.check:
            links = Links.of(page["links"])
            outside = await scope.outside(links.urls)
            actions = links.actions.intersection(outside)
            self._intake.add(actions, Lead(UNLINKED, frozenset({CHECK, ACTION})))
            urls += outside
        lead = Lead(UNLINKED, from_here(visit) | {CHECK}, visit.entry.lead.label)
        self._intake.add((url for url in urls if not scope.denies(url)), lead)


def from_here(visit: Visit) -> frozenset[str]:
    return _from_address(visit.turn.address.ip)


def _from_address(ip: str) -> frozenset[str]:
    """A page on a private address may lead to that address."""
    return frozenset({via(ip)} if is_private(ip) else ())


@lru_cache(maxsize=4096)
def _onward(depth: int, label: str | None, ip: str, *marks: str) -> Lead:
    """Shared between pages, since the intake keeps one for each link and compares them all."""
    return Lead(depth + 1, _from_address(ip).union(marks), label)
