"""Hurries the embedded mongod, which closes and deletes files only some time after a checkpoint."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from crawlproj.runtime.machine import open_files_allowed
from crawlproj.store.connection import Connection, Document

_FILES_OF_A_CRAWL = 32
_PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.2


async def make_room_for_crawl(connection: Connection) -> None:
    """Wait until idle files are closed, since mongod aborts at its limit."""

    def has_room(status: Document) -> bool:
        files: int = status["wiredTiger"]["connection"]["files currently open"]
        sockets: int = status["connections"]["current"]
        return files + sockets + _FILES_OF_A_CRAWL < open_files_allowed() * 3 // 4

    await _checkpoint_until(connection, has_room)


async def free_dropped_files(connection: Connection) -> None:
    """Otherwise they would stay on the disk until some later command's mongod deletes them."""
    await _checkpoint_until(
        connection, lambda status: not status["storageEngine"].get("dropPendingIdents")
    )


async def _checkpoint_until(connection: Connection, is_done: Callable[[Document], bool]) -> None:
    command, deadline = connection.client.admin.command, time.monotonic() + _PATIENCE_SECONDS
    while connection.embedded and time.monotonic() < deadline:
        if is_done(await connection.run(partial(command, "serverStatus"))):
            return
        await connection.run(partial(command, "fsync"))
        await asyncio.sleep(_POLL_SECONDS)
