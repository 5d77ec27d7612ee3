"""Leaves out the rows that an earlier answer had, perhaps for the same site at another origin."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from crawlproj.analysis.questions.answer import Answer
from crawlproj.errors import UsageError
from crawlproj.store.connection import Document

_ORIGIN = re.compile(r"https?://([^/\s]+)(?=/)")


class Baseline:
    """`key` names the columns that say which row it is. The others may change from run to run."""

    def __init__(self, path: str, key: Sequence[str]) -> None:
        self._key = key
        try:
            rows = json.loads(Path(path).read_bytes())
        except OSError as error:
            raise UsageError(f"cannot read the baseline {path}: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the baseline {path} is not JSON: {error}") from None
        try:
            if not isinstance(rows, list):
                raise TypeError
            self._rows = [each for row in rows for each in _by_target(row)]
            self._hosts = {host for row in self._rows for host in _crawled_hosts(row)}
            self._keys(self._rows, lambda origin: origin[0])
        except TypeError, KeyError, AttributeError:
            raise UsageError(
                f"the baseline {path} is not what --json prints for this question"
            ) from None

    def subtract_from(self, answer: Answer, hosts: Collection[str]) -> Answer:
        """`hosts` are those of the crawl. One that only one side has may stand for another."""

        def as_it_is(origin: re.Match[str]) -> str:
            return origin[1] if origin[1] in hosts else origin[0]

        def without(moved: set[str]) -> Callable[[re.Match[str]], str]:
            return lambda origin: "" if origin[1] in moved else as_it_is(origin)

        known = set(self._keys(self._rows, as_it_is))
        known.update(self._keys(self._rows, without(self._hosts - set(hosts))))
        forms = zip(
            self._keys(answer.rows, as_it_is),
            self._keys(answer.rows, without(set(hosts) - self._hosts)),
            strict=True,
        )
        rows = [row for row, keys in zip(answer.rows, forms, strict=True) if known.isdisjoint(keys)]
        notes = [*answer.notes, f"{len(answer.rows) - len(rows):,} rows are in the baseline."]
        return replace(answer, rows=rows, total=len(rows), notes=notes)

    def _keys(self, rows: list[Document], origin: Callable[[re.Match[str]], str]) -> list[object]:
        def plain(value: object) -> object:
            if isinstance(value, list):
                return frozenset(plain(item["url"]) for item in value)
            return _ORIGIN.sub(origin, value) if isinstance(value, str) else repr(value)

        return [tuple(plain(row[name]) for name in self._key) for row in rows]


def _by_target(row: Document) -> list[Document]:
    """Undoes `--by-page`."""
    if "links" not in row:
        return [row]
    return [{**link, "linked_from": [{"url": row["url"]}]} for link in row["links"]]


def _crawled_hosts(row: Document) -> Iterator[str]:
    """A link's target may be anywhere, but the page that holds the link was crawled."""
    nested = row.get("linked_from") or row.get("pages")
    for page in nested if isinstance(nested, list) else [row]:
        if page.get("rel") != "redirect" and (origin := _ORIGIN.match(page.get("url") or "")):
            yield origin[1]
