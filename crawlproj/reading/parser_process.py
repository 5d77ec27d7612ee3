"""The one sandbox in which a crawler parses its pages."""

from scrapy import signals
from scrapy.crawler import Crawler

from crawlproj.reading.sandbox import Sandbox
from crawlproj.runtime.components import Shared
from crawlproj.runtime.run import Run


class _SharedSandbox(Shared):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.sandbox = Sandbox(Run.from_crawler(crawler).config.parse_bytes)
        crawler.signals.connect(self.sandbox.close, signals.spider_closed)


def shared_sandbox(crawler: Crawler) -> Sandbox:
    return _SharedSandbox.from_crawler(crawler).sandbox
