"""The embedded MongoDB: a real mongod on a private socket, shared by concurrent runs."""

import asyncio
import fcntl
import json
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from crawlproj.errors import StoreError
from crawlproj.runtime.children import start_module
from crawlproj.store.ids import guid
from crawlproj.store.install import find_mongod
from crawlproj.store.supervisor import is_listening

CACHE_GIGABYTES = 1
# mongod aborts on a full disk, and needs some room to start again.
LEAST_FREE_BYTES = 64 * 1024 * 1024
_LONGEST_SOCKET_PATH = 100


class EmbeddedServer:
    """One user's hold on the server. It starts at once, and may stop after `release`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._supervisor: subprocess.Popen[bytes] | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self.check_space()
            (folder / "db").mkdir(exist_ok=True, mode=0o700)
            self._socket = str(_socket_folder(folder.resolve()) / "mongodb.sock")
            self._hold = (folder / "users.lock").open("a")
            fcntl.flock(self._hold, fcntl.LOCK_SH)
            self._start_supervisor()
        except OSError as error:
            raise StoreError(f"CRAWL_DATA_DIR: cannot use {folder}: {error.strerror}") from None
        self.uri = f"mongodb://{quote(self._socket, safe='')}"

    def _start_supervisor(self) -> None:
        record = self.folder / "version"
        written_by = record.read_text().strip() if record.exists() else ""
        mongod, version = find_mongod(written_by or None)
        if version != written_by:
            record.write_text(version + "\n")
        command = [
            str(mongod),
            "--dbpath=db",
            f"--bind_ip={self._socket}",
            "--nounixsocket",
            "--filePermissions=0600",
            "--logpath=mongod.log",
            "--quiet",
            "--slowms=60000",
            f"--wiredTigerCacheSizeGB={CACHE_GIGABYTES}",
            "--wiredTigerEngineConfigString=log=(prealloc=false,file_max=16MB),"
            # Hashed ids dirty an index all over; by default it is then rewritten without pause.
            "eviction_dirty_target=40,eviction_dirty_trigger=60",
            "--setParameter=diagnosticDataCollectionEnabled=false",
        ]
        if not is_listening(self._socket):
            for old_log in self.folder.glob("mongod.log.*"):
                old_log.unlink(missing_ok=True)
        self._supervisor = start_module(
            "crawlproj.store.supervisor", str(self.folder), self._socket, *command
        )

    async def wait_until_ready(self) -> None:
        """Return once the server listens, starting it again if its supervisor has gone."""
        waited = 0
        while not is_listening(self._socket):
            assert self._supervisor is not None
            if self._supervisor.poll() == 1:
                self.check_space()
                raise StoreError(f"the embedded MongoDB does not start: {self._last_complaint()}")
            waited += 1
            if waited % 200 == 0 and self._supervisor.returncode is not None:
                self._start_supervisor()
            await asyncio.sleep(0.005)

    def check_space(self) -> None:
        if shutil.disk_usage(self.folder).free < LEAST_FREE_BYTES:
            raise StoreError(
                f"the disk that holds {self.folder} is full: free some space, then resume"
            )

    def _last_complaint(self) -> str:
        log = self.folder / "mongod.log"
        with suppress(OSError, ValueError):
            for event in map(json.loads, log.read_text().splitlines()):
                if event["s"] in ("E", "F"):
                    return f"{event['msg']} {str(event.get('attr', ''))[:200]} (see {log})"
        return f"see {log}"

    def release(self) -> None:
        self._hold.close()


def _socket_folder(data: Path) -> Path:
    folder = data / "run"
    if (
        len(os.fsencode(folder / "mongodb.sock")) > _LONGEST_SOCKET_PATH
        or not str(folder).isascii()
    ):
        # Not TMPDIR: every user of this data folder must arrive at the same short path.
        folder = Path(f"/tmp/crawlproj-{os.getuid()}-{guid(ascii(data)).hex()[:16]}")
    folder.mkdir(exist_ok=True, mode=0o700)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise StoreError(f"{folder} must belong to this user alone")
    return folder
