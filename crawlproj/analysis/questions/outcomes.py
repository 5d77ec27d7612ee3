"""The URLs that did not end well, each with the pages that lead to it."""

from crawlproj.analysis.questions.answer import Answer, Shortlist
from crawlproj.analysis.questions.referrers import add_referrers, referrers_of_others
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import WITH_INVALID_LINKS, Selection, ended_as
from crawlproj.store.ids import guid
from crawlproj.store.outcomes import BLOCKED, BROKEN, SKIPPED, UNVERIFIED

_REFERRERS_IN_ALL = 5000
_REASONS = {
    BROKEN: ("status", "error"),
    BLOCKED: ("status", "skipped"),
    SKIPPED: ("skipped", "rule"),
    UNVERIFIED: ("status", "error"),
}


async def broken(subject: Subject, *, limit: int) -> Answer:
    return await with_outcome(subject, BROKEN, limit)


async def blocked(subject: Subject, *, limit: int) -> Answer:
    return await with_outcome(subject, BLOCKED, limit)


async def skipped(subject: Subject, *, limit: int) -> Answer:
    return await with_outcome(subject, SKIPPED, limit)


async def unverified(subject: Subject, *, limit: int) -> Answer:
    return await with_outcome(subject, UNVERIFIED, limit)


async def with_outcome(
    subject: Subject, outcome: str, limit: int, room: int = _REFERRERS_IN_ALL
) -> Answer:
    """The most linked first. Under a limit, the rows share `room` referrers."""
    columns, room = ("url", *_REASONS[outcome]), limit and room
    analysis = await subject.analysis()
    most_linked = Shortlist(limit, lambda page: (-(page["inlinks"] or 0), page["url"]))
    async for pages in subject.findings.scan(ended_as(outcome), columns):
        analysis.add_figures(pages, ["inlinks"])
        most_linked.add(pages)
    rows, total = most_linked.rows, most_linked.total
    await add_referrers(subject, rows, room)
    if find_more := {BROKEN: _invalid_links, UNVERIFIED: _queued}.get(outcome):
        more = await find_more(subject, limit, room)
        rows, total = rows + more.rows, total + more.total
    rows = sorted(rows, key=lambda row: -row["referrers"])[: limit or None]
    return Answer(
        (*columns, "referrers"),
        rows,
        total,
        nested="linked_from",
        nested_columns={"source": "url", "text": "text", "rel": "rel", "line": "line"},
        nested_left_out=sum(row["referrers"] - len(row["linked_from"]) for row in rows),
    )


async def _invalid_links(subject: Subject, limit: int, room: int) -> Selection:
    """An `href` that is no URL never becomes a page."""
    rows: dict[str, Document] = {}
    listed = 0
    async for pages in subject.findings.scan(WITH_INVALID_LINKS, ("url", "invalid_links")):
        for page in pages:
            for link in page["invalid_links"]:
                blank = {"error": "not a valid URL", "referrers": 0, "linked_from": []}
                row = rows.setdefault(link["url"], {"url": link["url"], **blank})
                row["referrers"] += 1
                if not room or listed < room or not row["linked_from"]:
                    place = {"text": link["text"], "rel": "", "line": link.get("line")}
                    row["linked_from"].append({"url": page["url"], **place, "via": None})
                    listed += 1
    return Selection([rows[url] for url in sorted(rows)], len(rows))


async def _queued(subject: Subject, limit: int, room: int) -> Selection:
    """What the last pass has found, but not requested."""
    urls, total = await subject.store.frontier(subject.meta["pass"]).queued(limit)
    listed = await subject.findings.pages(map(guid, urls), ["url"], ended_as(UNVERIFIED))
    urls, total = [url for url in urls if guid(url) not in listed], total - len(listed)
    if not urls:
        return Selection([], 0)
    found = await referrers_of_others(subject, urls, room and max(1, room // len(urls)))
    rows = [
        {
            "url": url,
            "error": "not requested yet",
            "referrers": found[url].total,
            "linked_from": [{**link, "via": None} for link in found[url].rows],
        }
        for url in sorted(urls)
    ]
    return Selection(rows, total)
