"""What a response's headers add to its page."""

from urllib.parse import quote

from scrapy.http import Response

from crawlproj.fetch.handler import TRANSPORT_HEADERS, header
from crawlproj.items import Page
from crawlproj.web.anchors import fragment_of
from crawlproj.web.html import Reading
from crawlproj.web.links import Link
from crawlproj.web.relations import header_relations, read_relations, refresh_target
from crawlproj.web.robots import read_directives
from crawlproj.web.secrets import without_logins
from crawlproj.web.targets import resolver
from crawlproj.web.urls import key_of, resolve_key

_PRINTABLE_ASCII = bytes(range(32, 127))
_UNSTORED = (b"Set-Cookie", *TRANSPORT_HEADERS)
_ROBOTS = b"X-Robots-Tag"


def as_stored(response: Response) -> list[list[str]]:
    return [
        [name.decode("latin-1"), without_logins(value.decode("latin-1"))]
        for name, values in response.headers.items()
        for value in values
        if name not in _UNSTORED
    ]


def seconds_of(response: Response) -> float | None:
    meta = response.request.meta if response.request else {}
    seconds = meta.get("download_seconds") or meta.get("download_latency")
    return seconds and round(seconds, 3)


def read_page_headers(response: Response, page: Page, how: Reading) -> None:
    """Call this once the markup is read, as that comes first where both name a thing."""
    # A page that met a limit gets no validators, so that a raised limit reads it again.
    if response.status == 200 and not page["error"] and not page["cut"]:
        for field, name in (("etag", b"Etag"), ("last_modified", b"Last-Modified")):
            value = header(response, name)
            if value and value.isascii() and value.isprintable() and len(value) < 1000:
                page[field] = value
    if page["meta_robots"] or header(response, _ROBOTS):
        page.update(_directives(response, page, how.agent))
    if links := _refresh(response, page, how) + _relations(response, page, how):
        page.add_links(links, how.max_links)


def refresh_directives(response: Response, page: Page, agent: str) -> None:
    """A header on a 304 replaces the stored one, and a missing one leaves it (RFC 9111)."""
    if header(response, _ROBOTS) is not None:
        directives = _directives(response, page, agent)
        if any(page[name] != value for name, value in directives.items()):
            page.update(directives)
            page.keeps_content = False  # or the writer would leave these fields out


def _directives(response: Response, page: Page, agent: str) -> dict[str, bool]:
    found = set(page["meta_robots"] or ())
    for line in response.headers.getlist(_ROBOTS):
        found |= read_directives(line.decode("latin-1"), agent)
    return {name: name in found for name in ("noindex", "nofollow")}


def _refresh(response: Response, page: Page, how: Reading) -> list[Link]:
    value = header(response, b"Refresh")
    reference = value and refresh_target(value)
    target = reference and resolve_key(reference, page["url"], how.ignored)
    return [{"url": target, "text": "", "rel": "refresh"}] if target else []


def _relations(response: Response, page: Page, how: Reading) -> list[Link]:
    if not header(response, b"Link"):
        return []
    value = _escaped(b",".join(response.headers.getlist(b"Link")))
    target_of = resolver(key_of(page["url"]), ignored=how.ignored)
    declared = read_relations(header_relations(value), page["url"], target_of)
    known = page["hreflang"] or []
    page["hreflang"] = [*known, *(each for each in declared.hreflang if each not in known)] or None
    page["canonical"] = page["canonical"] or declared.canonical
    return declared.links


def redirect_target(response: Response, ignored: tuple[str, ...] = ()) -> str | None:
    location = response.headers.get(b"Location")
    return resolve_key(_escaped(location), response.url, ignored) if location else None


def read_redirect(response: Response, page: Page, how: Reading) -> None:
    target = page["redirect_to"] = redirect_target(response, how.ignored)
    if target is None:
        page["error"] = "redirect without an http(s) Location"
        return
    page["links"] = [{"url": target, "text": "", "rel": "redirect"}]
    if target == page["url"]:
        page["error"] = "redirects to itself"
    location = _escaped(response.headers.get(b"Location") or b"")
    if how.anchors and "#" in location:  # which takes the place of the link's own fragment
        page["fragments"] = [{"url": target, "names": [fragment_of(location)], "lines": [None]}]


def _escaped(value: bytes) -> str:
    """Browsers escape the bytes of a URL in a header as they are, whatever their encoding."""
    return quote(value, safe=_PRINTABLE_ASCII)
