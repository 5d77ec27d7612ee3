"""Sitemaps in every form that sites publish: XML, index, gzip, text, RSS and Atom."""

import re
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from lxml import etree

from crawlproj.web.text import decode
from crawlproj.web.urls import resolve_key

_ROOTS = ("urlset", "sitemapindex", "rss", "feed", "RDF")
_PROLOG = re.compile(r"\s*(?:<\?xml\s[^>]*>)?")
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?\]\]>)|&(?!(?:amp|lt|gt|quot|apos|#\w+);)", re.DOTALL)


class Sitemap(NamedTuple):
    urls: list[str]
    is_index: bool
    cut: bool


def read_sitemap(body: bytes, url: str, max_bytes: int) -> Sitemap | None:
    """The keys that a sitemap lists, or None if the content is not a sitemap."""
    if body.startswith(b"\x1f\x8b"):
        try:
            body = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, max_bytes + 1)
        except zlib.error:
            return None
    cut = len(body) > max_bytes
    text = _PROLOG.sub("", decode(body[:max_bytes])[1], count=1).lstrip()
    listing = _read_xml(text) if text.startswith("<") else _read_text(text)
    if listing is None:
        return None
    references, is_index = listing
    keys = (resolve_key(reference, url) for reference in references[: -1 if cut else None])
    return Sitemap(list(dict.fromkeys(filter(None, keys))), is_index, cut)


def _read_text(text: str) -> tuple[list[str], bool] | None:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    urls = [line for line in lines if line.lower().startswith(("http://", "https://"))]
    return (urls, False) if 2 * len(urls) > len(lines) else None


def _read_xml(text: str) -> tuple[list[str], bool] | None:
    # After one bare ampersand, a recovering parser drops every later entity too.
    text = _BARE_AMPERSAND.sub(lambda match: match[1] or "&amp;", text)
    elements = etree.iterparse(
        BytesIO(text.encode()), recover=True, resolve_entities=False, remove_comments=True
    )
    references: list[str] = []
    root = None
    try:
        for _, element in elements:
            root = root or _name(element.getroottree().getroot())
            if root not in _ROOTS:
                return None
            if _name(element) in ("url", "sitemap", "item", "entry"):
                references.extend(_locations(element))
                element.clear()
    except etree.XMLSyntaxError:
        pass  # what came before the damage still counts
    return (references, root == "sitemapindex") if root else None


def _locations(entry: etree._Element) -> Iterator[str]:
    for child in entry:
        if _name(child) in ("loc", "link") and child.get("rel", "alternate") == "alternate":
            atom_link = child.get("href", "") if _name(entry) == "entry" else ""
            if location := (child.text or "").strip() or atom_link:
                yield location
                return
    for child in entry:
        if _name(child) == "guid" and (location := (child.text or "").strip()).startswith("http"):
            yield location
    if _name(entry) == "sitemap" and (location := (entry.text or "").strip()):
        yield location


def _name(element: etree._Element) -> str:
    """The tag without its namespace, which sites often get wrong."""
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]
