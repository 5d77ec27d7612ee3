"""This worker's heartbeat, and its view of the other workers."""

import fcntl
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from math import inf
from pathlib import Path
from time import monotonic
from typing import TextIO
from uuid import uuid4

from platformdirs import user_cache_path

from crawlproj.store.connection import Document
from crawlproj.store.leases import WorkersTable

# A worker stops sending this far into its lease, well before another could take over.
_SAFE_PART = 0.75
_SERVER_TICK = 0.001


class Membership:
    def __init__(self, workers: WorkersTable, lease_seconds: float) -> None:
        self._workers = workers
        self._lease_seconds = lease_seconds
        self.beat_seconds = min(1.0, lease_seconds / 10)
        self.valid_until = -inf
        self.peers: dict[bytes, Document] = {}  # the other live workers
        self.report: Callable[[], Document] = dict
        self.on_evicted: Callable[[], None] = lambda: None
        self._suspects: dict[bytes, tuple[float, float]] = {}
        self._least_offset, self._most_offset = -inf, inf  # of the server's clock from ours
        self._take_identity()

    def _take_identity(self) -> None:
        self.id = uuid4().bytes
        self._registered = False
        self._sign_of_life = _hold_lock_file(self.id)

    def _drop_identity(self) -> None:
        _remove_lock_file(self.id)
        if self._sign_of_life:
            self._sign_of_life.close()

    def server_time(self, local: float) -> float:
        """This and its inverse err on the late side, so that no stored pause gets shorter."""
        return local + self._most_offset

    def local_time(self, server: float) -> float:
        return server - self._least_offset

    async def beat(self) -> None:
        began = monotonic()
        report = {"machine": socket.gethostname(), "pid": os.getpid(), **self.report()}
        now = await self._workers.beat(
            self.id, self._lease_seconds, report, first=not self._registered
        )
        if now is None:
            self.valid_until = -inf
            self._drop_identity()
            self._take_identity()
            self.on_evicted()
            return await self.beat()
        self._registered = True
        ended = monotonic()
        # A slow answer says little about the server's clock.
        if ended - began < max(self.beat_seconds, self._most_offset - self._least_offset):
            self._least_offset, self._most_offset = now - ended, now + _SERVER_TICK - began
        self.valid_until = began + _SAFE_PART * self._lease_seconds
        return await self.look_around()

    async def look_around(self) -> None:
        """Learn who else is at work, and evict the dead."""
        peers, suspects = {}, {}
        for row in await self._workers.all():
            worker, seen = row["_id"], row["seen"]
            if worker == self.id:
                continue
            # After an outage everyone looks expired, so each gets the time to renew.
            last_seen, since = self._suspects.get(worker, (None, 0.0))
            if row["expired"]:
                suspects[worker] = seen, since if last_seen == seen else monotonic()
            silent = row["expired"] and monotonic() - suspects[worker][1] > 2 * self.beat_seconds
            dead = silent or _died_on_this_machine(worker)
            if dead and await self._workers.remove(worker, unless_renewed_since=seen):
                _remove_lock_file(worker)
            else:
                peers[worker] = row
        self.peers, self._suspects = peers, suspects

    async def is_alive(self, worker: bytes) -> bool:
        await self.look_around()
        return worker in self.peers

    async def leave(self) -> None:
        """If this fails, the lock file stays behind and tells the next run that we are gone."""
        self.valid_until = -inf
        await self._workers.remove(self.id)
        self._drop_identity()


def _lock_file(worker: bytes) -> Path:
    return user_cache_path("crawlproj") / "workers" / socket.gethostname() / worker.hex()


def _hold_lock_file(worker: bytes) -> TextIO | None:
    """Without one, as in a read-only cache, this worker's death shows only when its lease ends."""
    try:
        _lock_file(worker).parent.mkdir(parents=True, exist_ok=True)
        sign_of_life = _lock_file(worker).open("w")
        fcntl.flock(sign_of_life, fcntl.LOCK_EX)
    except OSError:
        return None
    return sign_of_life


def _remove_lock_file(worker: bytes) -> None:
    with suppress(OSError):
        _lock_file(worker).unlink()


def _died_on_this_machine(worker: bytes) -> bool:
    try:
        with _lock_file(worker).open() as sign_of_life:
            fcntl.flock(sign_of_life, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


async def live_workers(workers: WorkersTable) -> list[Document]:
    return [
        row
        for row in await workers.all()
        if not (row["expired"] or _died_on_this_machine(row["_id"]))
    ]
