"""Adds up the figures of a corpus."""

import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from typing import Any, get_args

from crawlproj.analysis.corpus.parallel import Texts, for_each
from crawlproj.xquery.failures import Kind
from crawlproj.xquery.program import Figures, measure


async def gather_stats(texts: Texts, processes: int | None = None) -> dict[str, Any]:
    # An unnamed database spills to a temporary file, so the trees' hashes do not fill memory.
    with closing(sqlite3.connect("")) as database:
        totals = _Totals(database)
        await for_each(texts, measure, totals.add, processes)
        return totals.as_data()


class _Totals:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._trees = database
        self._trees.execute("CREATE TABLE trees (hash BLOB)")
        self._errors: Counter[str] = Counter()
        self._dialects: Counter[str] = Counter()
        self._xpath2 = 0
        # Measuring a program lists the measures, so that each appears even in an empty corpus.
        blank = measure("()")
        assert isinstance(blank, Figures)
        self._counts = {
            group: defaultdict(_unseen, {name: _unseen() for name in counts})
            for group, counts in blank.counts.items()
        }
        self._distributions = {name: Counter[int]() for name in blank.distributions}

    def add(self, figures: Figures | Kind | None) -> None:
        if not isinstance(figures, Figures):
            self._errors[figures or "limit"] += 1
            return
        self._dialects[figures.dialect] += 1
        self._xpath2 += figures.is_xpath2
        self._trees.execute("INSERT INTO trees VALUES (?)", (figures.tree_hash,))
        for group, counts in figures.counts.items():
            for name, count in counts.items():
                if count:
                    self._counts[group][name]["files"] += 1
                    self._counts[group][name]["count"] += count
        for name, values in figures.distributions.items():
            self._distributions[name].update(values)

    def as_data(self) -> dict[str, Any]:
        distinct, groups, programs = self._trees.execute(
            "SELECT count(*), total(copies > 1), total(copies * (copies > 1))"
            " FROM (SELECT count(*) AS copies FROM trees GROUP BY hash)"
        ).fetchone()
        calls = self._counts["built_in_calls"].items()
        return {
            "programs": self._dialects.total(),
            "invalid": self._errors.total(),
            "errors": {kind: self._errors[kind] for kind in get_args(Kind)},
            "dialects": dict(sorted(self._dialects.items())),
            "xpath2": self._xpath2,
            "same_tree": {"distinct": distinct, "groups": int(groups), "programs": int(programs)},
            **{group: dict(counts) for group, counts in self._counts.items()},
            "built_in_calls": dict(sorted(calls, key=lambda call: (-call[1]["count"], call[0]))),
            "distributions": {
                name: _summary(values) for name, values in self._distributions.items()
            },
        }


def _unseen() -> dict[str, int]:
    return {"files": 0, "count": 0}


def _summary(values: Counter[int]) -> dict[str, Any]:
    total = sum(value * times for value, times in values.items())
    return {
        "count": values.total(),
        "mean": round(total / (values.total() or 1), 3),
        "max": max(values, default=0),
        "histogram": {str(value): times for value, times in sorted(values.items())},
    }
