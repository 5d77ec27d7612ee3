"""Wires the project's components into Scrapy: for our spiders, and as an add-on for any other."""

from functools import partial
from typing import TYPE_CHECKING, Any

from scrapy import signals
from scrapy.extensions.feedexport import ItemFilter
from scrapy.settings import BaseSettings

from crawlproj import __version__
from crawlproj.config.scrapy_settings import refuse_unsupported
from crawlproj.fetch.foreign import through_the_gate
from crawlproj.frontier.interface import serve
from crawlproj.items import Page, Record
from crawlproj.pipelines.mongo import MongoPipeline
from crawlproj.reading.recorder import RecorderMiddleware
from crawlproj.runtime.components import Component
from crawlproj.runtime.run import Run
from crawlproj.runtime.scrapy_internals import intercept_handlers, is_one_off
from crawlproj.workers.added_on import AddedOnCrawl
from crawlproj.workers.scraping import Scraping

if TYPE_CHECKING:
    from scrapy import Spider
    from scrapy.crawler import Crawler

USER_AGENT = f"crawlproj/{__version__} (link graph crawler; obeys robots.txt)"

_HANDLER = "crawlproj.fetch.handler.HttpHandler"
_PIPELINE = "crawlproj.pipelines.mongo.MongoPipeline"
_ABOVE_ALL = 100  # Scrapy applies the command line again when a crawl starts
_CSV_EXPORTER = "crawlproj.display.spreadsheet.SafeCsvExporter"
# Requests pass in this order, and responses in reverse. Under the add-on the last three follow
# Scrapy's middlewares, so they see every retry and redirect hop.
_GATE = {
    "crawlproj.browser.page_methods.PlaywrightMiddleware": 20,
    "crawlproj.middlewares.refusals.RefusalStatsMiddleware": 30,
    "crawlproj.middlewares.guard.GuardMiddleware": 960,
    "crawlproj.middlewares.robots.RobotsMiddleware": 970,
    "crawlproj.middlewares.delay.DelayMiddleware": 990,
}
_WITH_FRONTIER = {
    "crawlproj.middlewares.own_requests.OwnRequestMiddleware": 50,
    "crawlproj.middlewares.revisit.StoredPageMiddleware": 100,
    "crawlproj.middlewares.scope.ScopeMiddleware": 150,
    "crawlproj.middlewares.actions.ActionMiddleware": 200,
    "crawlproj.middlewares.traps.TrapMiddleware": 250,
    "crawlproj.middlewares.guard.GuardMiddleware": 300,
    "crawlproj.middlewares.retry.RetryMiddleware": 550,
    "crawlproj.middlewares.robots.RobotsMiddleware": 800,
    "crawlproj.middlewares.revisit.RevisitMiddleware": 850,
    "crawlproj.middlewares.tripwire.TripwireMiddleware": 940,
}
_ADDED_ON = {
    "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
    "crawlproj.reading.recorder.RecorderMiddleware": 950,
}

_FRONTIER_SETTINGS: dict[str, Any] = {
    "SCHEDULER": "crawlproj.workers.scheduler.FrontierScheduler",
    "DOWNLOADER": "crawlproj.fetch.downloader.DirectDownloader",
    "ITEM_PROCESSOR": "crawlproj.pipelines.mongo.RecordProcessor",
    "LOG_FORMATTER": "crawlproj.display.logs.QuietLogFormatter",
    "LOG_LEVEL": "WARNING",
    "USER_AGENT": USER_AGENT,
    "CONCURRENT_REQUESTS": 512,
    "DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS": True,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
    "FEED_STORE_EMPTY": False,  # a run that is refused must not empty the last one's file
    "FEED_EXPORT_ENCODING": "utf-8",
}
# These replace Scrapy's own defaults, so that a user's additions still merge with them.
_FRONTIER_BASES: dict[str, dict[str, Any]] = {
    "DOWNLOADER_MIDDLEWARES_BASE": _GATE | _WITH_FRONTIER,
    "SPIDER_MIDDLEWARES_BASE": {},
    "DOWNLOAD_HANDLERS_BASE": {"http": _HANDLER, "https": _HANDLER},
    "ITEM_PIPELINES_BASE": {_PIPELINE: 900},
    "EXTENSIONS_BASE": {
        "scrapy.extensions.closespider.CloseSpider": 0,
        "scrapy.extensions.feedexport.FeedExporter": 0,
        "scrapy.extensions.logcount.LogCount": 0,
        "scrapy.extensions.logstats.LogStats": 0,
        "scrapy.extensions.memusage.MemoryUsage": 0,
        "crawlproj.runtime.stats.CoreStats": 0,
        "crawlproj.display.progress.Progress": 0,
        "crawlproj.addon.Wiring": 0,
    },
}


