"""Parses HTML into the tree that a browser would build."""

import re
from contextlib import suppress
from functools import lru_cache

from turbohtml import Document, parse
from w3lib.encoding import resolve_encoding

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_XML_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)(?!.*charset)""", re.DOTALL)
_LAYOUT_TAG = re.compile(
    rb"</?(?!(?:a|area|base|i?frame|frameset|link|meta|script|style|template|textarea|title)[\s/>])"
    rb"[a-z][^<>]*>",
    re.IGNORECASE,
)


def parse_html(body: bytes, content_type: str | None, *, flatten: bool = False) -> Document:
    """`flatten` first drops the tags that can make markup too costly to parse."""
    if flatten:
        body = _LAYOUT_TAG.sub(lambda tag: b"\n" * tag[0].count(b"\n"), body)
    label = None
    if declared := _CHARSET.search(content_type or ""):
        label = declared[1]
    elif prolog := _XML_ENCODING.match(body, 0, 1024):
        label = prolog[1].decode()
    with suppress(LookupError):  # browsers ignore a label that they do not know
        return _parse(body, label)
    return _parse(body, None)


def _parse(body: bytes, label: str | None) -> Document:
    tree = parse(body, encoding=label, detect_encoding=True, allow_declarative_shadow_roots=False)
    # A template's content is inert, unless it is a shadow root's, which the visitor sees.
    if tree.select_one("template"):
        tree.remove("template:not([shadowrootmode])")
    return tree


@lru_cache(maxsize=64)
def codec_of(encoding: str | None) -> str:
    """Python's name for a tree's encoding."""
    return resolve_encoding(encoding or "") or "utf-8"


def folded(text: str | None, limit: int) -> str:
    return " ".join(text.split())[:limit] if text else ""
