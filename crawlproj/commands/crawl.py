"""Scrapy's `crawl`, with arguments checked first and an exit status that tells the truth."""

from __future__ import annotations

import gc
import resource
from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from scrapy.commands import crawl

from crawlproj.cli.command import one_line_errors, spider_named
from crawlproj.errors import CrawlError, UsageError

if TYPE_CHECKING:
    from crawlproj.config.settings import Config

_OPEN_FILES = 65_536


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

        assert self.crawler_process is not None and self.settings is not None
        with one_line_errors(self):
            spider = spider_named(self.crawler_process.spider_loader, args)
            if not hasattr(spider, "parse_arguments"):
                return super().run(args, opts)
            config = Config.read(self.settings)
            if "_job" in opts.spargs:
                _refuse_unbound_credentials(config)
            opts.spargs.pop("_version", None)  # Scrapyd's choice of egg
            options = spider.parse_arguments(opts.spargs)
            _tune_process()
            crawler = self.crawler_process.create_crawler(args[0])
            self.crawler_process.crawl(crawler, options)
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


def _tune_process() -> None:
    gc.freeze()  # the modules are there to stay
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
