"""Every page of the crawl with its links, for the report's table of pages and its look-up."""

import numpy as np

from crawlproj.analysis.arrays import NOT_APPLICABLE
from crawlproj.analysis.report.blocks import LONGEST_CELL, clip
from crawlproj.analysis.report.packing import Pack, chunks_of
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import BY_URL, SEEDS, ended_as
from crawlproj.store.outcomes import BROKEN, REDIRECT

_COLUMNS = ("url", "title", "outcome", "status", "depth", "inlinks", "pagerank", "reason")
_FIELDS = ("url", "title", "outcome", "status", "error", "skipped", "rule", "redirect_to")
_SHARE_OF_PAGES = 0.5  # the rest is kept for their links
_MOST_FAVOURED = 10_000
_PAGES_PER_READ = 2000


async def all_pages(subject: Subject, room: int) -> Document:
    """A table. Its `links` has a row for each page in turn, as far as there is room.

    That row has three lists: the page's links, what else it names, and each `href` that is no URL.
    A target is a page's number in the table, or else a URL.
    """
    analysis, order = await subject.analysis(), await _most_wanted_first(subject)
    pages, numbers = Pack(int(room * _SHARE_OF_PAGES)), dict[str, int]()
    ids: list[bytes] = []
    for start in range(0, len(order), _PAGES_PER_READ):
        wanted = analysis.ids_of(order[start : start + _PAGES_PER_READ])
        found = await subject.findings.pages(wanted, _FIELDS)
        batch = [found[id] for id in wanted if id in found]
        analysis.add_figures(batch)
        pages.add(chunks_of(map(_row, batch)))
        for page in batch[: pages.rows - len(ids)]:
            numbers[page["url"]] = len(ids)
            ids.append(page["_id"])
        if pages.is_full:
            break

    def targets(page: Document) -> list[list[int | str]]:
        links, others = page["targets"], page.get("assets") or []
        if page["declared"]:
            kinds = list(zip(links, page["declared"], strict=True))
            links = [url for url, is_declared in kinds if not is_declared]
            others = [*(url for url, is_declared in kinds if is_declared), *others]
        numbered = [[numbers.get(url, url) for url in urls] for urls in (links, others)]
        return [*numbered, page.get("invalid") or []]

    links = Pack(room - pages.cost)
    for start in range(0, len(ids), _PAGES_PER_READ):
        wanted = ids[start : start + _PAGES_PER_READ]
        found = await subject.findings.targets(wanted)
        links.add(chunks_of(targets(found[id]) for id in wanted))
        if links.is_full:
            break
    return {
        "kind": "pages",
        "title": "All pages",
        "note": "With the outside links and files that were checked. A page has a high PageRank "
        "when well-linked pages link to it.",
        "headings": _COLUMNS,
        "total": len(order),
        "command": f"export {subject.store.name} --format csv -o pages.csv",
        "packed": {"rows": pages.chunks, "links": links.chunks},
    }


async def _most_wanted_first(subject: Subject) -> list[int]:
    """The nodes of the seeds, then of the broken pages, then of the rest by PageRank."""
    analysis = await subject.analysis()
    worth = analysis.arrays["pagerank"].copy()
    for bonus, query in ((4, ended_as(BROKEN)), (8, SEEDS)):
        rows, _ = await subject.findings.select(query, ["_id"], BY_URL, _MOST_FAVOURED)
        nodes = analysis.nodes_of([row["_id"] for row in rows])
        worth[nodes[nodes >= 0]] += bonus
    order = np.argsort(-worth, kind="stable")
    return list(order[analysis.arrays["inlinks"][order] != NOT_APPLICABLE].tolist())


def _row(page: Document) -> list[object]:
    skipped = ": ".join(filter(None, (page["skipped"], page.get("rule"))))
    target = page["redirect_to"] if page["outcome"] == REDIRECT else None
    page["reason"] = target or skipped or page["error"]
    page["pagerank"] = page["pagerank"] and float(f"{page['pagerank']:.3g}")
    return [clip(page[name], LONGEST_CELL) for name in _COLUMNS]
