import re
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from crawlproj.cli.command import StoreCommand, spider_named
from crawlproj.errors import UsageError

if TYPE_CHECKING:
    from crawlproj.store.connection import Connection

_MOST_WORKERS = 256


class Command(StoreCommand):
    """Run a crawl in N processes, which share out its IP addresses"""

    usage = "N SPIDER"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-a",
            dest="given",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="as for crawl",
        )

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        from scrapy.crawler import Crawler
        from scrapy.spiderloader import get_spider_loader

        from crawlproj.cli.launcher import launch_workers
        from crawlproj.config.settings import Config

        assert self.settings is not None
        if not re.fullmatch("[0-9]{1,3}", args[0]) or not 1 <= int(args[0]) <= _MOST_WORKERS:
            raise UsageError(f"N is a number from 1 to {_MOST_WORKERS}, not {args[0]!r}")
        spider = spider_named(get_spider_loader(self.settings), args[1:])
        if not hasattr(spider, "parse_arguments"):
            raise UsageError(f"{spider.name} has no shared frontier: subclass the links spider")
        if not all("=" in argument for argument in opts.given):
            raise UsageError("expected -a NAME=VALUE")
        arguments = dict(pair.split("=", 1) for pair in opts.given)
        crawler = Crawler(spider, self.settings)
        options = spider.from_crawler(crawler, **arguments).options  # type: ignore[attr-defined]
        own = [
            f"-a{name}={arguments[name]}" for name in arguments.keys() - options.names(options.kind)
        ]
        passed_on = [*own, *(f"-s{setting}" for setting in opts.set)]
        config = Config.read(crawler.settings)
        await launch_workers(connection, config, options, int(args[0]), passed_on)
