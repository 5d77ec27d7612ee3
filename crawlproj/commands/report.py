from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from crawlproj.analysis.output import writing
from crawlproj.cli.command import StoreCommand

if TYPE_CHECKING:
    from crawlproj.store.connection import Connection


class Command(StoreCommand):
    """Write a report on a crawl, as one HTML file that works offline"""

    usage = "CRAWL"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "-o", "--output", metavar="FILE", default="report.html", help="default: report.html"
        )

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        from crawlproj.analysis.report.page import render
        from crawlproj.analysis.subject import Subject

        subject = await Subject.find(connection, args[0])
        with writing(opts.output) as output:
            size = output.open().write(await render(subject))
        output.announce(as_json=opts.json, bytes=size)
