"""Scrapy's `crawl`, with arguments checked first and an exit status that tells the truth."""

import gc
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import url2pathname

from scrapy.commands import crawl

from crawlproj.cli.command import one_line_errors, spider_named
from crawlproj.cli.spider_help import SpiderHelp
from crawlproj.errors import CrawlError, UsageError

if TYPE_CHECKING:
    from crawlproj.config.settings import Config
    from crawlproj.store.embedded import EmbeddedServer


class Command(crawl.Command):
    _head_start: EmbeddedServer | None = None

    def syntax(self) -> str:
        return "SPIDER [-a NAME=VALUE]... [options]"

    def short_desc(self) -> str:
        return "Crawl with the spider links, states or harvest, or resume"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-h", "--help", action=SpiderHelp, nargs=0, const=self.settings, help="show this help"
        )

    def process_options(self, args: list[str], opts: Namespace) -> None:
        """Scrapy imports the spiders after this, which takes as long as MongoDB does to start."""
        from crawlproj.config.settings import Config
        from crawlproj.store.embedded import EmbeddedServer

        super().process_options(args, opts)
        assert self.settings is not None
        gc.set_threshold(50_000, 10, 10)  # a crawl makes many short-lived objects and few cycles
        with suppress(CrawlError):  # the crawl meets it again, once its arguments have passed
            config = Config.read(self.settings)
            if not config.mongo_uri:  # this starts a server only where there is data already
                self._head_start = EmbeddedServer(config.data_dir)

    def run(self, args: list[str], opts: Namespace) -> None:
        from crawlproj.config.settings import Config
        from crawlproj.runtime.run import Run
        from crawlproj.runtime.scrapy_internals import use_spider

        assert self.crawler_process is not None and self.settings is not None
        with one_line_errors(self):
            spider = spider_named(self.crawler_process.spider_loader, args)
            if not hasattr(spider, "parse_arguments"):
                return super().run(args, opts)
            crawler = self.crawler_process.create_crawler(args[0])
            config = Config.read(crawler.settings)
            if "_job" in opts.spargs:
                _refuse_unbound_credentials(config)
            instance = spider.from_crawler(crawler, **opts.spargs)
            use_spider(crawler, instance)
            _refuse_unwritable_feeds(crawler.settings.getdict("FEEDS"))
            if instance.options.seeds and not config.mongo_uri:  # type: ignore[attr-defined]
                self._start_database(config)
            gc.freeze()  # the modules are there to stay
            self.crawler_process.crawl(crawler)
            self.crawler_process.start()
            if self.crawler_process.bootstrap_failed:
                self.exitcode = 1
            elif failure := Run.from_crawler(crawler).failure:
                self.exitcode = failure.exit_status
        return None

    def _start_database(self, config: Config) -> None:
        """Here Ctrl-C can still end the installation of MongoDB, which Scrapy would hold back."""
        from crawlproj.store.embedded import EmbeddedServer

        if self._head_start is None or self._head_start.folder != config.data_dir:
            self._head_start = EmbeddedServer(config.data_dir)
        self._head_start.start()


def _refuse_unwritable_feeds(feeds: Iterable[object]) -> None:
    """Scrapy would find out with the first page, and crawl on."""
    for feed in map(str, feeds):
        path = Path(url2pathname(urlsplit(feed).path) if feed.startswith("file:") else feed)
        if feed.startswith("file:") or not urlsplit(feed).scheme:
            nearest = next(filter(os.path.exists, [path, *path.absolute().parents]))
            if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
                raise UsageError(f"cannot write the feed {path}")


def _refuse_unbound_credentials(config: Config) -> None:
    """A Scrapyd server's environment serves every job, whatever its seeds are."""
    if (config.auth or config.headers or config.cookies) and not config.auth_origin:
        raise UsageError(
            "under Scrapyd, CRAWL_AUTH, CRAWL_HEADERS and CRAWL_COOKIES need CRAWL_AUTH_ORIGIN"
        )
