"""Carries each scheduled request through the downloader and the scraper in one task.

The engine's own way takes two tasks and six Deferreds, which cost more than the download.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.request import _active_crawler
from scrapy.utils.log import logformatter_adapter
from twisted.python.failure import Failure

from crawlproj.runtime.scrapy_internals import send_if_heard

logger = logging.getLogger("scrapy.core.engine")


class RequestTasks:
    def __init__(
        self, crawler: Crawler, fetch: Callable[[Request], Awaitable[Response | Request]]
    ) -> None:
        self._crawler = crawler
        self._engine = engine = crawler.engine
        self._fetch = fetch
        self._tasks: set[asyncio.Task[None]] = set()
        self._create_task = asyncio.get_running_loop().create_task
        assert engine._slot is not None
        self._slot = engine._slot
        engine._start_scheduled_request = self._start_next  # type: ignore[method-assign]

    def _start_next(self) -> bool:
        request = self._slot.scheduler.next_request()
        if request is None:
            send_if_heard(self._crawler, signals.scheduler_empty)
            return False
        self._slot.add_request(request)
        self._engine.downloader.active.add(request)
        self._tasks.add(self._create_task(self._carry(request)))
        return True

    async def _carry(self, request: Request) -> None:
        _active_crawler.set(self._crawler)
        try:
            result = await self._download(request)
            if isinstance(result, Request):
                self._engine.crawl(result)
            else:
                await self._scrape(result, request)
        except asyncio.CancelledError:
            pass  # a fast stop has dropped the request
        except Exception:
            logger.exception("Error while handling %s", request)
        finally:
            self._tasks.discard(asyncio.current_task())
            self._slot.remove_request(request)
            self._slot.nextcall.schedule()

    async def _download(self, request: Request) -> Response | Request | Failure:
        try:
            result = await self._fetch(request)
        except Exception:
            return Failure()  # type: ignore[no-untyped-call]
        finally:
            self._slot.nextcall.schedule()
        if isinstance(result, Response):
            sent = result.request = result.request or request
            spider = self._engine.spider
            assert spider is not None
            if line := self._engine.logformatter.crawled(sent, result, spider):
                logger.log(*logformatter_adapter(line), extra={"spider": spider})
            send_if_heard(
                self._crawler,
                signals.response_received,
                response=result,
                request=sent,
                spider=spider,
            )
        return result

    async def _scrape(self, result: Response | Failure, request: Request) -> None:
        scraper = self._engine.scraper
        assert scraper.slot is not None
        scraper.slot.active.add(request)
        try:
            await scraper._scrape(result, request)
        finally:
            scraper.slot.finish_response(request)
            scraper._check_if_closing()
