"""Redirect chains, each from its first hop, and loops."""

from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import REDIRECTING
from crawlproj.store.ids import guid


async def redirects(subject: Subject, *, limit: int) -> Answer:
    batches = subject.findings.scan(REDIRECTING, ("url", "status", "redirect_to"))
    pages = {page["url"]: page async for batch in batches for page in batch}
    targets = {page["redirect_to"] for page in pages.values()}
    rows: list[Document] = []
    seen: set[str] = set()
    # What is left after the chains from first hops are loops that nothing leads into.
    for url in sorted(pages, key=lambda url: (url in targets, url)):
        if url not in seen:
            rows.append(_follow(pages, url))
            seen.update(rows[-1]["chain"])
    rows.sort(key=lambda row: (not row["loop"], -row["hops"]))
    shown = rows[: limit or None]
    ends = await subject.findings.pages((guid(row["chain"][-1]) for row in shown), ["status"])
    for row in shown:
        end = None if row["loop"] else ends.get(guid(row["chain"][-1]))
        row["final_status"] = end and end["status"]
    return Answer(("url", "status", "hops", "loop", "final_status", "chain"), shown, len(rows))


def _follow(pages: dict[str, Document], start: str) -> Document:
    hops: dict[str, None] = {}
    url = start
    while url in pages and url not in hops:
        hops[url] = None
        url = pages[url]["redirect_to"]
    return {**pages[start], "hops": len(hops), "loop": url in hops, "chain": [*hops, url]}
