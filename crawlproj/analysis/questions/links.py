"""Questions about the links to and from pages."""

from collections.abc import Iterable, Sequence

from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.subject import Subject
from crawlproj.errors import UsageError
from crawlproj.store.connection import Document
from crawlproj.store.findings import BY_URL, Selection, ended_as, linking_to
from crawlproj.store.ids import guid
from crawlproj.store.outcomes import BLOCKED, BROKEN, SKIPPED, UNVERIFIED
from crawlproj.web.urls import key_of, resolve

_ASSET = {"text": "", "rel": "asset"}
_REFERRERS_IN_ALL = 5000
_FEWEST_REFERRERS = 5
_MOST_REDIRECTS = 20
_URLS_PER_READ = 50


def key_from(argument: str) -> str:
    if (url := resolve(argument)) is None:
        raise UsageError(f"{argument!r} is not an http(s) URL")
    return key_of(url, routes=True)


async def find_page(subject: Subject, url: str, fields: Iterable[str] = ()) -> Document | None:
    """A `#/` route is a page of its own only where the crawl rendered it."""
    ids = [guid(url), guid(key_of(url))]
    pages = await subject.findings.pages(ids, ["url", "gone", *fields])
    page = pages.get(ids[0]) or pages.get(ids[1])
    return page if page and not page["gone"] else None


async def require_page(subject: Subject, argument: str, fields: Iterable[str] = ()) -> Document:
    url = key_from(argument)
    if (page := await find_page(subject, url, fields)) is None:
        raise UsageError(f"crawl {subject.store.name} has no page {url}")
    return page


async def outlinks(subject: Subject, argument: str, *, limit: int) -> Answer:
    links = (await require_page(subject, argument, ["links"]))["links"]
    shown = links[: limit or None]
    targets = await subject.findings.pages(
        (guid(link["url"]) for link in shown), ["status", "outcome"]
    )
    rows = [{**targets.get(guid(link["url"]), {}), **link} for link in shown]
    return Answer(("url", "text", "rel", "status", "outcome"), rows, len(links))


async def inlinks(subject: Subject, argument: str, *, limit: int) -> Answer:
    url = key_from(argument)
    if page := await find_page(subject, url):
        rows, total = (await _referrers(subject, [page["url"]], limit))[page["url"]]
    else:  # only pages are in the stored graph
        sources, total = await subject.findings.select(linking_to(url), ["_id"], BY_URL, limit)
        if not total:
            raise UsageError(f"crawl {subject.store.name} has no page {url}, and no link to it")
        pages = await subject.findings.links_between((row["_id"] for row in sources), [url])
        rows = [_reference(pages[row["_id"]], url) for row in sources]
    return Answer(("url", "text", "rel"), rows, total)


async def broken(subject: Subject, *, limit: int) -> Answer:
    return await _with_outcome(subject, BROKEN, ("url", "status", "error"), limit)


async def blocked(subject: Subject, *, limit: int) -> Answer:
    return await _with_outcome(subject, BLOCKED, ("url", "status", "skipped"), limit)


async def skipped(subject: Subject, *, limit: int) -> Answer:
    return await _with_outcome(subject, SKIPPED, ("url", "skipped", "rule"), limit)


async def unverified(subject: Subject, *, limit: int) -> Answer:
    return await _with_outcome(subject, UNVERIFIED, ("url", "status", "error"), limit)


async def _with_outcome(
    subject: Subject, outcome: str, columns: Sequence[str], limit: int
) -> Answer:
    """The most linked first, each with the pages that lead to it."""
    analysis = await subject.analysis()
    rows: list[Document] = []
    total = 0
    async for pages in subject.findings.scan(ended_as(outcome), columns):
        analysis.add_figures(pages, ["inlinks"])
        rows, total = rows + pages, total + len(pages)
        if limit:
            rows = sorted(rows, key=_most_linked_first)[:limit]
    rows.sort(key=_most_linked_first)
    each = limit and max(_FEWEST_REFERRERS, _REFERRERS_IN_ALL // max(1, len(rows)))
    for row in rows:
        row.update(linked_from=[], referrers=0)
    # What needs mending is on the pages behind a redirect, so those are listed too.
    leading_to = {row["url"]: row for row in rows}
    seen = set(leading_to)
    for _ in range(_MOST_REDIRECTS):
        found = await _referrers(subject, list(leading_to), each)
        redirects = {}
        for url, row in leading_to.items():
            row["referrers"] += found[url].total
            for link in found[url].rows:
                row["linked_from"].append({**link, "via": None if url == row["url"] else url})
                if link["rel"] == "redirect" and link["url"] not in seen:
                    redirects[link["url"]] = row
        seen.update(leading_to := redirects)
    return Answer(
        (*columns, "referrers"),
        rows,
        total,
        nested="linked_from",
        nested_columns={"source": "url", "text": "text", "rel": "rel"},
        nested_left_out=sum(row["referrers"] - len(row["linked_from"]) for row in rows),
    )


def _most_linked_first(page: Document) -> tuple[int, str]:
    return -(page["inlinks"] or 0), page["url"]


async def _referrers(subject: Subject, urls: list[str], limit: int) -> dict[str, Selection]:
    """The pages that link to each of these pages, or use it as an asset."""
    if not urls:
        return {}
    known = [(url, guid(url)) for url in urls]
    linking = await subject.sources("links", [id for _, id in known], limit)
    using = await subject.sources("uses", [id for _, id in known], limit)
    found = {}
    for start in range(0, len(known), _URLS_PER_READ):
        batch = dict(known[start : start + _URLS_PER_READ])
        sources = (source for id in batch.values() for source in linking[id].ids + using[id].ids)
        pages = await subject.findings.links_between(sources, batch)
        for url, id in batch.items():
            rows = [_reference(pages[source], url) for source in linking[id].ids]
            rows += [_use(pages[source], url) for source in using[id].ids]
            found[url] = Selection(rows[: limit or None], linking[id].total + using[id].total)
    return found


def _use(page: Document, target: str) -> Document:
    return _reference(
        {**page, "links": [link for link in page["links"] if "declared" in link]}, target
    )


def _reference(page: Document, target: str) -> Document:
    link = next((link for link in page["links"] if link["url"] == target), _ASSET)
    return {"url": page["url"], "text": link["text"], "rel": link["rel"]}
