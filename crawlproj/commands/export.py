from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from crawlproj.analysis.exports import FORMATS, export
from crawlproj.analysis.output import writing
from crawlproj.cli.command import StoreCommand
from crawlproj.errors import UsageError

if TYPE_CHECKING:
    from crawlproj.store.connection import Connection


class Command(StoreCommand):
    """Write a crawl in a standard format"""

    usage = "CRAWL"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--format", metavar="F", help=", ".join(FORMATS))
        parser.add_argument("-o", "--output", metavar="PATH", help="or - for standard output")
        parser.add_argument("--table", help="pages, links, states, transitions or documents")

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        from crawlproj.analysis.subject import Subject

        if not opts.format or not opts.output:
            raise UsageError(f"expected CRAWL --format {'|'.join(FORMATS)} -o PATH")
        subject = await Subject.find(connection, args[0])
        with writing(opts.output) as output:
            records = await export(subject, opts.format, output, opts.table)
        output.announce(as_json=opts.json, records=records)
