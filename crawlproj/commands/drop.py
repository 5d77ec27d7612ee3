from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from crawlproj.command import StoreCommand, print_json
from crawlproj.display.terminal import say
from crawlproj.errors import CrawlError

if TYPE_CHECKING:
    from crawlproj.store.connection import Connection


class Command(StoreCommand):
    """Delete a crawl"""

    usage = "CRAWL"

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        from crawlproj.frontier.membership import live_workers
        from crawlproj.store.crawl import find_crawl

        store, _ = await find_crawl(connection, args[0])
        if await live_workers(store.workers):
            raise CrawlError(f"crawl {store.name} is running: stop it first")
        await store.drop()
        if opts.json:
            print_json({"dropped": store.name})
        else:
            say(f"Dropped {store.name}.")
