"""Questions about the links to and from pages."""

from collections.abc import Iterable

from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.subject import Subject
from crawlproj.errors import UsageError
from crawlproj.store.connection import Document
from crawlproj.store.findings import BROKEN, BY_INLINKS, BY_URL, Selection, linking_to
from crawlproj.store.ids import guid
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
    targets = await subject.findings.pages((guid(link["url"]) for link in shown), ["status"])
    rows = [{**targets.get(guid(link["url"]), {}), **link} for link in shown]
    return Answer(("url", "text", "rel", "status"), rows, len(links))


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
    await subject.analysis()
    columns = ("url", "status", "error")
    rows, total = await subject.findings.select(BROKEN, columns, BY_INLINKS, limit)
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


async def _referrers(subject: Subject, urls: list[str], limit: int) -> dict[str, Selection]:
    """The pages that link to each of these pages, or use it as an asset."""
    if not urls:
        return {}
    backlinks = await subject.backlinks()
    nodes = backlinks.nodes_of(map(guid, urls))
    linking = await backlinks.sources("links", nodes, limit)
    using = await backlinks.sources("assets", nodes, limit)
    found = {url: Selection([], 0) for url in urls}
    known = [(url, id) for url in urls if (id := guid(url)) in nodes]
    for start in range(0, len(known), _URLS_PER_READ):
        batch = dict(known[start : start + _URLS_PER_READ])
        sources = (source for id in batch.values() for source in linking[id].ids + using[id].ids)
        pages = await subject.findings.links_between(sources, batch)
        for url, id in batch.items():
            rows = [_reference(pages[source], url) for source in linking[id].ids]
            rows += [{"url": pages[source]["url"], **_ASSET} for source in using[id].ids]
            found[url] = Selection(rows[: limit or None], linking[id].total + using[id].total)
    return found


def _reference(page: Document, target: str) -> Document:
    link = next((link for link in page["links"] if link["url"] == target), _ASSET)
    return {"url": page["url"], "text": link["text"], "rel": link["rel"]}
