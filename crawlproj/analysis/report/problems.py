"""The report's list of what to mend, the worst first."""

from collections import Counter

from crawlproj.analysis.checks import CHECKS, ERROR, NOTICE, SEVERITIES, WARNING
from crawlproj.analysis.questions import ask
from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.questions.audit import Audit, run_checks
from crawlproj.analysis.questions.by_page import by_page
from crawlproj.analysis.questions.outcomes import with_outcome
from crawlproj.analysis.report.blocks import MOST_ROWS, Section, Tone, table, tiles
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.outcomes import BROKEN, why_incomplete

_MOST_REFERRERS = 300_000
_QUESTIONS = {
    "anchors": (
        ERROR,
        "Broken anchors",
        "The page opens, but has no place with the name after the #. Mend the link.",
    ),
    "errors": (ERROR, "JavaScript errors", "To see one, open the URL and follow the clicks."),
    "duplicates": (
        WARNING,
        "Duplicate groups",
        "The same or nearly the same content is at several URLs. Redirect the copies, or have "
        "them name a canonical URL.",
    ),
    "orphans": (
        WARNING,
        "Orphan pages",
        "These are in a sitemap, but no page links to them, so visitors cannot find them.",
    ),
    "redirects": (
        NOTICE,
        "Redirects",
        "A loop never loads, and each hop of a chain costs time. Redirect straight to the end.",
    ),
}
_TILES: dict[str, tuple[str, Tone]] = {
    ERROR: ("Other errors", "bad"),
    WARNING: ("Warnings", "warn"),
    NOTICE: ("Notices", "plain"),
}


async def problems(subject: Subject) -> Section:
    broken = await with_outcome(subject, BROKEN, MOST_ROWS, _MOST_REFERRERS)
    audit = await run_checks(subject, CHECKS.values(), MOST_ROWS)
    tables, remarks = [], list[str]()
    for name, (severity, title, note) in _QUESTIONS.items():
        if _was_looked_for(subject, audit, name):
            answer = await ask(subject, name, limit=0)
            remarks += answer.notes
            tables.append(table(title, answer, note=note, command=name, badge=severity))
    for name, found in audit.found.items():
        if name in audit.idle and not found.total:
            continue
        check, answer = CHECKS[name], Answer(("url", "detail"), found.rows, found.total)
        command, badge = f"audit {name}", check.severity
        tables.append(table(check.title, answer, note=check.advice, command=command, badge=badge))
    tables.sort(key=lambda block: SEVERITIES.index(block["badge"]))
    counts: Counter[str] = Counter()
    for block in tables:
        counts[block["badge"]] += block["total"]
    # Nothing found in a part of a site is no good news yet.
    none: Tone = "plain" if why_incomplete(subject.meta) or audit.gap else "good"
    figures = [("Broken links", broken.total, "bad" if broken.total else none)]
    figures += [
        (label, counts[s], tone if counts[s] else none) for s, (label, tone) in _TILES.items()
    ]
    listed = [block for block in tables if block["total"]]
    targets = {_TILES[block["badge"]][0]: block["title"] for block in reversed(listed)}
    blocks = [
        {**tiles(*figures), "targets": {"Broken links": "Broken links", **targets}},
        *_broken_links(broken),
        *listed,
    ]
    blocks += [{"kind": "remark", "text": text} for text in remarks]
    if audit.gap:
        blocks.append({"kind": "remark", "text": f"{audit.gap}."})
    elif passed := [block["title"] for block in tables if not block["total"]]:
        blocks.append(
            {"kind": "remark", "text": f"Looked for, and not found: {' · '.join(passed)}"}
        )
    return Section("Problems", blocks)


def _was_looked_for(subject: Subject, audit: Audit, question: str) -> bool:
    if question == "orphans":
        return "error_in_sitemap" not in audit.idle
    if question == "anchors":
        return question in subject.option("check") and bool(subject.meta["counters"].get("ok"))
    return question != "errors" or subject.has_states


def _broken_links(broken: Answer) -> list[Document]:
    if not broken.total:
        return []
    note = "These URLs do not work. Mend or remove the link on each page that has it."
    by_target = table("Broken links", broken, note=note, command=BROKEN, badge=ERROR)
    note = "The same links by the page that holds them. The first page has the most."
    if broken.left_out():
        note += " It counts only the links that are listed above."
    title, command = "Pages with broken links", f"{BROKEN} --by-page"
    by_source = table(title, by_page(broken), note=note, command=command, badge=ERROR)
    return [{**by_target, "is_open": True}, by_source]
