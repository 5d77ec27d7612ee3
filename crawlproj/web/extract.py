"""Fields that the user names by CSS selectors, with Scrapy's `::text` and `::attr(NAME)`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from cssselect import SelectorError
from parsel.csstranslator import css2xpath
from turbohtml import Document, Node, parse

from crawlproj.web.links import those_that_fit

_MAX_EXTRACTED_BYTES = 2_000_000
# A semicolon within quotes, or escaped, is part of its selector.
_PAIR = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\\.|[^;])+""", re.DOTALL)
_NAME = re.compile(r"[^\W\d_][\w-]{0,63}")


def parse_selectors(text: str) -> dict[str, str]:
    """The names and selectors in `NAME=SELECTOR;...`. Raises ValueError."""
    selectors: dict[str, str] = {}
    for pair in filter(str.strip, _PAIR.findall(text)):
        name, _, selector = (part.strip() for part in pair.partition("="))
        if not _NAME.fullmatch(name) or not selector:
            raise ValueError(
                "expected NAME=SELECTOR pairs parted by ';', such as 'price=.price::text', "
                "where a name has letters, digits, '_' and '-' and begins with a letter"
            )
        if name in selectors:
            raise ValueError(f"the name {name} is given twice")
        try:
            parse("").xpath(_xpath_of(selector))
        except (SelectorError, ValueError, RecursionError) as error:
            raise ValueError(f"{selector!r} is not a CSS selector: {error}") from None
        selectors[name] = selector
    if not selectors:
        raise ValueError("expected NAME=SELECTOR")
    return selectors


def extracted_fields(tree: Document, selectors: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """`extracted`, and `cut` if it is too large. An element gives its HTML, as in Scrapy."""
    found = {
        name: [
            each.html if isinstance(each, Node) else str(each)
            for each in tree.xpath_iter(_xpath_of(selector))
        ]
        for name, selector in selectors
    }
    room = _MAX_EXTRACTED_BYTES // len(found)
    kept = {name: those_that_fit(values, room) for name, values in found.items()}
    return {"extracted": kept, **({} if kept == found else {"cut": "extract"})}


@lru_cache
def _xpath_of(selector: str) -> str:
    return css2xpath(selector)
