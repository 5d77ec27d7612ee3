"""The buffered writer. A flush stores links and documents, then pages, then calls URLs done."""

from __future__ import annotations

import asyncio
import logging
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from crawlproj.errors import StoreError
from crawlproj.frontier.window import Visit
from crawlproj.items import Page
from crawlproj.runtime.periodic import Periodic
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals import wake_engine
from crawlproj.store.connection import Document
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.documents import write_documents
from crawlproj.store.pages import PageWrite, counters_of, encode_body, encode_page

logger = logging.getLogger(__name__)

FLUSH_BYTES = 8 * 1024 * 1024
_BODIES_REMEMBERED = 50_000
_REQUIRED_FIELDS = (
    "ip",
    "status",
    "depth",
    "label",
    "in_sitemap",
    "pass",
    "first_pass",
    "changed_pass",
    "checked_pass",
)


@dataclass
class _Batch:
    visits: list[Visit] = field(default_factory=list)
    pages: list[PageWrite] = field(default_factory=list)
    bodies: list[Document] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    gaps: set[str] = field(default_factory=set)
    counters: Counter[str] = field(default_factory=Counter)
    size: int = 0


class Journal:
    def __init__(
        self,
        run: Run,
        store: CrawlStore,
        pass_number: int,
        write_links: Callable[[], Awaitable[int]],
        acknowledge: Callable[[list[Visit]], Awaitable[None]],
    ) -> None:
        self._run = run
        self._store = store
        self._pass = pass_number
        self._write_links = write_links
        self._acknowledge = acknowledge
        self._batch = _Batch()
        self._wake = partial(wake_engine, run.crawler)
        self._flushing = asyncio.Lock()
        self._stored_bodies: set[str] = set()
        # A random interval keeps workers that started together from flushing together.
        self.periodic = Periodic(
            self.flush, lambda: run.config.flush_seconds * random.uniform(0.5, 1.0)
        )

    @property
    def is_empty(self) -> bool:
        return not (self._batch.visits or self._batch.pages or self._flushing.locked())

    @property
    def is_full(self) -> bool:
        """Whether a whole batch is waiting behind the one being written."""
        batch = self._batch
        return (
            max(len(batch.visits), len(batch.pages)) >= self._run.config.flush_pages
            or batch.size >= FLUSH_BYTES
        )

    def add(self, page: Page, *, counted: bool = True) -> None:
        visit, batch = page.visit, self._batch
        fence, exists = (visit.fence, visit.stored is not None) if visit else (0, False)
        try:
            write = encode_page(page, fence, exists=exists, keeps_content=page.keeps_content)
        except ValueError as error:
            self._report_unstored(page["url"], str(error))
            page = _stand_in(page, f"could not be stored: {error}")
            write = encode_page(page, fence, exists=exists, keeps_content=True)
        batch.pages.append(write)
        batch.size += len(write.document.raw)
        if page.body is not None and page["content_hash"] not in self._stored_bodies:
            if len(self._stored_bodies) > _BODIES_REMEMBERED:
                self._stored_bodies.clear()
            self._stored_bodies.add(page["content_hash"])
            parts = encode_body(page["content_hash"], page.body)
            batch.bodies += parts
            batch.size += sum(len(part["zstd"]) for part in parts)
        if counted:
            counters = batch.counters
            counters["links"] += len(page["links"])
            for name in counters_of(page):
                counters[name] += 1
        self.finish(visit)

    def add_documents(self, documents: list[Document]) -> None:
        """Call this before adding the page that they are from."""
        self._batch.documents += documents
        self._batch.size += sum(len(document["text"]) for document in documents)

    def finish(self, visit: Visit | None) -> None:
        """Call an entry done with the next flush."""
        if visit:
            self._batch.visits.append(visit)
            self._batch.counters["queued"] -= visit.entry.fetched_with is None
        if self.is_full:
            self.periodic.wake()

    def note_gap(self, reason: str) -> None:
        self._batch.gaps.add(reason)

    def count(self, name: str) -> None:
        self._batch.counters[name] += 1

    async def flush(self) -> None:
        async with self._flushing:
            batch, self._batch = self._batch, _Batch()
            self._wake()
            if embedded := self._store.connection.embedded:
                embedded.check_space()
            batch.counters["queued"] += await self._write_links()
            if batch.documents:
                batch.counters.update(await write_documents(self._store, batch.documents))
            await self._store.pages.write_bodies(batch.bodies)
            for url, reason in await self._store.pages.write(batch.pages):
                self._report_unstored(url, reason)
            if batch.gaps:
                await self._store.meta.note_gaps(self._pass, list(batch.gaps))
            if any(batch.counters.values()):
                await self._store.meta.count(self._pass, batch.counters)
            await self._acknowledge(batch.visits)

    def _report_unstored(self, url: str, reason: str) -> None:
        logger.error("Could not store %s: %r", url, reason)
        self._run.note_failure(StoreError(f"could not store {url}: {reason}"))


def _stand_in(page: Page, error: str) -> Page:
    stand_in = Page(page["url"], None, page.visit)
    stand_in.update({name: page[name] for name in _REQUIRED_FIELDS}, error=error)
    return stand_in
