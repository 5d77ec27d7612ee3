"""A crawl with the real trap detector that needs no network and no database."""

from collections import Counter
from contextlib import suppress
from functools import partial
from heapq import heappop, heappush
from itertools import count

from crawlproj.frontier.intake import new_entry
from crawlproj.frontier.traps import FRUITFUL, Sighting, TrapDetector, sort_links
from crawlproj.store.entries import FILTERED, FOLLOWED, Lead
from crawlproj.web.evidence import read_evidence
from crawlproj.web.html import Reading, read_html

ORIGIN = "http://site.test"


def _finish(coroutine):
    """Nothing in a simulation waits, so it needs no event loop."""
    with suppress(StopIteration):
        coroutine.send(None)


class ShapesInMemory(dict):
    async def read(self, origin):
        return self.get(origin)

    async def write(self, sites):
        self.update(sites)


class Simulation:
    """One pass, with the real detector and the frontier's ranks. `earlier` answers as 304s do."""

    def __init__(self, answer, patience=25, earlier=None):
        self._answer, self._patience, self._earlier = answer, patience, earlier or {}
        self._table, self._leads, self._queue, self._order = ShapesInMemory(), {}, [], count()
        self.pages, self.requested, self.close_readings = {}, [], 0
        self.restart()
        self._add([f"{ORIGIN}/"], Lead(0, frozenset({FOLLOWED})))

    def restart(self):
        """Forget all that is not stored, as a new run does."""
        if self.pages:
            self._traps.take_stock()
            _finish(self._traps.save())
        unmet = lambda urls: [url for url in urls if url not in self._leads]  # noqa: E731
        self._traps = TrapDetector(self._patience, self._table, unmet)

    @property
    def rules(self):
        return Counter(page["rule"] for page in self.pages.values() if page["skipped"])

    @property
    def has_ended(self):
        return not self._queue

    def run(self, most):
        _finish(self._run(most))
        return self

    def _add(self, urls, lead):
        for url in urls:
            known = self._leads.get(url)
            if known is None or lead.adds_to(known):
                self._leads[url] = merged = known.merged(lead) if known else lead
                heappush(
                    self._queue, (new_entry(url, merged, "breadth").rank, next(self._order), url)
                )

    async def _run(self, most):
        while self._queue and len(self.requested) < most:
            url = heappop(self._queue)[2]
            lead, page = self._leads[url], self.pages.get(url)
            if page is None or page["skipped"]:
                page = self.pages[url] = await self._visit(
                    url, lead, page or self._earlier.get(url)
                )
            links = sort_links(page["links"], page["verdict"])
            for urls, marks in zip(links, ({FOLLOWED}, (), {FILTERED}), strict=True):
                self._add(urls, Lead(lead.depth + 1, frozenset(marks)))

    async def _visit(self, url, lead, stored):
        page = {"skipped": None, "rule": None, "links": [], "verdict": None, "minhash": None}
        if rule := await self._traps.refusal(url, lead, stored):
            return page | {"skipped": "trap", "rule": rule}
        self.requested.append(path := url.removeprefix(ORIGIN))
        if stored and stored["verdict"]:
            page, body = dict(stored), None
        elif markup := self._answer(path):
            read = read_html(body := markup.encode(), url, "text/html", Reading("test", 10_000))
            page |= {"links": read.links.urls, "minhash": read.fields["minhash"]}
        else:
            return page
        if body and self._traps.passes_unseen(url, lead, page["links"]):
            return page | {"verdict": FRUITFUL}
        closely = partial(self._read_closely, body, url)
        sighting = Sighting(url, lead, page["links"], page["minhash"], closely, page["verdict"])
        return page | {"verdict": await self._traps.judge(sighting)}

    async def _read_closely(self, body, url):
        self.close_readings += 1
        return read_evidence(body, url, "text/html")
