import asyncio
import json
import signal
from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from crawlproj.cli.command import StoreCommand
from crawlproj.display.terminal import say

if TYPE_CHECKING:
    from crawlproj.store.connection import Connection

_WATCH_SECONDS = 1


class Command(StoreCommand):
    """Keep the embedded MongoDB up, and print its URI for mongosh, Compass or pymongo"""

    async def work(self, connection: Connection, args: list[str], opts: Namespace) -> None:
        await connection.connect()
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        uri = connection.uri if connection.embedded else connection.place
        print(json.dumps({"uri": uri}) if opts.json else uri, flush=True)
        if connection.embedded:
            say(f"Serving {connection.place} until Ctrl-C. Each crawl is a database.")
            while not stop.is_set():
                await connection.embedded.wait_until_ready()
                connection.embedded.report_crashes()
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), _WATCH_SECONDS)
        else:
            say("MONGO_URI is set, so there is no embedded server to keep up.")
