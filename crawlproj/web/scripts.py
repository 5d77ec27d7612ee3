"""What a page's markup says about whether scripts could add links to it."""

import re
from itertools import chain
from typing import NamedTuple
from zlib import crc32

from turbohtml import Document

from crawlproj.web.tree import parse_html
from crawlproj.web.urls import path_and_query

_SCRIPT_TYPES = re.compile(r"|module|(?:text|application)/(?:x-)?(?:java|ecma)script.*|text/babel")
_LITERAL = re.compile(r""""[^"\n]*"|'[^'\n]*'|[\d\s]+""")
_VARYING = re.compile(r"\w*\d\w*")
_SHELL_TEXT = 200
_CONTAINERS = ("div", "ul", "nav", "main", "section", "tbody")


class Scripts(NamedTuple):
    loaded: int  # a checksum of the script files
    variant: int  # a checksum of the inline code and of the empty places that it might fill
    is_shell: bool


def read_scripts(tree: Document) -> tuple[int, int] | None:
    """The two checksums of a page that runs scripts."""
    files, inline = set(), set()
    for node in tree.select("script"):
        if _SCRIPT_TYPES.fullmatch((node.attr("type") or "").strip().lower()):
            if source := node.attr("src"):
                files.add(source.partition("?")[0].rpartition("/")[2])
            elif code := node.text.strip():
                inline.add(_LITERAL.sub("", code[:5000]))
    if (body := tree.select_one("body")) and (onload := body.attr("onload")):
        inline.add(_LITERAL.sub("", onload[:5000]))
    if not files and not inline:
        return None
    # The parser has an index for a selector with one tag, but walks the tree for a list of them.
    for node in chain.from_iterable(tree.select(f"{tag}:empty") for tag in _CONTAINERS):
        marks = [
            f"{name}={node.attr(name)}" if name in ("id", "class") else name for name in node.attrs
        ]
        inline.add(_VARYING.sub("", " ".join(marks)))
    return _checksum(files), _checksum(inline)


def has_match(body: bytes, content_type: str | None, selector: str) -> bool:
    """Whether the markup may hold such an element. Only a browser can judge some selectors."""
    try:
        return parse_html(body, content_type).select_one(selector) is not None
    except ValueError, RecursionError:
        return True


def is_shell(text: str, links: int) -> bool:
    """Whether a page with scripts has next to nothing to show without them."""
    return links == 0 and len("".join(text.split())) < _SHELL_TEXT


def url_pattern(url: str) -> str:
    """Pages of one template tend to share their first folder, their depth and their parameters."""
    path, query = path_and_query(url)
    segments = path.split("/")[1:]
    folder = _VARYING.sub("0", segments[0]) if len(segments) > 1 else ""
    names = sorted({pair.partition("=")[0] for pair in query.split("&")})
    return f"{folder} {len(segments)} {'&'.join(names)}"[:200]


def _checksum(texts: set[str]) -> int:
    return crc32("\n".join(sorted(texts)).encode())
