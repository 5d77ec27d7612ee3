"""Disk space that is set aside in the data folder, so that mongod can start on a full disk.

Without a running mongod no crawl can be dropped, and dropping one is how space is freed.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from crawlproj.runtime.machine import allocate

# mongod aborts on a full disk. To start again it writes a new journal file and a checkpoint.
WORKING_BYTES = 64 * 1024 * 1024


class Reserve:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "reserve"
        self._folder = folder

    @property
    def size(self) -> int:
        try:
            return self._file.stat().st_size
        except FileNotFoundError:
            return 0

    @property
    def is_disk_full(self) -> bool:
        """Whether more data would eat into the reserve, or into the room that mongod works in."""
        return self._room() < 2 * WORKING_BYTES

    def leave_working_room(self) -> None:
        """Grow to the full size, or shrink by as much as mongod lacks."""
        self._resize(min(WORKING_BYTES, self._room() - WORKING_BYTES))

    def take_back(self, size: int) -> None:
        """Before another program fills what mongod no longer needs."""
        self._resize(min(max(size, self.size), self._room()))

    def _room(self) -> int:
        return shutil.disk_usage(self._folder).free + self.size

    def _resize(self, size: int) -> None:
        if size != self.size:
            with suppress(OSError), self._file.open("ab") as file:
                if size < self.size:
                    os.ftruncate(file.fileno(), max(0, size))
                else:
                    allocate(file.fileno(), size)
