"""Finds sitemaps, and turns what they list into leads. A sitemap gets no page."""

from scrapy.http import HtmlResponse, Response

from crawlproj.fetch.handler import TIMED_OUT, TOO_LARGE, TRUNCATED
from crawlproj.frontier.window import Visit
from crawlproj.reading.following import Follower, from_here
from crawlproj.reading.reader import Reader, redirect_target
from crawlproj.runtime.run import Run
from crawlproj.store.entries import FOLLOWED, IN_SITEMAP, SEED, UNLINKED, Lead
from crawlproj.web.responses import REDIRECTS
from crawlproj.web.sitemaps import Sitemap
from crawlproj.web.urls import resolve_key
from crawlproj.workers.worker import Worker


class SitemapFollower:
    def __init__(self, run: Run, worker: Worker, reader: Reader, follower: Follower) -> None:
        self._run = run
        self._worker = worker
        self._reader = reader
        self._follower = follower

    def look_for(self, visit: Visit, named: list[str]) -> None:
        """Queue the sitemaps that a host's robots.txt names, and the usual one."""
        entry, options = visit.entry, self._run.options
        if visit.host.sitemaps_sought or not options.sitemaps:
            return
        if options.scope == "web" and SEED not in entry.lead.marks:
            return
        visit.host.sitemaps_sought = True
        urls = (resolve_key(reference, entry.origin) for reference in [*named, "/sitemap.xml"])
        lead = Lead(UNLINKED, from_here(visit) | {FOLLOWED}, entry.lead.label)
        self._worker.intake.add_sitemaps(filter(None, urls), lead)

    async def read(self, visit: Visit, response: Response) -> bool:
        """See to the response if it is a sitemap's, or that of a seed which turns out to be one."""
        entry, status, journal = visit.entry, response.status, self._worker.journal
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
        elif not entry.is_sitemap:
            return False
        elif status in REDIRECTS and (target := redirect_target(response)):
            self._follower.follow_redirect(visit, target)
        if status >= 500 or status == 429 or {TRUNCATED, TIMED_OUT} & {*response.flags}:
            journal.note_gap("sitemap")
        self._worker.finish_without_page(visit)
        return True

    def _follow(self, visit: Visit, sitemap: Sitemap) -> None:
        lead, intake = visit.entry.lead, self._worker.intake
        marks = from_here(visit) | {FOLLOWED}
        if SEED in lead.marks:
            self._worker.scope.adopt(visit.entry.url, answered=True)
        if not sitemap.is_index:
            intake.add(sitemap.urls, Lead(UNLINKED, marks | {IN_SITEMAP}, lead.label))
        elif (nesting := lead.depth % UNLINKED) < self._run.config.sitemap_depth:
            intake.add_sitemaps(sitemap.urls, Lead(UNLINKED + nesting + 1, marks, lead.label))
        else:
            self._worker.journal.count("sitemaps_cut")
