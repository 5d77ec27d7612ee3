"""Tells pages apart by the markup that can show or hide their password fields."""

import re
from hashlib import sha256

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlproj.web.text import decode

_MOST_FIELDS = 20
_PAGE_NUMBER = re.compile(r"\d{2,}")  # as in the class postid-1234


def password_surroundings(body: bytes, content_type: str | None) -> bytes:
    """A hash of the password fields and their ancestors, which the pages of a template share."""
    tree, marks = LexborHTMLParser(decode(body, content_type)[1]), []
    for field in tree.css("input[type=password i]")[:_MOST_FIELDS]:
        node: LexborNode | None = field
        while node is not None and node.is_element_node:
            attributes = node.attributes
            classes = _PAGE_NUMBER.sub("", attributes.get("class") or "")
            marks.append((node.tag, sorted(attributes), classes, attributes.get("style")))
            node = node.parent
    return sha256(ascii(marks).encode()).digest()
