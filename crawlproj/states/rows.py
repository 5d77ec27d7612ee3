"""Rows of an exploration's progress: all in MongoDB, the recent ones in memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Self
from weakref import WeakValueDictionary

from cachetools import LRUCache

from crawlproj.store.connection import Document
from crawlproj.store.exploration import ProgressTable


@dataclass(eq=False)
class Row:
    name: str

    def document(self) -> Document:
        """A copy that later changes to the row leave alone."""
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {name: list(value) if isinstance(value, list) else value for name, value in values}

    @classmethod
    def from_document(cls, document: Document) -> Self:
        return cls(**{field.name: document[field.name] for field in fields(cls)})


class RowCache[R: Row]:
    """A name has one object at a time, and a changed row stays in memory until it is stored."""

    def __init__(
        self,
        table: ProgressTable,
        kind: type[R],
        capacity: int,
        weigh: Callable[[R], int] = lambda _: 1,
    ) -> None:
        self.table = table
        self._kind = kind
        self._recent: LRUCache[str, R] = LRUCache(capacity, weigh)
        self._alive: WeakValueDictionary[str, R] = WeakValueDictionary()
        self._changed: dict[str, R] = {}
        self._is_all_in_memory = False
        self.count = 0

    async def open(self) -> None:
        self.count = await self.table.count()
        self._is_all_in_memory = not self.count

    async def get(self, name: str) -> R | None:
        return (await self.get_many([name])).get(name)

    async def get_many(self, names: Iterable[str]) -> dict[str, R]:
        rows = {name: self._alive.get(name) for name in names}
        missing = [name for name, row in rows.items() if row is None]
        if missing and not self._is_all_in_memory:
            rows.update({row.name: row for row in self.adopt(await self.table.read(missing))})
        return {name: row for name, row in rows.items() if row}

    def adopt(self, documents: Iterable[Document]) -> list[R]:
        """The rows of stored documents. One that is in memory is newer than its document."""
        return [
            self._alive.get(document["name"]) or self._keep(self._kind.from_document(document))
            for document in documents
        ]

    def _keep(self, row: R) -> R:
        if self._recent.currsize + self._recent.getsizeof(row) > self._recent.maxsize:
            self._is_all_in_memory = False
        self._alive[row.name] = self._recent[row.name] = row
        return row

    def add(self, row: R) -> R:
        self.count += 1
        self.touch(self._keep(row))
        return row

    def touch(self, row: R) -> None:
        self._changed[row.name] = row

    @property
    def unsaved(self) -> int:
        return len(self._changed)

    def take_changed(self) -> list[R]:
        """Whoever takes these holds on to them until they are stored."""
        rows, self._changed = list(self._changed.values()), {}
        return rows
