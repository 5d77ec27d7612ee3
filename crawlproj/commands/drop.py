from argparse import Namespace
from typing import TYPE_CHECKING

from crawlproj.cli.command import StoreCommand
from crawlproj.display.terminal import print_json, say
from crawlproj.errors import CrawlError

if TYPE_CHECKING:
    from crawlproj.store.connection import Connection


class Command(StoreCommand):
    """Delete a crawl"""

    usage = "CRAWL"

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        from crawlproj.store.crawl import find_crawl
        from crawlproj.workers.membership import live_workers

        store, _ = await find_crawl(connection, args[0], upgrade=False)  # that takes disk space
        if await live_workers(store.workers):
            raise CrawlError(f"crawl {store.name} is running: stop it first")
        await store.drop()
        if opts.json:
            print_json({"dropped": store.name})
        else:
            say(f"Dropped {store.name}.")
