"""Disk space that is set aside in the data folder, so that mongod can start on a full disk.

mongod aborts when a write fails, and to start again it must write out all that was only in its
journal. Without a running mongod no crawl can be dropped, which is how space is freed. So the
reserve grows with the journal, and is given up only while mongod starts or stops.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from crawlproj.runtime.machine import allocate

_MIB = 1024 * 1024
JOURNAL_FILE_BYTES = 16 * _MIB
_AT_REST = 64 * _MIB
_MOST = _AT_REST + 600 * _MIB  # the cache holds no more unwritten data than that
_PER_JOURNAL_BYTE = 4  # a small change rewrites a whole page
# The reserve takes more than a crawl may, so a crawl stops where its reserve cannot grow.
_LEFT_BY_CRAWLS = 64 * _MIB
_LEFT_BY_RESERVE = 48 * _MIB


def is_disk_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < _LEFT_BY_CRAWLS


class Reserve:
    """Only the supervisor changes it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / "reserve"
        self._largest = self._size()

    def lend(self) -> None:
        if self._free() < _MOST:
            self._resize(0)

    def grow(self) -> None:
        size = self._size()
        possible = min(self._needed(), size + self._free() - _LEFT_BY_RESERVE)
        if possible > size:
            self._resize(possible)
            self._largest = max(self._largest, possible)

    def settle(self) -> None:
        """Once mongod has ended, take back what was lent before another program fills it."""
        self._resize(min(self._needed(), self._largest, self._size() + self._free()))

    def _needed(self) -> int:
        files = len(list(self._folder.glob("db/journal/WiredTigerLog.*")))
        return min(_MOST, _AT_REST + _PER_JOURNAL_BYTE * JOURNAL_FILE_BYTES * max(0, files - 1))

    def _free(self) -> int:
        return shutil.disk_usage(self._folder).free

    def _size(self) -> int:
        return self._file.stat().st_size if self._file.exists() else 0

    def _resize(self, size: int) -> None:
        with suppress(OSError), self._file.open("ab") as file:
            if size < self._size():
                os.ftruncate(file.fileno(), size)
            elif size > self._size():
                allocate(file.fileno(), size)
