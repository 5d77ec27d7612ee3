"""What sections are made of. `kind` names the function in `static` that draws a block."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

from crawlproj.analysis.questions.answer import Answer, in_words
from crawlproj.store.connection import Document

_TABLE_BYTES = 700_000
_MOST_NESTED = 50
_LONGEST_TEXT = 600

Tone = Literal["good", "bad", "warn", "plain"]


class Section(NamedTuple):
    title: str
    blocks: list[Document]


def tiles(*figures: tuple[str, int, Tone]) -> Document:
    """Large numbers. One whose label is a table's title leads to that table."""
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


def table(title: str, answer: Answer, *, note: str = "", command: str = "") -> Document:
    """As much of an answer as fits. `command` is the question that gives all of it."""
    columns = [name for name in answer.columns if any(row[name] is not None for row in answer.rows)]
    headings = [*columns, answer.nested] if answer.nested else columns

    def cells(row: Document) -> list[object]:
        line = [clip(in_words(name, row[name])) for name in columns]
        if answer.nested:
            fields = answer.nested_columns.values()
            items = row[answer.nested][:_MOST_NESTED]
            line.append([[clip(item[name]) for name in fields if item[name]] for item in items])
        return line

    lines = list(within(_TABLE_BYTES, map(cells, answer.rows)))
    shown = replace(answer, rows=answer.rows[: len(lines)])
    if answer.nested:
        shown.nested_left_out += sum(len(row[answer.nested][_MOST_NESTED:]) for row in shown.rows)
    return {
        "kind": "table",
        "title": title,
        "note": note,
        "headings": [heading.replace("_", " ") for heading in headings],
        "rows": lines,
        "left_out": shown.left_out(),
        "command": command,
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
