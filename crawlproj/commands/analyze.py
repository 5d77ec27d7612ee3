from argparse import Namespace
from typing import TYPE_CHECKING

from crawlproj.cli.command import StoreCommand
from crawlproj.display.terminal import print_json, print_table

if TYPE_CHECKING:
    from crawlproj.store.connection import Connection


class Command(StoreCommand):
    """Store inlinks, PageRank, depth and components with a crawl's pages"""

    usage = "CRAWL"

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        from crawlproj.analysis.analyze import Analysis
        from crawlproj.store.crawl import find_crawl
        from crawlproj.store.figures import Figures

        store, meta = await find_crawl(connection, args[0])
        analysis = Analysis(Figures(store), meta)
        await analysis.compute()
        await analysis.store()
        summary = {"crawl": store.name, **analysis.results.summary}
        if opts.json:
            print_json(summary)
        else:
            print_table(list(summary), [list(summary.values())])
