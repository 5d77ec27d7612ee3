"""Finds sitemaps, and turns what they list into leads. A sitemap gets no page."""

from scrapy.http import HtmlResponse, Response

from crawlproj.fetch.handler import TIMED_OUT, TOO_LARGE, TRUNCATED
from crawlproj.frontier.interface import Frontier
from crawlproj.frontier.window import Visit
from crawlproj.reading.following import Follower, from_here
from crawlproj.reading.headers import redirect_target
from crawlproj.reading.reader import Reader
from crawlproj.runtime.refusals import AlreadyStored, FetchError
from crawlproj.runtime.run import Run
from crawlproj.store.entries import FOLLOWED, IN_SITEMAP, NAMED, SEED, UNLINKED, Lead
from crawlproj.store.outcomes import CHALLENGED
from crawlproj.web.responses import REDIRECTS
from crawlproj.web.sitemaps import Sitemap
from crawlproj.web.urls import resolve_key


class SitemapFollower:
    def __init__(self, run: Run, frontier: Frontier, reader: Reader, follower: Follower) -> None:
        self._run = run
        self._frontier = frontier
        self._reader = reader
        self._follower = follower

    def look_for(self, visit: Visit) -> None:
        """Queue the sitemaps that a host's robots.txt names, and the usual one."""
        entry, options = visit.entry, self._run.options
        if visit.host.sitemaps_sought or visit.sitemaps is None or not options.sitemaps:
            return
        if options.scope == "web" and SEED not in entry.lead.marks:
            return
        visit.host.sitemaps_sought = True
        for references, marks in (
            (visit.sitemaps, {FOLLOWED, NAMED}),
            (["/sitemap.xml"], {FOLLOWED}),
        ):
            urls = (resolve_key(reference, entry.origin) for reference in references)
            lead = Lead(UNLINKED, from_here(visit) | marks, entry.lead.label)
            self._frontier.intake.add_sitemaps(filter(None, urls), lead)

    def note_unread(self, visit: Visit, reason: Exception) -> None:
        """A request gave no response. If it was for a sitemap, the pass may miss pages."""
        is_named = NAMED in visit.entry.lead.marks and not isinstance(reason, AlreadyStored)
        if visit.entry.is_sitemap and (is_named or isinstance(reason, FetchError)):
            self._frontier.journal.note_gap("sitemap")

    async def read(self, visit: Visit, response: Response) -> bool:
        """See to the response if it is a sitemap's, or that of a seed which turns out to be one."""
        entry, status, journal = visit.entry, response.status, self._frontier.journal
        if not entry.is_sitemap and (
            SEED not in entry.lead.marks or isinstance(response, HtmlResponse)
        ):
            return False
        sitemap = await self._reader.read_sitemap(response) if status == 200 else None
        if sitemap:
            self._follow(visit, sitemap)
            journal.count("sitemaps" if entry.is_sitemap else "sitemap_seeds")
            if sitemap.cut or TOO_LARGE in response.flags:
                journal.count("sitemaps_cut")
                journal.note_gap("sitemap")
        elif not entry.is_sitemap:
            return False
        elif status in REDIRECTS and (
            target := redirect_target(response, self._run.options.ignore_params)
        ):
            self._follower.follow_redirect(visit, target)
        elif NAMED in entry.lead.marks:
            journal.note_gap("sitemap")
        if status >= 500 or status == 429 or {TRUNCATED, TIMED_OUT, CHALLENGED} & {*response.flags}:
            journal.note_gap("sitemap")
        visit.settle()
        return True

    def _follow(self, visit: Visit, sitemap: Sitemap) -> None:
        lead, intake = visit.entry.lead, self._frontier.intake
        marks = from_here(visit) | {FOLLOWED}
        if SEED in lead.marks:
            self._frontier.scope.adopt(visit.entry.url, redirected=lead.hops > 0)
        if not sitemap.is_index:
            intake.add(sitemap.urls, Lead(UNLINKED, marks | {IN_SITEMAP}, lead.label))
        elif (nesting := lead.depth % UNLINKED) < self._run.config.sitemap_depth:
            intake.add_sitemaps(
                sitemap.urls, Lead(UNLINKED + nesting + 1, marks | {NAMED}, lead.label)
            )
        else:
            self._frontier.journal.count("sitemaps_cut")
            self._frontier.journal.note_gap("sitemap")
