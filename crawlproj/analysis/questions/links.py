"""Questions about the links to and from pages."""

from collections.abc import Iterable

from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.questions.referrers import referrers_of_others, referrers_of_pages
from crawlproj.analysis.subject import Subject
from crawlproj.errors import UsageError
from crawlproj.store.connection import Document
from crawlproj.store.ids import guid
from crawlproj.web.urls import key_of, resolve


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
    return Answer(("url", "text", "rel", "status", "outcome", "line"), rows, len(links))


async def inlinks(subject: Subject, argument: str, *, limit: int) -> Answer:
    url = key_from(argument)
    if page := await find_page(subject, url):
        (found,) = (await referrers_of_pages(subject, [page["url"]], limit)).values()
    elif not (found := (await referrers_of_others(subject, [url], limit))[url]).total:
        raise UsageError(f"crawl {subject.store.name} has no page {url}, and no link to it")
    return Answer(("url", "text", "rel", "line"), *found)
