"""Scrapy's standard stats, counted where they happen rather than by a signal for each page."""

from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.extensions import corestats
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector
from scrapy.utils.python import global_object_name

from crawlproj.runtime.refusals import Postponed


class CoreStats(corestats.CoreStats):
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        extension = cls(crawler.stats)
        crawler.signals.connect(extension.spider_opened, signals.spider_opened)
        crawler.signals.connect(extension.spider_closed, signals.spider_closed)
        crawler.signals.connect(extension.item_dropped, signals.item_dropped)
        return extension


def count_request(stats: StatsCollector, request: Request) -> None:
    stats.inc_value("downloader/request_count")
    stats.inc_value(f"downloader/request_method_count/{request.method}")
    stats.inc_value("downloader/request_bytes", len(request.url) + len(request.body))


def count_response(stats: StatsCollector, response: Response) -> None:
    stats.inc_value("response_received_count")
    stats.inc_value("downloader/response_count")
    stats.inc_value(f"downloader/response_status_count/{response.status}")
    stats.inc_value("downloader/response_bytes", len(response.body))


def count_exception(stats: StatsCollector, request: Request, error: Exception) -> None:
    if not isinstance(error, Postponed):  # which was never sent
        count_request(stats, request)
        stats.inc_value("downloader/exception_count")
        stats.inc_value(f"downloader/exception_type_count/{global_object_name(type(error))}")
