"""Questions that select or count pages."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from crawlproj.analysis.questions.answer import Answer, Shortlist
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import BY_CHANGE, IN_SITEMAP, changed_in
from crawlproj.store.outcomes import OUTCOMES, REDIRECT


async def best_pages(subject: Subject, fields: Sequence[str], limit: int) -> list[Document]:
    """By PageRank, with their figures."""
    analysis = await subject.analysis()
    ids = analysis.best_ranked(limit)
    found = await subject.findings.pages(ids, fields)
    pages = [found[id] for id in ids if id in found]
    analysis.add_figures(pages)
    return pages


async def top(subject: Subject, *, limit: int) -> Answer:
    columns = ("url", "pagerank", "inlinks", "depth", "status", "title")
    total = (await subject.analysis()).summary["ranked"]
    return Answer(columns, await best_pages(subject, columns, limit), total)


async def orphans(subject: Subject, *, limit: int) -> Answer:
    columns = ("url", "status", "title")
    unlinked = (await subject.analysis()).unlinked()
    pages = await subject.findings.pages(unlinked, columns, {**IN_SITEMAP, "depth": {"$ne": 0}})
    rows = sorted(pages.values(), key=lambda page: page["url"])
    return Answer(columns, rows[: limit or None], len(rows))


async def hosts(subject: Subject, *, limit: int) -> Answer:
    headings = {outcome: outcome for outcome in OUTCOMES} | {REDIRECT: "redirects"}
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for group in await subject.findings.outcomes("host"):
        pages = group["pages"]
        counts[group["host"]].update(
            {"pages": pages, headings[group["outcome"]]: pages, "bytes": group["bytes"]}
        )
    columns = ("pages", *headings.values(), "bytes")
    largest = sorted(counts, key=lambda host: (-counts[host]["pages"], host))[: limit or None]
    rows = [{"host": host, **{name: counts[host][name] for name in columns}} for host in largest]
    return Answer(("host", *columns), rows, len(counts))


async def writes(subject: Subject, *, limit: int) -> Answer:
    """Those that were sent come first."""
    columns = ("method", "url", "sent", "rule", "count")
    found = Shortlist(limit, lambda row: (not row["sent"], row["url"], row["method"]))
    async for rows in subject.findings.scan({"pass": subject.meta["pass"]}, columns, "writes"):
        found.add(rows)
    return Answer(columns, found.rows, found.total)


async def changes(subject: Subject, *, limit: int) -> Answer:
    columns, last = ("url", "changed", "status", "title"), subject.meta["pass"]
    fields = (*columns, "gone", "first_pass")
    rows, total = await subject.findings.select(changed_in(last), fields, BY_CHANGE, limit)
    for row in rows:
        row["change"] = "gone" if row["gone"] else "new" if row["first_pass"] == last else "changed"
        row["changed"] = (row["change"] == "changed" and row.get("changed")) or []
    return Answer(("change", *columns), rows, total)
