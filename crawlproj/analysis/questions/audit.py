"""Runs the audit's checks over every page."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter

from crawlproj.analysis.checks import CHECKS, SEVERITIES, Check
from crawlproj.analysis.questions.answer import Answer, Shortlist
from crawlproj.analysis.subject import Subject
from crawlproj.analysis.surroundings import Surroundings, is_indexable
from crawlproj.errors import UsageError


@dataclass
class Audit:
    found: dict[str, Shortlist] = field(default_factory=dict)  # by check, the worst first
    idle: set[str] = field(default_factory=set)  # checks that had nothing to look at
    unread: int = 0  # pages that lack the fields which most checks need

    @property
    def gap(self) -> str | None:
        if not self.unread:
            return None
        return (
            f"{self.unread:,} pages were stored without their headings, descriptions and images, "
            "so not every check saw them: crawl again"
        )


async def run_checks(subject: Subject, checks: Iterable[Check], limit: int) -> Audit:
    """Keeps up to `limit` rows of each check, and counts them all."""
    checks = sorted(checks, key=lambda check: SEVERITIES.index(check.severity))
    result = Audit({check.name: Shortlist(limit, itemgetter("url")) for check in checks})
    result.idle.update(result.found)
    site = Surroundings(subject)
    async for pages in site.pages():
        result.unread += sum(page["words"] is None and is_indexable(page) for page in pages)
        kinds = {check.applies_to for check in checks}
        of_kind = {applies_to: [*filter(applies_to, pages)] for applies_to in kinds}
        for check in checks:
            if of_kind[check.applies_to]:
                result.idle.discard(check.name)
            rows = []
            for page in of_kind[check.applies_to]:
                if finding := check.find(page, site):
                    details = finding.items() if isinstance(finding, dict) else [(None, finding)]
                    rows += [{"url": page["url"], "target": to, "detail": d} for to, d in details]
            result.found[check.name].add(rows)
    if not subject.meta.get("probed"):
        result.idle.add("soft_404")
    return result


async def audit(subject: Subject, wanted: str = SEVERITIES[-1], *, limit: int) -> Answer:
    result = await run_checks(subject, _named(wanted), limit)
    rows, notes = [], []
    for name, found in result.found.items():
        check = CHECKS[name]
        about = {"severity": check.severity, "check": name, "advice": check.advice}
        rows += [about | row for row in found.rows]
        if found.total:
            notes.append(f"{name} ({check.severity}, {found.total:,} in all): {check.advice}")
    return Answer(
        ("severity", "check", "url", "detail", "target", "advice"),
        rows[: limit or None],
        sum(found.total for found in result.found.values()),
        unprinted=("target", "advice"),
        notes=notes,
        gaps=[result.gap] if result.gap else [],
    )


def _named(wanted: str) -> list[Check]:
    """A severity stands for its checks and for the worse ones."""
    words = set(wanted.replace(",", " ").split()) or {wanted}
    if unknown := words - {*CHECKS, *SEVERITIES}:
        raise UsageError(
            f"unknown check {min(unknown)!r}: name some of {', '.join([*SEVERITIES, *CHECKS])}"
        )
    mildest = max((SEVERITIES.index(word) for word in words & {*SEVERITIES}), default=-1)
    return [
        check
        for check in CHECKS.values()
        if check.name in words or SEVERITIES.index(check.severity) <= mildest
    ]
