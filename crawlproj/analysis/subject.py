"""The crawl that a question, a report or an export is about."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from crawlproj.display.terminal import say
from crawlproj.store.connection import Connection, Document
from crawlproj.store.crawl import CrawlStore, find_crawl
from crawlproj.store.figures import Figures
from crawlproj.store.findings import Findings

if TYPE_CHECKING:
    from crawlproj.analysis.backlinks import Backlinks


class Subject:
    """Imports NumPy and SciPy only when needed: they take longer than most questions do."""

    def __init__(self, store: CrawlStore, meta: Document) -> None:
        self.store = store
        self.meta = meta
        self.findings = Findings(store)
        self._figures = Figures(store)
        self._analysis: Document | None = None
        self._backlinks: Backlinks | None = None

    @classmethod
    async def find(cls, connection: Connection, prefix: str) -> Self:
        return cls(*await find_crawl(connection, prefix))

    @property
    def has_states(self) -> bool:
        return bool(self.meta["spider"] == "states")

    async def analysis(self) -> Document:
        """The record of an analysis that is up to date. Call this before reading its figures."""
        if self._analysis is None:
            record = self.meta.get("analysis", {})
            if record.get("stamp") != await self._figures.stamp(self.meta):
                from crawlproj.analysis.analyze import analyze

                say(f"Analysing {self.store.name}...")
                record = await analyze(self.store, self.meta)
            self._analysis = record
        return self._analysis

    async def backlinks(self) -> Backlinks:
        from crawlproj.analysis.backlinks import Backlinks

        if self._backlinks is None:
            self._backlinks = await Backlinks(self._figures, await self.analysis()).open()
        return self._backlinks
