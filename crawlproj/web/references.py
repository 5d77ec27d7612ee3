"""The links of a page: anchors, image maps, frames, refreshes and plain `onclick` targets."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from turbohtml import Document, Element

from crawlproj.web.actions import ARTICLE, MARKED_AS_ACTION, STRONG_SIGNS, link_sign
from crawlproj.web.links import MAX_LINK_TEXT, InvalidLink, Link, invalid_link
from crawlproj.web.phrases import may_be_an_order
from crawlproj.web.relations import refresh_target
from crawlproj.web.targets import Resolver, is_invalid
from crawlproj.web.tree import folded

_LINKING = "a, area, iframe, frame, meta[http-equiv], [onclick]"
# The whole handler must be one move to a fixed URL: after a `confirm()` it may well be a write.
_PLAIN_MOVE = re.compile(
    r"""\s*(?:javascript:\s*)?(?:(?:window|document|self|top|parent)\.)*
    (?:location(?:\.href)?\s*=|(?:location\.(?:assign|replace)|(?<=window\.)open)\s*(\())
    \s*(['"])((?:(?!\2)[^\\]|\\/)+)\2\s*(?(1)(?:,[^()]*)?\))
    [\s;]*(?:return\s+(?:false|true)[\s;]*)?""",
    re.VERBOSE,
)
_MOST_TEXTS = 50_000
_NOFOLLOW = re.compile(r"[ ,]*\bnofollow\b")


class References(NamedTuple):
    links: dict[str, Link]  # by URL, in document order
    invalid: list[InvalidLink]


class _Texts(dict[str, tuple[str, bool]]):
    """Link texts as they are stored, and whether each may be an order. Most come up many times."""

    def __missing__(self, raw: str) -> tuple[str, bool]:
        text = folded(raw, MAX_LINK_TEXT)
        answer = text, may_be_an_order(text)
        if len(raw) <= MAX_LINK_TEXT:
            if len(self) >= _MOST_TEXTS:
                self.clear()
            self[raw] = answer
        return answer


_texts = _Texts()


def read_links(tree: Document, target_of: Resolver, most: int) -> References:
    links: dict[str, Link] = {}
    invalid: list[InvalidLink] = []
    marked = set(tree.select(MARKED_AS_ACTION))  # those with an `onclick` too
    found: Iterable[tuple[str, str, str | None]]
    for node in tree.select(_LINKING):
        reference, is_marked = node.attr("href"), marked and node in marked
        if reference and not is_marked and node.tag == "a" and (url := target_of(reference)):
            found = ((url, node.text, node.attr("rel")),)
        else:
            found = _unusual_links(node, target_of, invalid)
        for url, text, rel in found:
            text, may_order = _texts[text]
            if not text:
                text, may_order = _texts[label_of(node)]
            rel = folded(rel.lower(), MAX_LINK_TEXT) if rel else ""
            link = links.get(url)
            if link is None:
                if len(links) == most:
                    return References(links, invalid)
                line = node.source_line or 0
                link = links[url] = {"url": url, "text": text, "rel": rel, "line": line}
            else:
                if not link["text"]:
                    link["text"] = text
                if "nofollow" in link["rel"] and "nofollow" not in rel:
                    link["rel"] = _NOFOLLOW.sub("", link["rel"]).strip(" ,")
            if may_order or is_marked:
                _note_sign(link, text, node)
    return References(links, invalid)


def _unusual_links(
    node: Element, target_of: Resolver, invalid: list[InvalidLink]
) -> list[tuple[str, str, str]]:
    """The URL, text and relation of each link of anything but a plain anchor."""
    reference, text, rel = _reference_of(node)
    found = []
    if reference is not None:
        if url := target_of(reference):
            found.append((url, text, rel))
        elif is_invalid(reference):
            invalid.append(invalid_link(reference, text, node.source_line))
    for code in (node.attr("onclick"), reference if node.tag == "a" else None):
        move = _PLAIN_MOVE.fullmatch(code) if code else None
        if move and (url := target_of(move[3].replace("\\/", "/"))):
            found.append((url, node.text or node.attr("value") or "", "onclick"))
    return found


def _reference_of(node: Element) -> tuple[str | None, str, str]:
    tag, rel = node.tag, node.attr("rel") or ""
    if tag == "a":
        return node.attr("href", node.attr("xlink:href")), node.text, rel
    if tag == "area":
        return node.attr("href"), node.attr("alt") or "", rel
    if tag in ("iframe", "frame"):
        return node.attr("src") or None, "", "frame"
    if tag == "meta" and (node.attr("http-equiv") or "").lower() == "refresh":
        return refresh_target(node.attr("content") or ""), "", "refresh"
    return None, "", ""


def label_of(node: Element) -> str:
    """What stands for the text of an element that has none."""
    image = node.select_one("img[alt]")
    return (image and image.attr("alt")) or node.attr("aria-label") or node.attr("title") or ""


def _note_sign(link: Link, text: str, node: Element) -> None:
    """Keep the weightiest evidence of all the links to one target."""
    attributes = {name: node.attr(name) for name in node.attrs}
    parent = getattr(node.parent, "tag", "")
    if "action" not in link and (sign := link_sign(link["url"], text, attributes, parent)):
        if sign in STRONG_SIGNS:
            link["action"] = True
        if sign in STRONG_SIGNS or link.get("sign") != ARTICLE:
            link["sign"] = sign
