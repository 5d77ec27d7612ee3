"""The places in a page that a `#fragment` can name, and the fragments that its links ask for."""

import re
from collections.abc import Container
from typing import Any, TypedDict
from urllib.parse import unquote

from turbohtml import Document

from crawlproj.web.links import those_that_fit
from crawlproj.web.targets import Resolver
from crawlproj.web.urls import resolve

_MAX_ANCHOR_BYTES = 2_000_000
_MAX_FRAGMENT_BYTES = 3_000_000
_BYTES_AROUND_A_FRAGMENT = 30
_NEEDS_NO_ESCAPE = re.compile(r"[\w.:%/!()*+,=~-]*", re.ASCII)
_TEXT_DIRECTIVE = ":~:"


class Fragments(TypedDict):
    """The fragments with which a page links to one URL, and the line of the first link to each."""

    url: str
    names: list[str]
    lines: list[int | None]


def fragment_of(reference: str) -> str:
    """As it stands in the resolved URL, without the part that searches for a text."""
    fragment = reference.partition("#")[2]
    if not _NEEDS_NO_ESCAPE.fullmatch(fragment):
        fragment = (resolve(f"http://host/#{fragment}") or "").partition("#")[2]
    return fragment.partition(_TEXT_DIRECTIVE)[0]


def has_target(fragment: str, anchors: Container[str]) -> bool:
    """By the HTML standard's steps to "select the indicated part" of a document."""
    if fragment in anchors or fragment[:1] in ("", "/", "!"):  # the last two begin routes
        return True
    decoded = unquote(fragment)
    return decoded in anchors or decoded.lower() == "top"


def read_anchors(tree: Document) -> list[str]:
    names = [node.attr("id") for node in tree.select("[id]")]
    names += [node.attr("name") for node in tree.select("a[name]")]
    return list(dict.fromkeys(filter(None, names)))


def read_fragments(
    tree: Document, url: str, anchors: list[str], target_of: Resolver
) -> list[Fragments]:
    """Links within the page are left out where they have their target."""
    own = set(anchors)
    lines: dict[str, dict[str, int | None]] = {}
    for node in tree.select("a[href*='#'], area[href*='#']"):
        reference = node.attr("href") or ""
        if target := target_of(reference):
            fragment = fragment_of(reference)
            if not has_target(fragment, own if target == url else ()):
                lines.setdefault(target, {}).setdefault(fragment, node.source_line)
    return _as_stored(lines)


def with_rendered(plain: list[Fragments], rendered: list[Fragments]) -> list[Fragments]:
    """Lines count only in the source, not in what the browser made of it."""
    lines = {each["url"]: dict(zip(each["names"], each["lines"], strict=True)) for each in plain}
    for each in rendered:
        lines[each["url"]] = dict.fromkeys(each["names"]) | lines.get(each["url"], {})
    return _as_stored(lines)


def _as_stored(lines: dict[str, dict[str, int | None]]) -> list[Fragments]:
    return [
        {"url": url, "names": list(names), "lines": list(names.values())}
        for url, names in lines.items()
    ]


def anchor_fields(anchors: list[str], fragments: list[Fragments]) -> dict[str, Any]:
    """`anchors` and `fragments`, and `cut` if there are too many. Some anchors prove no miss."""
    fields: dict[str, Any] = {"anchors": anchors, "fragments": fragments}
    if len(those_that_fit(anchors, _MAX_ANCHOR_BYTES)) < len(anchors):
        fields.update(anchors=None, cut="anchors")
    room = _MAX_FRAGMENT_BYTES
    for count, each in enumerate(fragments):
        room -= len(each["url"]) + len("".join(each["names"]))
        room -= _BYTES_AROUND_A_FRAGMENT * (2 + len(each["names"]))
        if room < 0:
            return fields | {"fragments": fragments[:count], "cut": "anchors"}
    return fields
