"""The crawl of a spider under the add-on, which has its own scheduler and no frontier."""

import logging
from typing import TYPE_CHECKING

from scrapy.exceptions import CloseSpider

from crawlproj.errors import CrawlError
from crawlproj.fetch.binding import bind
from crawlproj.fetch.dns import Resolver
from crawlproj.frontier.interface import Journal
from crawlproj.runtime.run import Run
from crawlproj.store.connection import Connection
from crawlproj.store.meta import FINISHED, RUNNING
from crawlproj.store.tally import count_pass
from crawlproj.workers.passes import make_crawl

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from crawlproj.frontier.window import Visit

logger = logging.getLogger(__name__)


class AddedOnCrawl:
    """Each finished run is a pass. Unopened, it stores nothing and only serves the gate."""

    journal: Journal

    def __init__(self, crawler: Crawler) -> None:
        self._run = Run.from_crawler(crawler)
        self._resolver = Resolver.from_crawler(crawler)
        self._connection: Connection | None = None

    async def address_of(self, origin: str) -> str:
        return (await bind(self._resolver, origin, self._run.options.private)).ip

    async def is_seed_host(self, origin: str) -> bool:
        return origin in self._run.start_origins

    async def open(self) -> None:
        try:
            self._connection = Connection(self._run.config)
            await self._connection.open()
            self.store, meta = await make_crawl(self._connection, self._run.options)
            self.pass_number: int = meta["pass"] + (meta["state"] != RUNNING)
            if meta["state"] != RUNNING:
                await self.store.meta.begin_pass(self.pass_number)
                await self.store.meta.set(state=RUNNING, options=self._run.options.given)
        except CrawlError as error:
            self._run.note_failure(error)
            raise CloseSpider("failed", error=True) from None

    def start(self, journal: Journal) -> None:
        self.journal = journal

    async def write_links(self) -> int:
        return 0

    async def acknowledge(self, visits: list[Visit]) -> None:
        """The spider's own scheduler decides what is fetched."""

    async def close(self, reason: str) -> None:
        try:
            if hasattr(self, "journal"):
                await self.journal.close()
                if reason == "finished" and not self._run.failure:
                    counters = await count_pass(self.store, await self.store.meta.current())
                    await self.store.meta.end_pass(self.pass_number, FINISHED, counters)
        except CrawlError as error:
            self._run.note_failure(error)
        finally:
            if self._connection:
                await self._connection.close()
        if self._run.failure:
            logger.error("%s", self._run.failure)
