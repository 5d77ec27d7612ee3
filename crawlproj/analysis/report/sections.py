"""The report's sections of tables and charts."""

from collections import Counter
from datetime import timedelta
from math import ceil

from crawlproj.analysis.questions import ask
from crawlproj.analysis.report.blocks import Section, Tone, bars, table, tiles
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document

_ROWS = 2500
_MOST_BARS = 12
_MOST_COLUMNS = 60
_TONES: dict[str, Tone] = {"ok": "good", "redirect": "warn", "broken": "bad"}
_PROBLEMS: dict[str, tuple[str, Tone, str]] = {
    "broken": (
        "Broken links",
        "bad",
        "These URLs give an error. Mend or remove the link on each page that has it.",
    ),
    "errors": (
        "JavaScript errors",
        "bad",
        "To see one, open the URL and follow the clicks.",
    ),
    "redirects": (
        "Redirects",
        "warn",
        "A loop never loads, and each hop of a chain costs time. Link to the final URL instead.",
    ),
    "orphans": (
        "Orphan pages",
        "warn",
        "These are in a sitemap, but no page links to them, so visitors cannot find them.",
    ),
    "duplicates": (
        "Duplicate groups",
        "warn",
        "The same or nearly the same content at several URLs. Redirect, or name a canonical URL.",
    ),
}


async def problems(subject: Subject) -> Section:
    figures: list[tuple[str, int, Tone]] = []
    tables = []
    for question, (title, tone, note) in _PROBLEMS.items():
        if question != "errors" or subject.has_states:
            answer = await ask(subject, question, limit=1000)
            figures.append((title, answer.total, tone if answer.total else "good"))
            if answer.total:
                tables.append(table(title, answer, note=note, command=question))
    return Section("Problems", [tiles(*figures), *tables])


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
        "top": ("Pages by PageRank", "A page ranks high when well-linked pages link to it."),
        "hosts": ("Hosts", ""),
    }
    if subject.meta["pass"] > 1:
        tables["changes"] = ("Changes", "What the last pass found new, changed or gone.")
    blocks = [
        table(title, await ask(subject, question, limit=_ROWS), note=note, command=question)
        for question, (title, note) in tables.items()
    ]
    return Section("Pages", blocks)
