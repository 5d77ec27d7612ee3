"""What the commands that work on stored crawls have in common."""

import asyncio
import signal
import sys
from abc import abstractmethod
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import TYPE_CHECKING

from scrapy.commands import ScrapyCommand

from crawlproj.cli.os_errors import explaining_os_errors
from crawlproj.display.terminal import say
from crawlproj.errors import CrawlError, UsageError
from crawlproj.web.secrets import safe_to_echo

if TYPE_CHECKING:
    from scrapy import Spider
    from scrapy.spiderloader import SpiderLoaderProtocol

    from crawlproj.store.connection import Connection


@contextmanager
def one_line_errors(command: ScrapyCommand) -> Iterator[None]:
    try:
        with explaining_os_errors():
            yield
    except CrawlError as error:
        say(f"error: {error}", command.settings["LOG_FILE"] if command.settings else None)
        command.exitcode = error.exit_status
    except KeyboardInterrupt:
        command.exitcode = 128 + signal.SIGINT


def spider_named(spiders: SpiderLoaderProtocol, args: list[str]) -> type[Spider]:
    if len(args) != 1 or args[0] not in spiders.list():
        given = f", not {safe_to_echo(' '.join(args))!r}" if args else ""
        names = ", ".join(sorted(spiders.list()))
        raise UsageError(f"name one spider ({names}){given}; arguments go after -a")
    return spiders.load(args[0])


class StoreCommand(ScrapyCommand):
    requires_crawler_process = False
    usage = ""  # the positional arguments; those in brackets are optional

    def syntax(self) -> str:
        return f"{self.usage} [options]".strip()

    def short_desc(self) -> str:
        return (self.__doc__ or "").strip().partition("\n")[0]

    def long_desc(self) -> str:
        return self.__doc__ or ""

    def add_options(self, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--json", action="store_true", help="print JSON")

    def run(self, args: list[str], opts: Namespace) -> None:
        if isinstance(sys.stdout, TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # whatever the locale
        with one_line_errors(self):
            names = self.usage.split()
            if unknown := [arg for arg in args if arg.startswith("--")]:
                raise UsageError(f"unknown option {unknown[0]}")
            if not sum(not name.startswith("[") for name in names) <= len(args) <= len(names):
                raise UsageError(f"expected {self.usage or 'no arguments'}")
            if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:  # as `entry` leaves it
                signal.signal(signal.SIGINT, signal.default_int_handler)
            asyncio.run(self._connect_and_work(args, opts))

    async def _connect_and_work(self, args: list[str], opts: Namespace) -> None:
        from crawlproj.config.settings import Config
        from crawlproj.store.connection import Connection

        assert self.settings is not None
        connection = Connection(Config.read(self.settings), adds_data=False)
        try:
            await connection.open()
            await self.work(connection, args, opts)
        finally:
            await connection.close()

    @abstractmethod
    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None: ...
