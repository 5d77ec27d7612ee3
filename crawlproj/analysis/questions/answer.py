"""An answer, and its forms for people and programs."""

import csv
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from crawlproj.display.spreadsheet import inert_cell
from crawlproj.display.terminal import harmless, print_table
from crawlproj.store.connection import Document

_SEQUENCES = ("chain", "clicks")


@dataclass
class Answer:
    """`rows` keep only `columns`, and the list of documents that `nested` names.

    A flat form has a line for each of those documents, with `nested_columns` (heading: field).
    """

    columns: Sequence[str]
    rows: list[Document]
    total: int
    nested: str | None = None
    nested_columns: dict[str, str] = field(default_factory=dict)
    nested_left_out: int = 0
    unprinted: Sequence[str] = ()  # columns for programs, which a terminal has no room for
    notes: Sequence[str] = ()  # sentences for standard error
    gaps: Sequence[str] = ()  # why the crawl is incomplete for this question in particular

    def __post_init__(self) -> None:
        kept = [*self.columns, self.nested] if self.nested else self.columns
        self.rows = [{name: row.get(name) for name in kept} for row in self.rows]

    @property
    def headings(self) -> list[str]:
        return [*self.columns, *self.nested_columns]

    def lines(self, *, repeat: bool) -> Iterator[list[Any]]:
        for row in self.rows:
            cells = [row[name] for name in self.columns]
            for item in (self.nested and row[self.nested]) or [{}]:
                yield [*cells, *map(item.get, self.nested_columns.values())]
                cells = cells if repeat else [None] * len(cells)

    def left_out(self) -> str | None:
        notes = []
        if self.total > len(self.rows):
            notes.append(f"Showing {len(self.rows):,} of {self.total:,}.")
        if self.nested_left_out:
            notes.append(f"{self.nested_left_out:,} more pages belong under these.")
        return " ".join(notes) or None

    def print_table(self) -> None:
        shown = {name: n for n, name in enumerate(self.headings) if name not in self.unprinted}
        lines = self.lines(repeat=False)
        print_table(
            [*shown], [[in_words(name, line[n]) for name, n in shown.items()] for line in lines]
        )

    def print_csv(self) -> None:
        writer = csv.writer(sys.stdout)
        writer.writerow(self.headings)
        writer.writerows(map(csv_cell, line) for line in self.lines(repeat=True))


class Shortlist:
    """Counts all rows, and keeps the first `limit` in the given order. A limit of 0 keeps all."""

    def __init__(self, limit: int, order: Callable[[Document], Any]) -> None:
        self.total = 0
        self._limit = limit
        self._order = order
        self._rows: list[Document] = []

    def add(self, rows: list[Document]) -> None:
        self.total += len(rows)
        self._rows += rows
        if 0 < 2 * self._limit < len(self._rows):
            self._rows = self.rows

    @property
    def rows(self) -> list[Document]:
        return sorted(self._rows, key=self._order)[: self._limit or None]


def in_words(column: str, value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return (" -> " if column in _SEQUENCES else ", ").join(value)
    return value


def csv_cell(value: object) -> object:
    """Harmless in a spreadsheet, and in the terminal that CSV is often printed to."""
    cell = inert_cell(value)
    return harmless(cell) if isinstance(cell, str) else cell
