"""What the middlewares have in common."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from crawlproj.runtime.components import Shared
from crawlproj.runtime.run import Run
from crawlproj.workers.scheduler import FrontierScheduler

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from crawlproj.workers.worker import Worker


class Middleware(Shared):
    """A request from the frontier has a `visit` in its meta; any other has none."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.run = Run.from_crawler(crawler)
        self.options = self.run.options
        self.config = self.run.config

    @cached_property
    def worker(self) -> Worker:
        return FrontierScheduler.from_crawler(self.crawler).worker
