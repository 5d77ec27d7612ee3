"""What sections are made of. `kind` names the function in `static` that draws a block."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from crawlproj.analysis.questions.answer import Answer, in_words
from crawlproj.store.connection import Document

MOST_ROWS = 200_000  # more would not fit
LONGEST_CELL = 2100  # so that a URL stays whole
_NESTED_BYTES = 3_000_000  # of one row, so that it leaves room for others
_FEW = 100
_LONGEST_TEXT = 600

Tone = Literal["good", "bad", "warn", "plain"]


class Section(NamedTuple):
    title: str
    blocks: list[Document]


def tiles(*figures: tuple[str, int, Tone]) -> Document:
    """Large numbers."""
    return {"kind": "tiles", "tiles": figures}


def bars(
    title: str,
    values: Mapping[str, float],
    *,
    note: str = "",
    tones: Mapping[str, Tone] | None = None,
    upright: bool = False,
) -> Document:
    """A bar chart. `upright` suits a long series, such as one over time."""
    rows = [
        (clip(label), value, (tones or {}).get(label, "plain")) for label, value in values.items()
    ]
    return {"kind": "columns" if upright else "bars", "title": title, "note": note, "rows": rows}


def table(
    title: str, answer: Answer, *, note: str = "", command: str = "", badge: str = ""
) -> Document:
    """`command` is the question that gives all rows. One with a `badge` is folded at first.

    The rows are packed, and cut where they must be, once the rest of the report is known.
    """
    columns = [name for name in answer.columns if any(row[name] is not None for row in answer.rows)]

    def cells(row: Document) -> list[object]:
        line = [clip(in_words(name, row[name]), LONGEST_CELL) for name in columns]
        if answer.nested:
            items, fields = row[answer.nested], answer.nested_columns.values()
            count = row.get("referrers") or len(items)
            shown = ([clip(item[name], LONGEST_CELL) for name in fields] for item in items)
            line.append([count, list(within(_NESTED_BYTES, shown) if count > _FEW else shown)])
        return line

    headings = [*columns, answer.nested] if answer.nested else columns
    return {
        "kind": "table",
        "title": title,
        "note": note,
        "badge": badge,
        "headings": [heading.replace("_", " ") for heading in headings],
        "nested": list(answer.nested_columns) or None,
        "rows": map(cells, answer.rows[:MOST_ROWS]),
        "total": answer.total,
        "question": command,
    }


def clip(value: object, length: int = _LONGEST_TEXT) -> object:
    return f"{value[:length]}…" if isinstance(value, str) and len(value) > length else value


def within(room: int, items: Iterable[object]) -> Iterator[object]:
    """The first items, as far as they fit into `room` bytes of the report."""
    for item in items:
        room -= len(to_json(item))
        if room < 0:
            return
        yield item


def to_json(data: object) -> str:
    """Without any `<`, so that no text can end the element that holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