class Addon(Component):
    """Gives another project's spiders the per-IP delay, robots.txt, the guard and the graph."""

    def update_settings(self, settings: BaseSettings) -> None:
        if not hasattr(self.crawler.spidercls, "parse_arguments"):  # one of ours has all that
            add_gate(settings)


def set_up_spider(spider: type[Spider], settings: BaseSettings) -> None:
    """Set a crawler up for one of this project's spiders."""
    if is_one_off(spider, settings):
        settings.set("USER_AGENT", USER_AGENT, priority="addon")
        return add_gate(settings)
    settings.setdict(_FRONTIER_SETTINGS, priority="addon")
    for name, components in _FRONTIER_BASES.items():
        settings.set(name, BaseSettings(components, priority="addon"), priority="addon")
    exporters = {**settings["FEED_EXPORTERS_BASE"], "csv": _CSV_EXPORTER}
    settings.set("FEED_EXPORTERS_BASE", BaseSettings(exporters, priority="addon"), priority="addon")
    feeds = {
        uri: options if "item_classes" in options else {"item_filter": PagesAndOwnItems, **options}
        for uri, options in settings.getdict("FEEDS").items()
    }
    settings.set("FEEDS", feeds, priority=_ABOVE_ALL)
    _replace_playwright_handlers(settings)
    return refuse_unsupported(settings, _FRONTIER_SETTINGS, _PIPELINE)


def add_gate(settings: BaseSettings) -> None:
    settings["DOWNLOADER_MIDDLEWARES"].setdict(_GATE | _ADDED_ON, priority="addon")
    settings["DOWNLOAD_HANDLERS"].setdict({"http": _HANDLER, "https": _HANDLER}, priority="addon")
    settings["EXTENSIONS"].set("crawlproj.addon.Wiring", 0, priority="addon")
    retried = [*settings.getlist("RETRY_EXCEPTIONS"), "crawlproj.runtime.refusals.FetchError"]
    settings.set("RETRY_EXCEPTIONS", retried, priority="addon")
    _replace_playwright_handlers(settings)


def _replace_playwright_handlers(settings: BaseSettings) -> None:
    """scrapy-playwright's handler has its own network. Our middleware renders for it instead."""
    for setting in ("DOWNLOAD_HANDLERS", "DOWNLOAD_HANDLERS_BY_NAME"):
        handlers = settings.getdict(setting)
        if theirs := [name for name in handlers if "scrapy_playwright." in str(handlers[name])]:
            settings.set(setting, handlers | dict.fromkeys(theirs, _HANDLER), priority=_ABOVE_ALL)


class PagesAndOwnItems(ItemFilter):
    """A feed gets states, transitions and documents only if its `item_classes` ask for them."""

    def accepts(self, item: Any) -> bool:
        return isinstance(item, Page) or not isinstance(item, Record)


class Wiring(Component):
    """Hooks into the engine, which does not exist yet while the settings are made."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        crawler.signals.connect(self._opened, signals.spider_opened)

    async def _opened(self) -> None:
        crawler, run = self.crawler, Run.from_crawler(self.crawler)
        self._scraping = Scraping(crawler)
        intercept_handlers(crawler, partial(through_the_gate, crawler))
        if run.has_frontier:
            return
        self._crawl = AddedOnCrawl(crawler)
        serve(crawler, self._crawl)
        if not run.is_one_off:
            crawler.signals.connect(self._crawl.close, signals.spider_closed)
            await self._crawl.open()
            # The spider's own pipelines and feeds expect only its own items.
            pipeline = MongoPipeline.from_crawler(crawler)
            pipeline.open_spider()
            RecorderMiddleware.from_crawler(crawler).store_page = pipeline.process_item
