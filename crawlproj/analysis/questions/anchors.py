"""Links whose `#fragment` has no target."""

from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.subject import Subject
from crawlproj.errors import UsageError
from crawlproj.store.anchors import AnchorCheck
from crawlproj.store.connection import Document

_REFERRERS_SHOWN = 100


async def anchors(subject: Subject, *, limit: int) -> Answer:
    pages = subject.store.pages.table
    if not await pages.find({"gone": False, "read_with": "anchors"}, ["_id"], limit=1):
        raise UsageError(f"crawl {subject.store.name} has no anchors: crawl with -a check=anchors")
    check = AnchorCheck(pages)
    found: dict[str, Document] = {}
    async for miss in check.misses():
        blank = {"url": miss.url, "confirmed": miss.confirmed, "referrers": 0, "linked_from": []}
        row = found.setdefault(miss.url, blank)
        row["referrers"] += 1
        if not limit or row["referrers"] <= _REFERRERS_SHOWN:
            row["linked_from"].append({"url": miss.source, "line": miss.line})
    unjudged = f"Not checked: {check.unjudged:,} fragments of outside, broken or unread pages."
    rows = sorted(found.values(), key=lambda row: (-row["referrers"], row["url"]))[: limit or None]
    for row in rows:
        row["linked_from"].sort(key=lambda link: link["url"])
    return Answer(
        ("url", "confirmed", "referrers"),
        rows,
        len(found),
        nested="linked_from",
        nested_columns={"source": "url", "line": "line"},
        nested_left_out=sum(row["referrers"] - len(row["linked_from"]) for row in rows),
        notes=[unjudged] if check.unjudged else [],
    )
