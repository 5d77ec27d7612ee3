"""Keeps Scrapy from preparing a log line for every page that nobody will see."""

import logging
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.logformatter import LogFormatter, LogFormatterResult

from crawlproj.errors import CrawlError


class QuietLogFormatter(LogFormatter):
    _debugging = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        formatter = cls()
        formatter._debugging = crawler.settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG)
        return formatter

    def crawled(self, *args: Any, **kwargs: Any) -> Any:
        return super().crawled(*args, **kwargs) if self._debugging else None

    def scraped(self, *args: Any, **kwargs: Any) -> Any:
        return None

    def download_error(self, failure: Any, *args: Any, **kwargs: Any) -> LogFormatterResult:
        return _unless_explained(failure, super().download_error(failure, *args, **kwargs))

    def spider_error(self, failure: Any, *args: Any, **kwargs: Any) -> LogFormatterResult:
        return _unless_explained(failure, super().spider_error(failure, *args, **kwargs))


def _unless_explained(failure: Any, line: LogFormatterResult) -> LogFormatterResult:
    """The run ends with this error's own message, which needs no traceback."""
    if isinstance(failure.value, CrawlError):
        line["level"] = logging.DEBUG
    return line
