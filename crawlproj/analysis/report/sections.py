"""The report's overview in charts, and its tables of hosts and changes."""

from collections import Counter
from datetime import timedelta
from math import ceil

from crawlproj.analysis.questions import ask
from crawlproj.analysis.report.blocks import MOST_ROWS, Section, Tone, bars, table
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document

_MOST_BARS = 12
_MOST_COLUMNS = 60
_TONES: dict[str, Tone] = {"ok": "good", "redirect": "warn", "broken": "bad"}


async def overview(subject: Subject) -> Section:
    groups = await subject.findings.outcomes("status", "depth", "check_only")
    seconds = await subject.findings.requests_by_second(subject.meta["pass"])
    return Section("Overview", [_statuses(groups), _depths(groups), _rate(seconds)])


def _statuses(groups: list[Document]) -> Document:
    counts: Counter[str] = Counter()
    tones: dict[str, Tone] = {}
    for group in groups:
        outcome = group["outcome"]
        label = str(group["status"] or "failed") if outcome in _TONES else outcome
        counts[label] += group["pages"]
        tones[label] = _TONES.get(outcome, "plain")
    shown = dict(sorted(counts.most_common(_MOST_BARS)))
    if others := counts.total() - sum(shown.values()):
        shown["others"] = others
    return bars("Status", shown, note="Pages by the server's answer.", tones=tones)


def _depths(groups: list[Document]) -> Document:
    counts: Counter[int] = Counter()
    for group in groups:
        if not group["check_only"]:
            depth = group["depth"]
            counts[_MOST_BARS + 1 if depth is None else min(depth, _MOST_BARS)] += group["pages"]
    names = {_MOST_BARS: f"{_MOST_BARS} or more", _MOST_BARS + 1: "unreachable"}
    values = {names.get(depth, str(depth)): counts[depth] for depth in sorted(counts)}
    note = "Pages by the fewest clicks from a seed."
    return bars("Depth", values, note=note, tones={"unreachable": "warn"})


def _rate(seconds: dict[int, int]) -> Document:
    start = min(seconds, default=0)
    span = max(seconds, default=0) - start + 1
    step = ceil(span / _MOST_COLUMNS)
    counts = [0] * ceil(span / step)
    for second, count in seconds.items():
        counts[(second - start) // step] += count
    values = {
        str(timedelta(seconds=number * step)): count / min(step, span - number * step)
        for number, count in enumerate(counts)
    }
    return bars("Crawl rate", values, note="Pages a second during the last pass.", upright=True)


async def pages(subject: Subject) -> Section:
    tables = {
        "hosts": ("Hosts", ""),
    }
    if subject.meta["pass"] > 1:
        tables["changes"] = ("Changes", "What the last pass found new, changed or gone.")
    blocks = [
        table(title, await ask(subject, question, limit=MOST_ROWS), note=note, command=question)
        for question, (title, note) in tables.items()
    ]
    return Section("Pages", blocks)
