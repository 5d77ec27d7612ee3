"""Scrapy's `crawl`, with arguments checked first and an exit status that tells the truth."""

import gc
import resource
from argparse import Namespace
from contextlib import suppress

from scrapy.commands import crawl

from crawlproj.command import one_line_errors
from crawlproj.errors import UsageError

_OPEN_FILES = 65_536


class Command(crawl.Command):
    def run(self, args: list[str], opts: Namespace) -> None:
        from crawlproj.config import Config
        from crawlproj.run import Run

        assert self.crawler_process is not None and self.settings is not None
        with one_line_errors(self):
            spiders = self.crawler_process.spider_loader
            if len(args) != 1 or args[0] not in spiders.list():
                given = f", not {' '.join(args)!r}" if args else ""
                names = ", ".join(sorted(spiders.list()))
                raise UsageError(f"name one spider ({names}){given}; arguments go after -a")
            parse_arguments = getattr(spiders.load(args[0]), "parse_arguments", None)
            if parse_arguments is None:
                return super().run(args, opts)
            Config.read(self.settings)
            options = parse_arguments(opts.spargs)
            _tune_process()
            crawler = self.crawler_process.create_crawler(args[0])
            self.crawler_process.crawl(crawler, options)
            self.crawler_process.start()
            if self.crawler_process.bootstrap_failed:
                self.exitcode = 1
            elif failure := Run.from_crawler(crawler).failure:
                self.exitcode = failure.exit_status
        return None


def _tune_process() -> None:
    # A crawl makes many short-lived objects and few cycles; the modules are there to stay.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
