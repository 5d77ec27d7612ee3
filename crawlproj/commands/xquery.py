import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from crawlproj.cli.command import StoreCommand
from crawlproj.display.terminal import print_json, print_table
from crawlproj.errors import CrawlError, UsageError

if TYPE_CHECKING:
    from crawlproj.analysis.corpus.parallel import Texts
    from crawlproj.store.connection import Connection

_OPERANDS = {"parse": ["FILE"], "stats": ["SOURCE"], "count": ["XPATH", "SOURCE"]}


class Command(StoreCommand):
    """Parse XQuery programs, and count what they use.

    `parse` prints a program's syntax tree as XML, `stats` measures a corpus, and `count` answers
    an XPath 2.0 over its trees. A SOURCE is a folder, a file or a crawl.
    """

    usage = "[ACTION] [XPATH] [SOURCE]"

    def syntax(self) -> str:
        return f"({_forms(' | ')}) [options]"

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--strict", action="store_true", help="parse: refuse extensions")
        parser.add_argument("--processes", type=int, metavar="N", help="default: one per core")

    async def _connect_and_work(self, args: list[str], opts: Namespace) -> None:
        """Only a crawl needs MongoDB."""
        if not args or args[0] not in _OPERANDS or len(args) != 1 + len(_OPERANDS[args[0]]):
            raise UsageError(f"expected {_forms(', or ')}")
        if opts.strict and args[0] != "parse":
            raise UsageError("--strict applies only to parse")
        if opts.processes is not None and not 1 <= opts.processes <= 64:
            raise UsageError("--processes: expected a number from 1 to 64")
        source = args[-1]
        if args[0] == "parse":
            _parse(Path(source), opts)
        elif os.path.exists(source) or {"/", "."} & set(source):  # no crawl's name has these
            from crawlproj.xquery.sources import programs_at

            await _analyse(programs_at(Path(source)), args, opts)
        else:
            await super()._connect_and_work(args, opts)

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        from crawlproj.store.crawl import find_crawl
        from crawlproj.store.documents import document_texts

        store, meta = await find_crawl(connection, args[-1])
        if "profile" not in meta["options"]:
            raise UsageError(f"{store.name} is not a harvest, so it has no programs")
        await _analyse(document_texts(store), args, opts)


def _forms(separator: str) -> str:
    return separator.join(" ".join([action, *names]) for action, names in _OPERANDS.items())


def _parse(path: Path, opts: Namespace) -> None:
    from crawlproj.analysis.corpus.display import as_xml
    from crawlproj.xquery.failures import NotAProgram
    from crawlproj.xquery.parser import parse
    from crawlproj.xquery.sources import read_program

    try:
        tree = parse(read_program(path), strict=opts.strict)
    except NotAProgram as error:
        if opts.json:
            print_json({"valid": False, "error": {"kind": error.kind, **error.as_data()}})
        raise CrawlError(f"{path}: {error}") from None
    xml = as_xml(tree, sys.stdout.encoding)
    if opts.json:
        print_json({"valid": True, "dialect": tree.get("dialect"), "tree": xml})
    else:
        print(xml)


async def _analyse(texts: Texts, args: list[str], opts: Namespace) -> None:
    if args[0] == "stats":
        from crawlproj.analysis.corpus.display import print_stats
        from crawlproj.analysis.corpus.stats import gather_stats

        (print_json if opts.json else print_stats)(await gather_stats(texts, opts.processes))
    else:
        from crawlproj.analysis.corpus.question import count

        answer = await count(args[1], texts, opts.processes)
        if opts.json:
            print_json(answer)
        else:
            print_table(list(answer), [list(answer.values())])
