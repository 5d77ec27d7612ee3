"""The `states` spider: clicks through web applications and builds their state-flow graphs."""

import asyncio
from functools import partial
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache
from scrapy.http import HtmlResponse, Response

from crawlproj.fetch.dns import real_ip
from crawlproj.items import Page
from crawlproj.runtime.refusals import Postponed
from crawlproj.spiders.links import LinksSpider
from crawlproj.store.coverage import save_coverage
from crawlproj.store.exploration import (
    UNREACHABLE,
    ExplorationTables,
    close_graph,
    count_states,
)
from crawlproj.store.ids import guid

if TYPE_CHECKING:
    from crawlproj.frontier.window import Visit
    from crawlproj.states.session import Allowance
    from crawlproj.store.connection import Document


class StatesSpider(LinksSpider):
    """The frontier holds only the seeds. Each is done once its application is explored."""

    name = "states"
    kind = "states"
    follows_links = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._allowance: Allowance | None = None
        self._exploring = 0
        self._began_at = monotonic()
        self._stored_urls: LRUCache[str, bool] = LRUCache(10_000)

    @property
    def is_saturated(self) -> bool:
        return self._exploring >= self.run.config.tabs

    @property
    def _verify_from(self) -> float:
        """With a time limit, verifying cannot wait for the exploring to end."""
        return self._began_at + (self.options.time_limit or inf) / 2

    async def read(self, visit: Visit, response: Response, page: Page) -> None:
        await self.reader.read(response, page, visit.stored)
        if page["status"] != 200 or page["skipped"] or not isinstance(response, HtmlResponse):
            return
        from crawlproj.states.explorer import Explorer
        from crawlproj.states.recorder import Outlet
        from crawlproj.states.session import Session

        frontier = self.frontier
        store, number = frontier.store, frontier.pass_number
        tables = ExplorationTables(store, visit.entry.id, number, visit.fence)
        outlet = Outlet(
            self.run.emit, partial(self._emit_page, visit, page), frontier.journal.count
        )
        self._exploring += 1
        try:
            await tables.prepare()
            session = Session(self.run, visit, tables, await self._remaining(), outlet)
            await Explorer(session, self.run.config.flush_seconds, self._verify_from).explore()
        finally:
            self._exploring -= 1
        if session.is_interrupted:
            if not self._exploring:
                await save_coverage(store, number)
            raise Postponed
        page["error"] = session.error
        gaps = [*session.cut_by, *["error"] * bool(session.error)]
        if await tables.controls.first({"status": UNREACHABLE}, ["tier"], 1):
            gaps.append("controls")
        for gap in gaps:
            frontier.journal.note_gap(gap)

    async def _remaining(self) -> Allowance:
        from crawlproj.states.session import Allowance

        if self._allowance is None or self._exploring == 1:
            frontier = self.frontier
            await frontier.journal.flush()
            states, meta = await asyncio.gather(
                count_states(frontier.store, frontier.pass_number), frontier.store.meta.current()
            )
            if self._allowance is None or self._exploring == 1:
                self._allowance = Allowance(
                    self.options.states - states,
                    self.options.clicks - meta["counters"].get("clicks", 0),
                )
        return self._allowance

    async def _emit_page(
        self, visit: Visit, seed: Page, url: str, status: int, depth: int, html: str
    ) -> None:
        """Record a URL that clicking has led to, as its first screen shows it."""
        if url in self._stored_urls:
            return
        self._stored_urls[url] = True
        page, number = Page(url, real_ip(visit.turn.address.ip), None), self.frontier.pass_number
        rendered = HtmlResponse(url, body=html, encoding="utf-8")
        if url == seed["url"]:
            # The seed's own page follows only once all is explored, so a copy stands in till then.
            await self.reader.read_rendered(rendered, seed)
            page.update(seed, links=list(seed["links"]))
            seed.counted = False
        else:
            await self.reader.read_rendered(rendered, page)
            page.update(status=status, content_type="text/html", links=list(page["links"]))
        stored = (await self.frontier.store.pages.read([guid(url)])).get(guid(url))
        page.update(depth=depth, label=visit.entry.lead.label)
        page.counted = not stored or stored["pass"] != number
        page.continue_history(stored, number)
        await self.run.emit(page)

    async def finish_pass(self, *, complete: bool) -> Document:
        await close_graph(self.frontier.store, self.frontier.pass_number, complete=complete)
        return await save_coverage(self.frontier.store, self.frontier.pass_number)
