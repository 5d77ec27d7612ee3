"""Cuts a page down to its content by taking away what is known to surround it.

Nothing is dropped for being short or having little prose, so a manual keeps its headings, tables
and code.
"""

import re

from turbohtml import Document, Element, Node

_NEVER_TEXT = (
    "head, script, style, noscript, iframe, svg, select, textarea, dialog, [role=dialog],"
    " [role=alertdialog], button:not(h1 *, h2 *, h3 *, h4 *, h5 *, h6 *, th *, dt *)"
)
_LANDMARKS = (
    "nav, [role=navigation], [role=search], [role=banner], [role=contentinfo],"
    " footer:not(blockquote *, figure *)"
)
_BOXES = "div, section, ul, ol, aside, header, form"
_SURROUNDING_NAME = re.compile(
    r"nav(?:bar|igation|header|footer)|side-?bar|breadcrumb|masthead|tagline|(?:nav|menu)(?![a-z])|"
    r"(?<![a-z])(?:header|footer|banner|cookies?|consent|toolbar|pagination|pager|toc"
    r"|share|sharing|social|related|newsletter|comments|advert\w*)(?![a-z])",
    re.IGNORECASE,
)
HEADINGS = "h1, h2, h3, h4, h5, h6"
_MOSTLY = 0.5
_ALMOST_ONLY = 0.7
_LINKS_OF_A_MENU = 3


def main_content(tree: Document) -> Node:
    """Changes the tree, and returns the part of it that holds the content."""
    tree.remove(_NEVER_TEXT)
    landmarks = [node for node in tree.select("main, [role=main]") if node.text.strip()]
    root: Node = max(landmarks, key=_length) if landmarks else tree
    size = _length(root)
    is_index = _link_share(root) > _MOSTLY
    for node in root.select(_LANDMARKS):
        if not node.select_one("h1, pre") or _link_share(node) > _MOSTLY:
            node.extract()
    for node in root.select(_BOXES):
        if landmarks:
            surrounds = _has_surrounding_name(node, "class") and _is_aside_in_main(node)
        elif _has_surrounding_name(node, "class", "id"):
            surrounds = not _is_section(node)
        else:
            surrounds = not is_index and _is_menu(node)
        if surrounds and not node.select_one("h1, pre") and _length(node) < _MOSTLY * size:
            node.extract()
    return root


def _has_surrounding_name(node: Element, *attributes: str) -> bool:
    if node.tag in ("aside", "header"):
        return node.tag == "aside" or not node.closest("article, section, main")
    return any(_SURROUNDING_NAME.search(node.attr(name) or "") for name in attributes)


def _is_aside_in_main(node: Element) -> bool:
    """Within the main content, a "sidebar" or a "header" with prose is the author's own."""
    return _link_share(node) > _MOSTLY or node.matches("form, .comments, .comments-area")


def _is_section(node: Element) -> bool:
    """A section's id comes from its heading, which may well be about menus or cookies."""
    if _has_surrounding_name(node, "class"):
        return node.tag == "aside" and node.matches("article *, section *, .footnote")
    return node.select_one(HEADINGS) is not None and _link_share(node) < _MOSTLY


def _is_menu(node: Element) -> bool:
    """Lists of links under small headings, or a row of them, with little else."""
    if node.tag != "div" or node.select_one("h2, table, dl"):
        return False
    # A list that a paragraph or a heading leads into is part of the text.
    if len(node.select("a")) < _LINKS_OF_A_MENU or node.matches(f":is(p, {HEADINGS}) + *"):
        return False
    if node.select_one("li > a") and not node.select_one("li p"):
        return _link_share(node, f"a[href], :is({HEADINGS}):not(:has(a))") > _MOSTLY
    return not node.select_one("p") and _link_share(node) > _ALMOST_ONLY


def _length(node: Node) -> int:
    return sum(map(len, node.stripped_strings))


def _link_share(node: Node, links: str = "a[href]") -> float:
    return sum(map(_length, node.select(links))) / max(1, _length(node))
