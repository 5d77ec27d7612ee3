from argparse import Namespace
from typing import TYPE_CHECKING

from crawlproj.cli.command import StoreCommand
from crawlproj.display.terminal import print_json

if TYPE_CHECKING:
    from crawlproj.store.connection import Connection


class Command(StoreCommand):
    """List the crawls, or show one with its workers"""

    usage = "[CRAWL]"

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        from crawlproj.display.status import print_crawl, print_crawls, status_of
        from crawlproj.store.crawl import find_crawl, list_crawls

        if args:
            status = await status_of(*await find_crawl(connection, args[0]))
            (print_json if opts.json else print_crawl)(status)
        else:
            statuses = [await status_of(*found) async for found in list_crawls(connection)]
            (print_json if opts.json else print_crawls)(statuses)
