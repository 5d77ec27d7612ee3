"""The text of a page's code blocks, as a reader would copy it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

_LINE_TAGS = frozenset({"div", "li", "p", "pre", "tr"})
_LAYOUT_TAGS = _LINE_TAGS | {"ol", "ul", "table", "tbody", "td"}
_UNSEEN_TAGS = frozenset({"button", "script", "style", "template"})
_GUTTER_CLASS = re.compile(
    r"line[-_]?(?:n[ou]|nb?r)|gutter|blob-num|hljs-ln-n|\b(?:ln|lnt|lnr|lnum|lno)\b", re.IGNORECASE
)
_ONLY_NUMBERS = re.compile(r"[\d\s.:|]*")
_FIRST_NUMBER = re.compile(r"[ \t]*([0-9]{1,6})")
_AFTER_NUMBER = re.compile(r"(?:[.:]| ?\|)?(?:[ \t]|$)")
# Highlighters indent with no-break spaces, and mark where to wrap with zero-width ones.
_PLAIN_SPACES = {0xA0: " ", 0x200B: None}


class Block(NamedTuple):
    text: str
    is_inline: bool  # a few words within a sentence


def code_blocks(tree: LexborHTMLParser, selectors: tuple[str, ...]) -> Iterator[Block]:
    """The outermost matches, though a wrapper gives way to the `<pre>` within it."""
    taken: set[int] = set()
    for node in tree.css(", ".join(selectors)) if selectors else ():
        if node.mem_id in taken:
            continue
        taken.update(inner.mem_id for inner in node.traverse())
        for block in [node] if node.tag == "pre" else node.css("pre") or [node]:
            text = _without_line_numbers(_text_of(block).translate(_PLAIN_SPACES))
            yield Block(text, block.tag == "code" and "\n" not in text.strip())


def _text_of(block: LexborNode) -> str:
    parts: list[str] = []
    # A number stands for the end of a line's element, and says how many parts came before it.
    waiting: list[LexborNode | int] = [*reversed([*block.iter(include_text=True)])]
    while waiting:
        node = waiting.pop()
        if isinstance(node, int):
            if node == len(parts) or not parts[-1].endswith("\n"):
                parts.append("\n")
        elif node.is_text_node:
            if (text := node.text_content) and not _is_layout(node, text):
                parts.append(text)
        elif node.tag == "br":
            parts.append("\n")
        elif node.is_element_node and node.tag not in _UNSEEN_TAGS and not _is_gutter(node):
            if node.tag in _LINE_TAGS:
                if parts and not parts[-1].endswith("\n"):
                    parts.append("\n")
                waiting.append(len(parts))
            waiting += reversed([*node.iter(include_text=True)])
    return "".join(parts)


def _is_layout(node: LexborNode, text: str) -> bool:
    """Whether this is only the white space between the elements that hold the lines."""
    return not text.strip(" \t\n") and any(
        sibling is not None and sibling.tag in _LAYOUT_TAGS for sibling in (node.prev, node.next)
    )


def _is_gutter(node: LexborNode) -> bool:
    # The same class names also go on the code that has a gutter.
    return bool(
        _GUTTER_CLASS.search(node.attributes.get("class") or "")
        and _ONLY_NUMBERS.fullmatch(node.text())
    )


def _without_line_numbers(text: str) -> str:
    """Removes a gutter that no class gives away: every line starts with the next number."""
    lines = text.strip("\n").rstrip().split("\n")
    if len(lines) < 2 or not (first := _FIRST_NUMBER.match(lines[0])):
        return text
    rests = []
    for number, line in enumerate(lines, int(first[1])):
        rest = line.lstrip(" \t").lstrip("0") if number else line.lstrip(" \t")
        if not rest.startswith(str(number)):
            return text
        rests.append(rest.removeprefix(str(number)))
    if all(map(_AFTER_NUMBER.match, rests)):
        rests = [_AFTER_NUMBER.sub("", rest, count=1) for rest in rests]
    return "\n".join(rests)
