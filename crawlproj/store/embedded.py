"""The embedded MongoDB: a real mongod on a private socket, shared by concurrent runs."""

import asyncio
import fcntl
import logging
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

from crawlproj.errors import StoreError
from crawlproj.runtime.children import start_module
from crawlproj.runtime.machine import open_files_allowed
from crawlproj.store.crashes import read_crashes
from crawlproj.store.ids import guid
from crawlproj.store.install import find_mongod
from crawlproj.store.reserve import JOURNAL_FILE_BYTES, is_disk_full
from crawlproj.store.supervisor import is_listening

logger = logging.getLogger(__name__)

CACHE_GIGABYTES = 1
# Short enough for a socket, and with nothing that mongod or a URI would take for a separator.
_PLAIN_PATH = re.compile(r"[\w ./-]{1,100}", re.ASCII)
_SOCKET = "mongodb.sock"


class EmbeddedServer:
    """One user's hold on the server, which may stop after `release`.

    A folder that exists has its server started at once. A new one waits for `start`.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._hold: TextIO | None = None
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._reported_until = time.time()
        with self._blaming_the_folder():
            self._socket = _socket_path(Path(os.path.realpath(folder)))
            self.uri = f"mongodb://{quote(str(self._socket), safe='')}"
            if (folder / "db").exists():
                self.start()

    @property
    def is_started(self) -> bool:
        return self._hold is not None

    def start(self) -> None:
        if self._hold:
            return
        with self._blaming_the_folder():
            record = self.folder / "version"
            written_by = record.read_text().strip() if record.exists() else ""
            self._mongod, version = find_mongod(written_by or None)
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            (self.folder / "db").mkdir(exist_ok=True, mode=0o700)
            _make_private(self._socket.parent)
            if version != written_by:
                record.write_text(version + "\n")
            self._hold = (self.folder / "users.lock").open("a")
            fcntl.flock(self._hold, fcntl.LOCK_SH)
            self._start_supervisor()

    @contextmanager
    def _blaming_the_folder(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            place = error.filename or self.folder
            raise StoreError(f"CRAWL_DATA_DIR: cannot use {place}: {error.strerror}") from None

    def _start_supervisor(self) -> None:
        if not is_listening(str(self._socket)):
            for old_log in self.folder.glob("mongod.log.*"):
                old_log.unlink(missing_ok=True)
        command = [str(self._mongod), *_mongod_arguments(self._socket, open_files_allowed())]
        self._supervisor = start_module(
            "crawlproj.store.supervisor", str(self.folder), str(self._socket), *command
        )

    async def wait_until_ready(self) -> None:
        """Return once the server listens, starting it again if its supervisor has gone."""
        waited = 0
        while not is_listening(str(self._socket)):
            assert self._supervisor is not None
            waited += 1
            if self._supervisor.poll() == 1 or waited % 200 == 0:
                self._raise_if_given_up(self._supervisor.returncode == 1)
                if self._supervisor.returncode is not None:
                    self._start_supervisor()
            await asyncio.sleep(0.005)

    def _raise_if_given_up(self, by_own_supervisor: bool) -> None:
        crashes = [each for each in read_crashes(self.folder) if each.time > self._reported_until]
        if by_own_supervisor or any(crash.is_final for crash in crashes):
            if not crashes:  # on a full disk, there is no record of them
                self.check_space()
            cause = f"{crashes[-1].cause}; " if crashes else ""
            raise StoreError(
                f"the embedded MongoDB keeps failing ({cause}see {self.folder / 'mongod.log'})"
            )

    def report_crashes(self) -> None:
        """The driver rides out most restarts unnoticed, so users keep asking."""
        crashes = read_crashes(self.folder)
        for crash in crashes:
            if crash.time > self._reported_until and not crashes[-1].is_final:
                logger.warning("The embedded MongoDB died (%s) and was restarted", crash.cause)
                self._reported_until = crash.time

    def check_space(self) -> None:
        if is_disk_full(self.folder):
            raise StoreError(
                f"the disk that holds {self.folder} is full, but for MongoDB's reserve: "
                "free some space or drop a crawl, then resume"
            )

    def release(self) -> None:
        if self._hold:
            self.report_crashes()
            self._hold.close()


def _mongod_arguments(socket: Path, open_files: int) -> list[str]:
    engine = [
        f"log=(prealloc=false,file_max={JOURNAL_FILE_BYTES})",
        # Hashed ids dirty an index all over; by default it is then rewritten without pause.
        "eviction_dirty_target=40,eviction_dirty_trigger=60",
        # Each collection and index is a file. Past this many, the idle ones are closed.
        f"file_manager=(close_handle_minimum={open_files // 4},close_scan_interval=1,"
        "close_idle_time=1)",
    ]
    return [
        "--dbpath=db",
        f"--bind_ip={socket}",
        "--nounixsocket",
        "--filePermissions=0600",
        "--logpath=mongod.log",
        "--quiet",
        "--slowms=60000",
        f"--wiredTigerCacheSizeGB={CACHE_GIGABYTES}",
        f"--wiredTigerEngineConfigString={','.join(engine)}",
        "--setParameter=diagnosticDataCollectionEnabled=false",
    ]


def _socket_path(data: Path) -> Path:
    if _PLAIN_PATH.fullmatch(str(path := data / "run" / _SOCKET)):
        return path
    # Not TMPDIR: every user of this data folder must arrive at the same short path.
    return Path(f"/tmp/crawlproj-{os.getuid()}-{guid(ascii(data)).hex()[:16]}", _SOCKET)


def _make_private(folder: Path) -> None:
    folder.mkdir(exist_ok=True, mode=0o700)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise StoreError(f"{folder} must belong to this user alone")
