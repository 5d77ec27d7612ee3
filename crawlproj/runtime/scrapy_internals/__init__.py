"""The private parts of Scrapy that are used. The dependency's version is bounded for them."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from pydispatch import dispatcher
from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.http import Response
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings

Download = Callable[[Request], Coroutine[Any, Any, Response]]


def wake_engine(crawler: Crawler) -> None:
    """Make the engine ask the scheduler now. Left alone, an idle one asks every five seconds."""
    if slot := crawler.engine._slot:
        slot.nextcall.schedule()


def responses_in_hand(crawler: Crawler) -> int:
    """How many the spider and the pipelines have not finished with."""
    slot = crawler.engine.scraper.slot
    return len(slot.active) if slot else 0


def has_listener(crawler: Crawler, signal: object) -> bool:
    """Scrapy's own way to find that out costs as much as sending the signal."""
    for sender in (id(crawler), id(dispatcher.Any)):
        receivers = dispatcher.connections.get(sender)
        if receivers and (receivers.get(signal) or receivers.get(dispatcher.Any)):
            return True
    return False


def send_if_heard(crawler: Crawler, signal: object, **arguments: object) -> None:
    if has_listener(crawler, signal):
        crawler.signals.send_catch_log(signal, **arguments)


def is_one_off(spider: type[Spider], settings: BaseSettings) -> bool:
    """Whether `scrapy fetch`, `view`, `parse`, `check` or `shell` has only borrowed the spider."""
    in_shell = settings.getpriority("DUPEFILTER_CLASS") == SETTINGS_PRIORITIES["command"]
    return in_shell or spider.start.__module__.startswith("scrapy.commands.")


def use_spider(crawler: Crawler, spider: Spider) -> None:
    """Crawl with a spider that is already built, so that its arguments could be checked first."""
    crawler._create_spider = lambda *_, **__: spider  # type: ignore[method-assign]


def redirect_middleware(crawler: Crawler) -> RedirectMiddleware:
    """Scrapy's, without its warning that no Referer will be sent on a redirect."""
    middleware = RedirectMiddleware.from_crawler(crawler)
    crawler.signals.disconnect(middleware._spider_opened, signals.spider_opened)
    return middleware


def intercept_handlers(
    crawler: Crawler, intercept: Callable[[object, Request, Download], Awaitable[Response]]
) -> None:
    """Have every download go through `intercept`, with its handler and the way to call that."""
    handlers = crawler.engine.downloader.handlers
    download = handlers._download

    def intercepted(name: str, handler: Any, request: Request) -> Awaitable[Response]:
        return intercept(handler, request, lambda each: download(name, handler, each))

    handlers._download = intercepted  # type: ignore[assignment]
