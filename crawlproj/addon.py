"""Wires the project's components into Scrapy, below whatever the user has set."""

from typing import Any

from scrapy.settings import BaseSettings

from crawlproj import __version__
from crawlproj.runtime.components import Component

USER_AGENT = f"crawlproj/{__version__} (link graph crawler; obeys robots.txt)"

_MIDDLEWARES = "crawlproj.middlewares."
_GATE = {
    "revisit.StoredPageMiddleware": 100,
    "scope.ScopeMiddleware": 150,
    "actions.ActionMiddleware": 200,
    "traps.TrapMiddleware": 250,
    "guard.GuardMiddleware": 300,
    "retry.RetryMiddleware": 550,
    "robots.RobotsMiddleware": 800,
    "revisit.RevisitMiddleware": 850,
    "delay.DelayMiddleware": 950,
}
_CSV_EXPORTER = "crawlproj.display.spreadsheet.SafeCsvExporter"
_HANDLER = "crawlproj.fetch.handler.HttpHandler"

_FRONTIER_SETTINGS: dict[str, Any] = {
    "SCHEDULER": "crawlproj.workers.scheduler.FrontierScheduler",
    "DOWNLOADER": "crawlproj.fetch.downloader.DirectDownloader",
    "LOG_FORMATTER": "crawlproj.display.logs.QuietLogFormatter",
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
    "DOWNLOADER_MIDDLEWARES_BASE": {_MIDDLEWARES + name: order for name, order in _GATE.items()},
    "SPIDER_MIDDLEWARES_BASE": {},
    "DOWNLOAD_HANDLERS_BASE": {"http": _HANDLER, "https": _HANDLER},
    "ITEM_PIPELINES_BASE": {"crawlproj.pipelines.mongo.MongoPipeline": 900},
    "EXTENSIONS_BASE": {
        "scrapy.extensions.closespider.CloseSpider": 0,
        "scrapy.extensions.feedexport.FeedExporter": 0,
        "crawlproj.display.progress.Progress": 0,
    },
}


_GUEST_HANDLER = _HANDLER
_GUEST_COMPONENTS: dict[str, dict[str, Any]] = {
    "DOWNLOADER_MIDDLEWARES": {
        "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
        "crawlproj.guest.gate.GateMiddleware": 950,
    },
    "SPIDER_MIDDLEWARES": {"crawlproj.guest.gate.LineageMiddleware": 10},
    "DOWNLOAD_HANDLERS": {"http": _GUEST_HANDLER, "https": _GUEST_HANDLER},
}


class Addon(Component):
    """Gives another project's spiders the per-IP delay, robots.txt, the guard and the graph."""

    def update_settings(self, settings: BaseSettings) -> None:
        if hasattr(self.crawler.spidercls, "parse_arguments"):
            return  # one of ours, which has all that
        for name, components in _GUEST_COMPONENTS.items():
            settings[name].setdict(components, priority="addon")
        retried = [*settings.getlist("RETRY_EXCEPTIONS"), "crawlproj.runtime.refusals.FetchError"]
        settings.set("RETRY_EXCEPTIONS", retried, priority="addon")


def use_frontier(settings: BaseSettings) -> None:
    """Set a crawler up for one of this project's spiders."""
    settings.setdict(_FRONTIER_SETTINGS, priority="addon")
    for name, components in _FRONTIER_BASES.items():
        settings.set(name, BaseSettings(components, priority="addon"), priority="addon")
    exporters = {**settings["FEED_EXPORTERS_BASE"], "csv": _CSV_EXPORTER}
    settings.set("FEED_EXPORTERS_BASE", BaseSettings(exporters, priority="addon"), priority="addon")
