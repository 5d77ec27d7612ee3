"""The buffered writer. A flush stores links, then records, and only then calls their URLs done."""

import asyncio
import logging
import random
from collections import Counter
from dataclasses import dataclass, field

from crawlproj.errors import StoreError
from crawlproj.frontier.interface import Crawl
from crawlproj.frontier.window import Visit
from crawlproj.items import HarvestedDocument, Page, Record, State
from crawlproj.runtime.periodic import Periodic
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals import wake_engine
from crawlproj.store.connection import Document
from crawlproj.store.documents import write_documents
from crawlproj.store.exploration import graph_bytes, write_graph
from crawlproj.store.pages import PageWrite, counters_of, encode_body, encode_page
from crawlproj.store.writes import Write

logger = logging.getLogger(__name__)

FLUSH_BYTES = 8 * 1024 * 1024
_BODIES_REMEMBERED = 50_000


@dataclass
class _Batch:
    visits: list[Visit] = field(default_factory=list)
    pages: list[PageWrite] = field(default_factory=list)
    superseded: list[Document] = field(default_factory=list)
    amendments: list[tuple[bytes, int, Document]] = field(default_factory=list)
    bodies: list[Document] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    states: list[Document] = field(default_factory=list)
    transitions: list[Document] = field(default_factory=list)
    writes: Counter[Write] = field(default_factory=Counter)
    gaps: set[str] = field(default_factory=set)
    counters: Counter[str] = field(default_factory=Counter)
    size: int = 0


class BufferedWriter:
    """It is also the crawl's `Journal`."""

    def __init__(self, run: Run, crawl: Crawl) -> None:
        self._run = run
        self._crawl = crawl
        self._batch = _Batch()
        self._flushing = asyncio.Lock()
        self._has_failed = False
        self._stored_bodies: set[str] = set()
        # A random interval keeps workers that started together from flushing together.
        seconds = run.config.flush_seconds
        self._periodic = Periodic(self.flush, lambda: seconds * random.uniform(0.5, 1.0))
        self._task = run.start_task(self._periodic.run())

    @property
    def is_empty(self) -> bool:
        batch = self._batch
        return not (batch.visits or batch.pages or batch.gaps or self._flushing.locked())

    @property
    def is_full(self) -> bool:
        """Whether a whole batch is waiting behind the one being written."""
        batch = self._batch
        return (
            max(len(batch.visits), len(batch.pages)) >= self._run.config.flush_pages
            or batch.size >= FLUSH_BYTES
        )

    def add(self, record: Record) -> None:
        batch = self._batch
        if isinstance(record, Page):
            self._add_page(record)
        elif isinstance(record, HarvestedDocument):
            batch.documents.append(record)
            batch.size += len(record["text"])
        else:
            (batch.states if isinstance(record, State) else batch.transitions).append(record)
            batch.size += graph_bytes(record)
        if self.is_full:
            self.flush_soon()

    def _add_page(self, page: Page) -> None:
        visit, batch = page.visit, self._batch
        fence, exists = (visit.fence, visit.stored is not None) if visit else (0, False)
        try:
            write = encode_page(page, fence, exists=exists, keeps_content=page.keeps_content)
        except ValueError as error:
            self._report_unstored(page["url"], str(error))
            page = page.stand_in(f"could not be stored: {error}")
            write = encode_page(page, fence, exists=exists, keeps_content=True)
        batch.pages.append(write)
        batch.size += len(write.document.raw)
        if page.supersedes:
            batch.superseded.append(page.supersedes)
        if page.body is not None and page["content_hash"] not in self._stored_bodies:
            if len(self._stored_bodies) > _BODIES_REMEMBERED:
                self._stored_bodies.clear()
            self._stored_bodies.add(page["content_hash"])
            parts = encode_body(page["content_hash"], page.body)
            batch.bodies += parts
            batch.size += sum(len(part["zstd"]) for part in parts)
        if page.counted:
            counters = batch.counters
            counters["links"] += len(page["links"])
            for name in counters_of(page):
                counters[name] += 1
        if visit:
            visit.is_written = True

    def amend(self, visit: Visit, fields: Document) -> None:
        fields = {**fields, "pass": self._crawl.pass_number, "gone": False}
        self._batch.amendments.append((visit.entry.id, visit.fence, fields))

    def finish(self, visit: Visit) -> None:
        self._batch.visits.append(visit)
        self._batch.counters["queued"] -= visit.entry.fetched_with is None
        if self.is_full:
            self.flush_soon()

    def note_gap(self, reason: str) -> None:
        self._batch.gaps.add(reason)

    def note_write(self, write: Write) -> None:
        self._batch.writes[write] += 1

    def count(self, name: str) -> None:
        self._batch.counters[name] += 1

    def flush_soon(self) -> None:
        self._periodic.wake()

    async def flush(self) -> None:
        async with self._flushing:
            if self._has_failed:
                raise StoreError("a write failed; a resume fetches the unstored pages again")
            batch, self._batch = self._batch, _Batch()
            wake_engine(self._run.crawler)
            try:
                # A caller that is cancelled must not leave half a batch written.
                await asyncio.shield(writing := asyncio.ensure_future(self._write(batch)))
            except asyncio.CancelledError:
                await asyncio.wait([writing])
                raise

    async def _write(self, batch: _Batch) -> None:
        store, number = self._crawl.store, self._crawl.pass_number
        self._has_failed = True  # until this batch is whole, no later one may call a URL done
        if embedded := store.connection.embedded:
            embedded.check_space()
        batch.counters["queued"] += await self._crawl.write_links()
        if batch.documents:
            batch.counters.update(await write_documents(store, batch.documents))
        if batch.states or batch.transitions:
            await write_graph(store, batch.states, batch.transitions)
        await store.writes(number).add(batch.writes)
        await store.losses(number).keep(batch.superseded)
        await store.pages.write_bodies(batch.bodies)
        for url, reason in await store.pages.write(batch.pages):
            self._report_unstored(url, reason)
        await store.pages.amend(batch.amendments)
        if batch.gaps:
            await store.meta.note_gaps(number, list(batch.gaps))
        if any(batch.counters.values()):
            await store.meta.count(number, batch.counters)
        await self._crawl.acknowledge(batch.visits)
        self._has_failed = False

    async def close(self) -> None:
        self._periodic.stop()
        await asyncio.wait([self._task])
        if not self._has_failed:
            await self.flush()

    def _report_unstored(self, url: str, reason: str) -> None:
        logger.error("Could not store %s: %r", url, reason)
        self._run.note_failure(StoreError(f"could not store {url}: {reason}"))
