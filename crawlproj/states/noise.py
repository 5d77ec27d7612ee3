"""Learns the text that differs between two loads of one screen, such as a visitor counter."""

import re

from crawlproj.store.connection import Document

_WORD = re.compile(r"(\w+)")
_MAX_RULES = 50


def learn_noise(first: Document, second: Document) -> list[Document]:
    """Rules for the agent: in such an element, a text of this pattern stands for `masked`."""
    if first["places"] != second["places"]:
        return []
    rules = []
    for place, one, other in zip(first["places"], first["lines"], second["lines"], strict=True):
        words, others = _WORD.split(one), _WORD.split(other)
        if (
            one != other
            and len(words) == len(others)
            and words[::2] == others[::2]
            and len(one) < 500
        ):
            pairs = list(zip(words, others, strict=True))
            pattern = "".join(
                _escape(word) if word == twin else _like(word + twin) for word, twin in pairs
            )
            masked = "".join(word if word == twin else "\u2026" for word, twin in pairs)
            rules.append({"parent": place, "pattern": f"^{pattern}$", "masked": masked})
    return rules[:_MAX_RULES]


def _like(text: str) -> str:
    return r"\d+" if text.isdecimal() else r"\w+"


def _escape(text: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", text)
