"""The pipeline that every record goes through, into the buffered writer."""

from typing import TYPE_CHECKING, Any

from itemadapter import ItemAdapter, is_item
from scrapy.exceptions import DropItem

from crawlproj.frontier.interface import crawl_of
from crawlproj.items import Page, Record
from crawlproj.pipelines.writer import BufferedWriter
from crawlproj.runtime.components import Shared
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals.chains import PipelineSteps

if TYPE_CHECKING:
    from scrapy.crawler import Crawler


class MongoPipeline(Shared):
    """Stores our records. Any other item passes, for feeds and later pipelines."""

    writer: BufferedWriter

    def open_spider(self) -> None:
        if crawl := crawl_of(self.crawler):
            self.writer = BufferedWriter(Run.from_crawler(self.crawler), crawl)
            crawl.start(self.writer)

    def process_item(self, item: Any) -> Any:
        if isinstance(item, Record):
            self.writer.add(item)
        return item


class RecordProcessor(PipelineSteps):
    """Runs the pipelines so that a record stays one, though a pipeline may return a copy of it."""

    def __init__(self, *pipelines: Any, crawler: Crawler) -> None:
        super().__init__(*pipelines, crawler=crawler)
        self._stats = crawler.stats
        self._ours = MongoPipeline.from_crawler(crawler).process_item
        self._steps = self.steps()

    async def process_item_async(self, item: Any) -> Any:
        if self._steps == [self._ours]:
            self._ours(item)
        else:
            record = item if isinstance(item, Record) else None
            history = record.history() if isinstance(record, Page) else {}
            for step in self._steps:
                if step == self._ours and record is not None:
                    if not is_item(item):
                        raise DropItem("a pipeline returned no item")
                    record.refill(ItemAdapter(item).asdict(), history)
                    item = record
                item = await self.take_step(step, item)
        self._stats.inc_value("item_scraped_count")
        return item
