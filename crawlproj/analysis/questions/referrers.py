"""The pages that lead to a URL: by a link, as an asset, or through redirects."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import zip_longest

from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import Selection
from crawlproj.store.ids import guid

_FEWEST_EACH = 5
_MOST_REDIRECTS = 20
_PAGES_PER_READ = 1000


async def add_referrers(subject: Subject, rows: Sequence[Document], room: int) -> None:
    """Give each page `referrers`, and `linked_from` as far as `room` lasts for all. 0 is no limit.

    What needs mending is on the pages behind a redirect, so those are listed too.
    """
    for row in rows:
        row.update(linked_from=[], referrers=0)
    leading_to = {row["url"]: row for row in rows}
    seen = set(leading_to)
    for _ in range(_MOST_REDIRECTS):
        if not leading_to:
            return
        each = room and await _fair_share(subject, list(leading_to), room)
        found = await referrers_of_pages(subject, list(leading_to), each)
        redirects = {}
        for url, row in leading_to.items():
            row["referrers"] += found[url].total
            for link in found[url].rows:
                row["linked_from"].append({**link, "via": None if url == row["url"] else url})
                if link["rel"] == "redirect" and link["url"] not in seen:
                    redirects[link["url"]] = row
        seen.update(leading_to := redirects)


async def _fair_share(subject: Subject, urls: Sequence[str], room: int) -> int:
    """How many referrers each may list, where what short lists leave goes to the long ones."""
    ids = [*map(guid, urls)]
    linking, using = await subject.sources("links", ids, 1), await subject.sources("uses", ids, 1)
    totals = sorted(linking[id].total + using[id].total for id in ids)
    for done, total in enumerate(totals):
        share = room // (len(totals) - done)
        if total > share:
            return max(share, _FEWEST_EACH)
        room -= total
    return 0


async def referrers_of_pages(
    subject: Subject, urls: Sequence[str], limit: int
) -> dict[str, Selection]:
    """For pages of the crawl, from the analysis: the best ranked first."""
    ids = [*map(guid, urls)]
    linking = await subject.sources("links", ids, limit)
    using = await subject.sources("uses", ids, limit)
    wanted: defaultdict[bytes, set[str]] = defaultdict(set)
    for url, id in zip(urls, ids, strict=True):
        for source in linking[id].ids + using[id].ids:
            wanted[source].add(url)
    sources, pages = list(wanted), {}
    for start in range(0, len(sources), _PAGES_PER_READ):
        batch = sources[start : start + _PAGES_PER_READ]
        targets = set().union(*(wanted[source] for source in batch))
        for source, page in (await subject.findings.references(batch, targets)).items():
            pages[source] = _References(page, wanted[source])
    found = {}
    for url, id in zip(urls, ids, strict=True):
        rows = [pages[source].to(url) for source in linking[id].ids]
        rows += [pages[source].to(url, is_use=True) for source in using[id].ids]
        found[url] = Selection(rows[: limit or None], linking[id].total + using[id].total)
    return found


async def referrers_of_others(
    subject: Subject, urls: Sequence[str], limit: int
) -> dict[str, Selection]:
    """For URLs that are no pages, and so are not in the analysis. This reads every page."""
    rows: dict[str, list[Document]] = {url: [] for url in urls}
    totals = dict.fromkeys(urls, 0)
    async for pages in subject.findings.scan_references(urls):
        for page in pages:
            references = _References(page, rows)
            for url in (references.links.keys() | references.asset_lines) - {page["url"]}:
                totals[url] += 1
                if not limit or totals[url] <= limit:
                    rows[url].append(references.to(url))
    return {url: Selection(rows[url], totals[url]) for url in urls}


class _References:
    """How one page names some URLs. The rest of the page is not kept."""

    __slots__ = ("asset_lines", "links", "url")

    def __init__(self, page: Document, wanted: Collection[str]) -> None:
        self.url = page["url"]
        self.links = {link["url"]: link for link in page["links"] if link["url"] in wanted}
        assets = zip_longest(page.get("assets") or (), page.get("asset_lines") or ())
        self.asset_lines = {url: line for url, line in assets if url in wanted}

    def to(self, target: str, *, is_use: bool = False) -> Document:
        link = self.links.get(target)
        if link is None or (is_use and not link.get("declared")):
            link = {"text": "", "rel": "asset", "line": self.asset_lines.get(target)}
        return {"url": self.url, "text": link["text"], "rel": link["rel"], "line": link.get("line")}
