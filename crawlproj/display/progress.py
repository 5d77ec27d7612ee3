"""How a crawl is going: a live line on a terminal, a plain one every few seconds elsewhere."""

import asyncio
import sys
from collections import Counter, deque
from collections.abc import Callable
from contextlib import ExitStack
from time import monotonic
from typing import TYPE_CHECKING

from scrapy import signals

from crawlproj.display.summary import pages_in, summary, verdict
from crawlproj.display.terminal import say
from crawlproj.runtime.components import Component
from crawlproj.runtime.run import Run
from crawlproj.store.meta import RUNNING
from crawlproj.workers.scheduler import FrontierScheduler

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from crawlproj.store.connection import Document
    from crawlproj.store.crawl import CrawlStore

_LIVE_SECONDS = 0.5
_PLAIN_SECONDS = 5.0


async def show_progress(store: CrawlStore, write_line: Callable[[str], None]) -> None:
    """Follow the crawl's stored counters, which cover all its workers, until cancelled."""
    history: deque[tuple[float, int]] = deque(maxlen=10 if sys.stderr.isatty() else 2)
    with ExitStack() as stack:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live
            from rich.spinner import Spinner

            spinner = Spinner("dots", "starting")
            stack.enter_context(
                Live(
                    spinner,
                    console=Console(stderr=True),
                    transient=True,
                    refresh_per_second=4,
                    redirect_stdout=False,
                )
            )
        while True:
            if store.connection.down_since:
                line = "waiting for MongoDB"
            else:
                counters: Counter[str] = Counter((await store.meta.current())["counters"])
                workers = await store.workers.all()
                history.append((monotonic(), pages_in(counters)))
                (then, before), (now, pages) = history[0], history[-1]
                line = (
                    f"{pages:,} pages, {(pages - before) / max(now - then, 0.1):,.1f}/s, "
                    f"{max(0, counters['queued']):,} queued, "
                    f"{counters['broken'] + counters['unverified']:,} errors, "
                    f"{sum(worker.get('waiting', 0) for worker in workers):,} hosts waiting"
                ) + (f", {len(workers)} workers" if len(workers) > 1 else "")
                line += "".join(
                    f", {counters[name]:,} {name}"
                    for name in ("states", "documents")
                    if counters[name]
                )
            if sys.stderr.isatty():
                spinner.update(text=line)
            elif len(history) > 1:
                write_line(line)
            await asyncio.sleep(_LIVE_SECONDS if sys.stderr.isatty() else _PLAIN_SECONDS)


def announcement(crawl: str, meta: Document) -> str:
    if meta["state"] != RUNNING:
        return f"{crawl} has nothing to resume: give -a seeds for a new pass."
    return f"Crawling {crawl}, pass {meta['pass']}. Ctrl-C stops; nothing is lost."


class Progress(Component):
    """Under `workers`, the launcher speaks for all, and a worker reports only its failure."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._run = Run.from_crawler(crawler)
        self._scheduler = FrontierScheduler.from_crawler(crawler)
        self._is_launched = crawler.settings.getbool("CRAWL_LAUNCHED")
        self._started = monotonic()
        self._display: asyncio.Task[None] | None = None
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._closed, signals.spider_closed)

    def _opened(self) -> None:
        if self._is_launched:
            asyncio.get_running_loop().add_reader(sys.stdin, self._dismissed)
        elif self._scheduler.is_open:
            worker = self._scheduler.worker
            self._say(announcement(worker.store.name, worker.meta_at_start))
            if not worker.is_over:
                self._display = asyncio.create_task(show_progress(worker.store, self._say))

    def _dismissed(self) -> None:
        asyncio.get_running_loop().remove_reader(sys.stdin)
        self._run.stop("shutdown")

    async def _closed(self, reason: str) -> None:
        if self._display:
            self._display.cancel()
            await asyncio.gather(self._display, return_exceptions=True)
        outcome, connection = self._scheduler.outcome, self._scheduler.connection
        if outcome and connection and not self._is_launched:
            seconds = monotonic() - self._started
            for line in summary(
                self._run.options.crawl, connection.place, outcome, seconds, reason
            ):
                self._say(line)
            if failure := verdict(outcome, outcome.get("failed_seed")):
                self._run.note_failure(failure)
        if self._run.failure:
            self._say(f"error: {self._run.failure}")

    def _say(self, line: str) -> None:
        say(line, self.crawler.settings["LOG_FILE"])
