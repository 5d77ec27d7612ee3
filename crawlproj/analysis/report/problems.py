"""The report's list of what to mend, the worst first."""

from crawlproj.analysis.checks import CHECKS, ERROR, NOTICE, SEVERITIES, WARNING
from crawlproj.analysis.questions import ask
from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.questions.audit import Audit, run_checks
from crawlproj.analysis.questions.by_page import by_page
from crawlproj.analysis.questions.outcomes import with_outcome
from crawlproj.analysis.report.blocks import MOST_ROWS, Section, Tone, table, tiles
from crawlproj.analysis.subject import Subject
from crawlproj.errors import UsageError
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
    tables, remarks = await _other_findings(subject, audit)
    listed = [block for block in tables if block["total"]]
    if audit.gap:
        remarks.append(f"{audit.gap}.")
    elif passed := [block["title"] for block in tables if not block["total"]]:
        remarks.append(f"Looked for, and not found: {' · '.join(passed)}")
    is_whole = not why_incomplete(subject.meta) and not audit.gap
    blocks = [_totals(broken, listed, is_whole=is_whole), *_broken_links(broken), *listed]
    return Section("Problems", blocks + [{"kind": "remark", "text": text} for text in remarks])


async def _other_findings(subject: Subject, audit: Audit) -> tuple[list[Document], list[str]]:
    """A table for each thing that was looked for, the worst first, and the answers' notes."""
    tables, remarks = [], list[str]()
    for name, (severity, title, note) in _QUESTIONS.items():
        if _was_looked_for(subject, audit, name):
            try:
                answer = await ask(subject, name, limit=0)
            except UsageError:  # no page was read, so there are no anchors
                continue
            remarks += answer.notes
            tables.append(table(title, answer, note=note, command=name, badge=severity))
    for name, found in audit.found.items():
        if found.total or name not in audit.idle:
            check, answer = CHECKS[name], Answer(("url", "detail"), found.rows, found.total)
            how = {"note": check.advice, "command": f"audit {name}", "badge": check.severity}
            tables.append(table(check.title, answer, **how))
    return sorted(tables, key=lambda block: SEVERITIES.index(block["badge"])), remarks


def _totals(broken: Answer, tables: list[Document], *, is_whole: bool) -> Document:
    """Each tile leads to its first table. Nothing found in a part of a site is no good news yet."""
    none: Tone = "good" if is_whole else "plain"
    figures = [("Broken links", broken.total, "bad" if broken.total else none)]
    targets = {"Broken links": "Broken links"} if broken.total else {}
    for severity, (label, tone) in _TILES.items():
        own = [block for block in tables if block["badge"] == severity]
        figures.append((label, sum(block["total"] for block in own), tone if own else none))
        if own:
            targets[label] = own[0]["title"]
    return {**tiles(*figures), "targets": targets}


def _was_looked_for(subject: Subject, audit: Audit, question: str) -> bool:
    if question == "orphans":
        return "error_in_sitemap" not in audit.idle
    if question == "anchors":
        return question in subject.option("check")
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
