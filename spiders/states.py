"""The `states` spider: clicks through web applications and builds their state-flow graphs."""

from __future__ import annotations

import asyncio
from functools import partial
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache
from scrapy.http import HtmlResponse, Response

from crawlproj.fetch.dns import real_ip
from crawlproj.items import Page, State, Transition
from crawlproj.runtime.refusals import Postponed
from crawlproj.spiders.links import LinksSpider
from crawlproj.store.coverage import save_coverage
from crawlproj.store.exploration import (
    UNREACHABLE,
    ExplorationTables,
    close_graph,
    count_states,
    write_graph,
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

        worker = self.worker
        tables = ExplorationTables(worker.store, visit.entry.id, worker.pass_number, visit.fence)
        outlet = Outlet(self._emit, partial(self._store_page, visit, page), worker.journal.count)
        self._exploring += 1
        try:
            await tables.prepare()
            session = Session(self.run, worker, visit, tables, await self._remaining(), outlet)
            await Explorer(session, self.run.config.flush_seconds, self._verify_from).explore()
        finally:
            self._exploring -= 1
        if session.is_interrupted:
            if not self._exploring:
                await save_coverage(worker.store, worker.pass_number)
            raise Postponed
        page["error"] = session.error
        gaps = [*session.cut_by, *["error"] * bool(session.error)]
        if await tables.controls.first({"status": UNREACHABLE}, ["tier"], 1):
            gaps.append("controls")
        for gap in gaps:
            worker.journal.note_gap(gap)

    async def _emit(self, item: State | Transition) -> None:
        is_state = isinstance(item, State)
        await write_graph(self.worker.store, [item] * is_state, [item] * (not is_state))

    async def _remaining(self) -> Allowance:
        from crawlproj.states.session import Allowance

        if self._allowance is None or self._exploring == 1:
            worker = self.worker
            await worker.journal.flush()
            states, meta = await asyncio.gather(
                count_states(worker.store, worker.pass_number), worker.store.meta.current()
            )
            if self._allowance is None or self._exploring == 1:
                self._allowance = Allowance(
                    self.options.states - states,
                    self.options.clicks - meta["counters"].get("clicks", 0),
                )
        return self._allowance

    async def _store_page(
        self, visit: Visit, seed: Page, url: str, status: int, depth: int, html: str
    ) -> None:
        """Record a URL that clicking has led to, as its first screen shows it."""
        if url in self._stored_urls:
            return
        self._stored_urls[url] = True
        page = seed if url == seed["url"] else Page(url, real_ip(visit.turn.address.ip), None)
        await self.reader.read_rendered(HtmlResponse(url, body=html, encoding="utf-8"), page)
        if page is not seed:
            stored = (await self.worker.store.pages.read([guid(url)])).get(guid(url))
            page.update(
                status=status, depth=depth, content_type="text/html", label=visit.entry.lead.label
            )
            page.continue_history(stored, self.worker.pass_number)
            self.worker.journal.add(page)

    async def finish_pass(self, *, complete: bool) -> Document:
        await close_graph(self.worker.store, self.worker.pass_number, complete=complete)
        return await save_coverage(self.worker.store, self.worker.pass_number)
