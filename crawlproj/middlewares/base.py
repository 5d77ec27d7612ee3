"""What the middlewares have in common."""

from functools import cached_property
from typing import TYPE_CHECKING

from crawlproj.frontier.interface import Frontier, frontier_of
from crawlproj.runtime.components import Shared
from crawlproj.runtime.run import Run

if TYPE_CHECKING:
    from scrapy.crawler import Crawler


class Middleware(Shared):
    """The ticket of a request from the frontier is a `Visit`, which `visit_of` gives."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.run = Run.from_crawler(crawler)
        self.options = self.run.options
        self.config = self.run.config

    @cached_property
    def frontier(self) -> Frontier:
        """Under the add-on, only its `Crawl` part is there."""
        return frontier_of(self.crawler)
