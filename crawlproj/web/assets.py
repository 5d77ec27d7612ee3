"""The files that a page or a style sheet loads or names: images, scripts, styles, fonts, media."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from turbohtml import Document, Element, Text

from crawlproj.web.links import invalid_link, those_that_fit
from crawlproj.web.targets import Resolver, is_invalid, resolver
from crawlproj.web.text import decode_plain

Reference = tuple[str, int | None]  # as written, and its source line

MAX_EXAMPLES = 20
_MAX_ASSET_BYTES = 2_000_000

# Of what the parser's `links()` finds, the attributes that a browser loads.
_LOADED = {
    "src": {"img", "script", "source", "video", "audio", "track", "embed", "input"},
    "srcset": {"img", "source"},
    "imagesrcset": {"link"},
    "poster": {"video"},
    "data": {"object"},
    "background": {"body", "table", "tr", "td", "th"},
    **dict.fromkeys(("href", "xlink:href"), frozenset({"use", "image", "feImage", "script"})),
}
_LOADED_REL = re.compile(
    r"(?:^|\s)(?:stylesheet|\S*icon\S*|apple-touch-startup-image|(?:module)?preload|manifest)(?!\S)",
    re.IGNORECASE,
)
_FEED_TYPE = re.compile(r"application/(?:rss\+xml|atom\+xml|rdf\+xml|feed\+json)", re.IGNORECASE)
_PREVIEWS = ", ".join(
    f"meta[{attribute}='{name}' i]"
    for attribute in ("property", "name")
    for name in ("og:image", "og:image:url", "og:image:secure_url", "twitter:image")
)
_LAZY = ":is(img, source, video, audio, iframe, script, embed):is([data-src], [data-srcset])"
# On other elements `data-src` is as often an id or a selector, so it must look like a file.
_FILE = re.compile(r"[^\s{}<>#.][^\s{}<>]*\.(?:png|jpe?g|gif|webp|avif|svg|mp4|webm)(?:\?\S*)?")
_NAMESPACE_RULE = re.compile(r"@namespace\b[^;\n]*", re.IGNORECASE)


def asset_fields(references: Iterable[Reference], target_of: Resolver) -> dict[str, Any]:
    """`assets`, `asset_lines` and `invalid_links`, and `cut` if there are too many."""
    lines: dict[str, int | None] = {}
    invalid = []
    for reference, line in references:
        if reference.strip()[:1] in ("", "#") or reference.startswith("data:"):
            continue
        if url := target_of(reference):
            lines.setdefault(url, line)
        elif is_invalid(reference):
            invalid.append(invalid_link(reference, "", line))
    urls = those_that_fit(list(lines), _MAX_ASSET_BYTES)
    return {
        "assets": urls,
        "asset_lines": [lines[url] for url in urls],
        "invalid_links": invalid,
        **({"cut": "assets"} if len(urls) < len(lines) else {}),
    }


def read_style_sheet(body: bytes, url: str, content_type: str | None) -> dict[str, Any]:
    return asset_fields(_in_css(decode_plain(body, content_type), 1), resolver(url))


def page_references(tree: Document) -> Iterator[Reference]:
    yield from _loaded(tree)
    for node in tree.select("link[rel~=alternate i][type]"):
        if _FEED_TYPE.match(node.attr("type") or ""):
            yield node.attr("href") or "", node.source_line
    for node in tree.select(_PREVIEWS):
        yield node.attr("content") or "", node.source_line
    for node in tree.select("[data-src], [data-srcset]"):
        source = node.attr("data-src") or ""
        if node.matches(_LAZY) or _FILE.fullmatch(source.lstrip("./")):
            image = Element("img", {"src": source, "srcset": node.attr("data-srcset") or ""})
            yield from ((link.url, node.source_line) for link in image.links())


def mixed_content(tree: Document, target_of: Resolver) -> list[str]:
    """What an https page loads without encryption."""
    frames = [node.attr("src") or "" for node in tree.select("iframe")]
    urls = (target_of(each) for each in [*(each for each, _ in _loaded(tree)), *frames])
    insecure = dict.fromkeys(url for url in urls if url and url.startswith("http:"))
    return [url[:1000] for url in list(insecure)[:MAX_EXAMPLES]]


def _loaded(tree: Document) -> Iterator[Reference]:
    for node, attribute, reference in tree.links():
        if attribute == "style" or (attribute and _is_loaded(node, attribute)):
            yield reference, node.source_line
    for node in tree.select("style"):
        yield from _in_css(node.text, node.source_line or 1)


def _is_loaded(node: Element, attribute: str) -> bool:
    tag = node.tag
    if tag == "link" and attribute == "href":
        return bool(_LOADED_REL.search(node.attr("rel") or ""))
    return tag in _LOADED.get(attribute, ())


def _in_css(css: str, line: int) -> Iterator[Reference]:
    """The targets of `url()` and `@import`. A namespace is a name, and is never loaded."""
    css, position = _NAMESPACE_RULE.sub("", css), 0
    for link in Element("style", children=[Text(css)]).links():
        # An escaped reference is not in the text as it stands, and keeps the last line.
        if (found := css.find(link.url, position)) >= 0:
            line += css.count("\n", position, found)
            position = found
        yield link.url, line
