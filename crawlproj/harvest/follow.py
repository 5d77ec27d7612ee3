"""Best-first order: marks the leads that promise documents, which the frontier ranks first."""

from collections import defaultdict

from crawlproj.config.profile import Profile
from crawlproj.frontier.interface import Frontier
from crawlproj.frontier.window import Visit
from crawlproj.harvest.focus import HostFocus
from crawlproj.harvest.relevance import promise_of
from crawlproj.items import Page
from crawlproj.reading.following import Follower
from crawlproj.runtime.run import Run
from crawlproj.store.entries import PROMISES, Lead


class BestFirstFollower(Follower):
    """Adds a second lead that has only the promise, so depth, scope and traps are as ever."""

    def __init__(self, run: Run, frontier: Frontier, profile: Profile) -> None:
        super().__init__(run, frontier)
        self._profile = profile
        self._focus = HostFocus(run.options.delay, run.options.pages, frontier.intake)
        frontier.rank_hosts(self._focus)

    def follow_links(self, visit: Visit, page: Page) -> None:
        if visit.entry.sent:
            self._focus.note_page(visit.entry.origin, page["relevance"])
        super().follow_links(visit, page)

    def _follow_links(self, visit: Visit, page: Page) -> None:
        super()._follow_links(visit, page)
        by_promise: defaultdict[int, list[str]] = defaultdict(list)
        for link in page["links"]:
            if promise := promise_of(link, page["relevance"], self._profile):
                by_promise[promise].append(link["url"])
        lead = visit.entry.lead
        for promise, urls in by_promise.items():
            self._intake.add(urls, Lead(lead.depth + 1, frozenset(PROMISES[:promise]), lead.label))

    def follow_redirect(self, visit: Visit, target: str, *, set_cookie: bool = False) -> None:
        super().follow_redirect(visit, target, set_cookie=set_cookie)
        lead = visit.entry.lead
        if promises := lead.marks.intersection(PROMISES):
            self._intake.add([target], Lead(lead.depth, promises, lead.label))
