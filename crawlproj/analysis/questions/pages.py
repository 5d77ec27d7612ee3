"""Questions that select or count pages."""

from collections import Counter, defaultdict

from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import BY_CHANGE, BY_URL, ORPHANED, changed_in
from crawlproj.store.pages import counters_of

_OUTCOMES = ("ok", "redirects", "broken", "failed", "skipped")
_CHANGES = {"new", "changed", "gone"}
_HISTORY = ("gone", "pass", "first_pass", "changed_pass")
_NO_HISTORY = dict.fromkeys((*_HISTORY, "depth", "cut"))


def outcome_of(page: Document) -> str:
    """The one of `_OUTCOMES` that a page's status, error and `skipped` stand for."""
    return counters_of({**_NO_HISTORY, **page})[0].partition("_")[0]


async def top(subject: Subject, *, limit: int) -> Answer:
    total = (await subject.analysis())["summary"]["ranked"]
    columns = ("url", "pagerank", "inlinks", "depth", "status", "title")
    return Answer(columns, await subject.findings.best(columns, limit), total)


async def orphans(subject: Subject, *, limit: int) -> Answer:
    await subject.analysis()
    columns = ("url", "status", "title")
    return Answer(columns, *await subject.findings.select(ORPHANED, columns, BY_URL, limit))


async def hosts(subject: Subject, *, limit: int) -> Answer:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for group in await subject.findings.outcomes("host"):
        pages = group["pages"]
        counts[group["host"]].update(
            {"pages": pages, outcome_of(group): pages, "bytes": group["bytes"]}
        )
    columns = ("pages", *_OUTCOMES, "bytes")
    largest = sorted(counts, key=lambda host: (-counts[host]["pages"], host))[: limit or None]
    rows = [{"host": host, **{name: counts[host][name] for name in columns}} for host in largest]
    return Answer(("host", *columns), rows, len(counts))


async def changes(subject: Subject, *, limit: int) -> Answer:
    columns = ("url", "status", "title")
    fields = (*columns, *_NO_HISTORY, "skipped", "error")
    query = changed_in(subject.meta["pass"])
    rows, total = await subject.findings.select(query, fields, BY_CHANGE, limit)
    for row in rows:
        (row["change"],) = _CHANGES.intersection(counters_of(row))
    return Answer(("change", *columns), rows, total)
