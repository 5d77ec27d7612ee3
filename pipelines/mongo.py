"""Hands pages to the buffered writer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from itemadapter import ItemAdapter
from scrapy import signals

from crawlproj.errors import CrawlError
from crawlproj.items import Page
from crawlproj.runtime.components import Component
from crawlproj.runtime.run import Run
from crawlproj.workers.scheduler import FrontierScheduler

if TYPE_CHECKING:
    from scrapy.crawler import Crawler
    from twisted.python.failure import Failure


class MongoPipeline(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._scheduler = FrontierScheduler.from_crawler(crawler)
        crawler.signals.connect(self._dropped, signals.item_dropped)
        crawler.signals.connect(self._failed, signals.item_error)
        crawler.signals.connect(self._failed, signals.spider_error)

    def process_item(self, item: Any) -> Any:
        if isinstance(item, Page):
            if getattr(self.crawler.spider, "adds_fields", False):
                item.update(ItemAdapter(item).asdict())  # a field may hold an item of any type
            self._scheduler.worker.journal.add(item)
        return item

    def _dropped(self, item: Any) -> None:
        """Another pipeline does not want this page stored. Its URL is done all the same."""
        if isinstance(item, Page):
            self._scheduler.worker.journal.finish(item.visit)

    def _failed(self, failure: Failure) -> None:
        """Stop, with the page still to do: going on would lose it, and Scrapy would exit 0."""
        error = failure.value
        if not isinstance(error, CrawlError):
            error = CrawlError(f"a spider or a pipeline raised {error!r}; the crawl can be resumed")
        Run.from_crawler(self.crawler).abort(error)
