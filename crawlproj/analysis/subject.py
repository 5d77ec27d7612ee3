"""The crawl that a question, a report or an export is about."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from crawlproj.config.arguments import arguments_of
from crawlproj.display.terminal import say
from crawlproj.errors import StoreError
from crawlproj.store.connection import Connection, Document
from crawlproj.store.crawl import CrawlStore, find_crawl
from crawlproj.store.figures import Figures, Superseded
from crawlproj.store.findings import Findings

if TYPE_CHECKING:
    from crawlproj.analysis.results import Kind, Results, Sources


class Subject:
    """Imports NumPy and SciPy only when needed: they take longer than most questions do."""

    def __init__(self, store: CrawlStore, meta: Document) -> None:
        self.store = store
        self.meta = meta
        self.findings = Findings(store)
        self._figures = Figures(store)
        self._results: Results | None = None

    @classmethod
    async def find(cls, connection: Connection, prefix: str) -> Self:
        return cls(*await find_crawl(connection, prefix))

    @property
    def has_states(self) -> bool:
        return bool(self.meta["kind"] == "states")

    def option(self, name: str) -> Any:
        """One of the arguments that the `links` spider takes, as this crawl was given it."""
        argument, typed = arguments_of("links")[name], self.meta["options"].get(name)
        return argument.parse(typed) if typed else argument.default

    async def analysis(self, *, with_edges: bool = False) -> Results:
        """An analysis that is up to date: the stored one, or else a new one."""
        from crawlproj.analysis.results import EDGE_ARRAYS, NODE_ARRAYS, Results

        record = self.meta.get("analysis", {})
        if self._results is None and record.get("stamp") == await self._figures.stamp(self.meta):
            self._results = Results(self._figures, record, {})
        if self._results is not None:
            with suppress(Superseded):
                await self._results.load(NODE_ARRAYS + (EDGE_ARRAYS if with_edges else ()))
                return self._results
        return await self._analyse()

    async def sources(self, kind: Kind, ids: Sequence[bytes], limit: int) -> dict[bytes, Sources]:
        """The pages that link to each of these, or otherwise use it: all, or the best `limit`."""
        with suppress(Superseded):
            return await (await self.analysis()).sources(kind, ids, limit)
        return await (await self._analyse()).sources(kind, ids, limit)

    async def _analyse(self) -> Results:
        """The new results stay in memory, where no other command can replace them."""
        from crawlproj.analysis.analyze import Analysis

        say(f"Analysing {self.store.name}...")
        analysis = Analysis(self._figures, self.meta)
        await analysis.compute()
        try:
            await analysis.store()
        except StoreError as error:
            say(f"The analysis is not stored, so the next command will repeat it: {error}")
        self._results = analysis.results
        return self._results
