"""One run of a spider: what it was asked to do, and how it is going."""

import asyncio
import logging
import re
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from scrapy.exceptions import IgnoreRequest

from crawlproj.config.options import Options
from crawlproj.config.settings import Config
from crawlproj.errors import CrawlError, UsageError
from crawlproj.runtime.components import Shared
from crawlproj.runtime.refusals import Postponed
from crawlproj.runtime.scrapy_internals import is_one_off
from crawlproj.web.robots import product_token

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

logger = logging.getLogger(__name__)

_ADD_ON_ARGUMENTS = ("crawl", "delay", "connections", "private", "robots", "bodies")


class Run(Shared):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.config = Config.read(crawler.settings)
        own = getattr(crawler.spider, "options", None)
        self.options = own if isinstance(own, Options) else _options_under_add_on(crawler)
        self.is_one_off = is_one_off(crawler.spidercls, crawler.settings)  # it stores nothing
        self.has_frontier = isinstance(own, Options) and not self.is_one_off
        self.start_origins: set[str] = set()  # without a frontier, those of the start requests
        self.is_aborted = False
        self.agent = product_token(
            crawler.settings["ROBOTSTXT_USER_AGENT"] or crawler.settings["USER_AGENT"] or ""
        )
        self.failure: CrawlError | None = None
        self.out_of_patience = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()

    async def unless_stopping[T](self, work: Coroutine[Any, Any, T]) -> T:
        """Give slow work up, with Postponed, once a stopping run has waited long enough."""
        task, signal = (
            asyncio.ensure_future(work),
            asyncio.ensure_future(self.out_of_patience.wait()),
        )
        await asyncio.wait([task, signal], return_when=asyncio.FIRST_COMPLETED)
        signal.cancel()
        # Once the engine is closing it drops requests, so the result may be incomplete.
        if task.cancel() or not self.crawler.engine.running:
            await asyncio.gather(task, return_exceptions=True)
            raise Postponed
        return task.result()

    def note_failure(self, failure: CrawlError) -> None:
        """Let the run go on, but end with this message and a failing exit status."""
        self.failure = self.failure or failure

    def abort(self, failure: CrawlError) -> None:
        self.note_failure(failure)
        self.is_aborted = True
        self.stop("failed")

    def abort_for(self, error: BaseException, culprit: str) -> None:
        """Stop for an exception that nobody expected, and show where it came from."""
        if not isinstance(error, CrawlError):
            logger.error("%s raised an exception", culprit, exc_info=error)
            error = CrawlError(f"{culprit} raised {error!r}; the crawl can be resumed")
        self.abort(error)

    def refuse(self, error: UsageError) -> IgnoreRequest:
        """End the run, and give the exception that drops the request which was at fault."""
        self.abort(error)
        return IgnoreRequest(str(error))

    async def emit(self, item: object) -> None:
        """Send an item through the pipelines, from anywhere but the end of a callback."""
        await self.crawler.engine.scraper.start_itemproc_async(item, response=None)

    def stop(self, reason: str, *, drop_requests: bool = False) -> None:
        mode: Any = "fast" if drop_requests else "graceful"
        closing = self.crawler.engine.close_spider_async(
            reason=reason, mode=mode, error=bool(self.failure)
        )
        self.start_task(closing)

    def start_task(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run something in the background. If it fails, so does the run."""
        task = asyncio.get_running_loop().create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)
        return task

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.abort_for(error, "a background task")


def _options_under_add_on(crawler: Crawler) -> Options:
    """Another project's spider has arguments of its own, so ours come from a setting."""
    given, name = crawler.settings.getdict("CRAWL_OPTIONS"), crawler.spidercls.name
    if unknown := given.keys() - set(_ADD_ON_ARGUMENTS):
        raise UsageError(
            f"CRAWL_OPTIONS takes {', '.join(_ADD_ON_ARGUMENTS)}, not {min(unknown)!r}"
        )
    # What such a spider sends is its author's business.
    arguments = {"crawl": re.sub(r"[^\w-]", "-", name), "writes": "allow", **given}
    return Options.parse(name, "links", arguments)
