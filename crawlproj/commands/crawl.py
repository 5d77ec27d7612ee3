"""Scrapy's `crawl`, with arguments checked first and an exit status that tells the truth."""

from __future__ import annotations

import gc
from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from scrapy.commands import crawl

from crawlproj.cli.command import one_line_errors, spider_named
from crawlproj.errors import CrawlError, UsageError

if TYPE_CHECKING:
    from crawlproj.config.settings import Config


class Command(crawl.Command):
    def process_options(self, args: list[str], opts: Namespace) -> None:
        """Scrapy imports the spiders after this, which takes as long as MongoDB does to start."""
        from crawlproj.config.settings import Config
        from crawlproj.store.embedded import EmbeddedServer
        from crawlproj.store.install import is_installed

        super().process_options(args, opts)
        assert self.settings is not None
        gc.set_threshold(50_000, 10, 10)  # a crawl makes many short-lived objects and few cycles
        with suppress(CrawlError):  # the crawl meets it again, once its arguments have passed
            config = Config.read(self.settings)
            if not config.mongo_uri and is_installed():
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
            use_spider(crawler, spider.from_crawler(crawler, **opts.spargs))
            gc.freeze()  # the modules are there to stay
            self.crawler_process.crawl(crawler)
            self.crawler_process.start()
            if self.crawler_process.bootstrap_failed:
                self.exitcode = 1
            elif failure := Run.from_crawler(crawler).failure:
                self.exitcode = failure.exit_status
        return None


def _refuse_unbound_credentials(config: Config) -> None:
    """A Scrapyd server's environment serves every job, whatever its seeds are."""
    if (config.auth or config.headers or config.cookies) and not config.auth_origin:
        raise UsageError(
            "under Scrapyd, CRAWL_AUTH, CRAWL_HEADERS and CRAWL_COOKIES need CRAWL_AUTH_ORIGIN"
        )
