"""A page's main content as Markdown."""

import logging
import re
import warnings
from itertools import islice
from typing import Any

from turbohtml import Document, Element, Markdown, Node, Text

from crawlproj.web.main_content import HEADINGS, main_content
from crawlproj.web.secrets import without_logins
from crawlproj.web.tree import codec_of, parse_html
from crawlproj.web.urls import resolve

MAX_MARKDOWN_BYTES = 4_000_000

_MARKS_OF_AN_ARTICLE = (
    "meta[property='og:type'][content*=article i], meta[property^='article:'], time[datetime],"
    " meta[name*=pubdate i], meta[name*=publish i], [itemtype*=Article], [itemtype*=Posting],"
    " .hentry, .h-entry, .byline"
)
_MARKS_OF_A_MANUAL = ", ".join(
    [
        "pre, :is(h2, h3)[id] > a[href^='#'], a.headerlink",
        *(
            f"meta[name=generator][content*={name} i]"
            for name in ("doc", "sphinx", "wiki", "starlight", "vitepress", "antora", "gitbook")
        ),
    ]
)
_ARTICLE_DATA = re.compile(r'"@type"\s*:\s*\[?\s*"\w*(?:Article|Posting)"')
_GUTTERS = ".linenos, .lineno, .linenodiv, .line-numbers-rows, td.gutter, td.rouge-gutter"
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight)-(?!default|none)([\w+#]+)")
_LAYOUT_TABLES = f"table:has(pre, {HEADINGS}), table:has(table):not(:has(> * > tr > th))"
# By default a list in a cell stays HTML, with its event handlers.
_STYLE = Markdown(links=Markdown.Links(autolink=False), tables=Markdown.Tables(cell_blocks="text"))

logging.getLogger("trafilatura").setLevel(logging.CRITICAL)


def markdown_fields(
    body: bytes, content_type: str | None, base: str, *, flatten: bool = False
) -> dict[str, Any]:
    """`markdown`, and `cut` if it is too long."""
    tree = parse_html(body, content_type, flatten=flatten)
    is_article = _is_article(tree)
    encoding = codec_of(tree.encoding)
    tree.rewrite_links(lambda link: _absolute(link, base, encoding))
    tree.remove("img[src='']").strip_tags("a[href=''], a:empty")
    text = (is_article and _article(tree)) or _whole(main_content(tree))
    data = text.encode(errors="replace")
    if len(data) > MAX_MARKDOWN_BYTES:
        return {"markdown": data[:MAX_MARKDOWN_BYTES].decode(errors="ignore"), "cut": "text"}
    return {"markdown": text}


def _absolute(reference: str, base: str, encoding: str) -> str:
    """Empty for what could run as code, or bloat the text, where the Markdown is shown."""
    if url := resolve(reference, base, encoding):
        return without_logins(url)
    return reference if reference.startswith(("mailto:", "tel:")) else ""


def _is_article(tree: Document) -> bool:
    """Whether a page says that it is one. Many manuals say so too, and have more to lose."""
    if tree.select_one(_MARKS_OF_A_MANUAL):
        return False
    data = (node.text for node in tree.select("script[type='application/ld+json']"))
    return bool(tree.select_one(_MARKS_OF_AN_ARTICLE)) or any(map(_ARTICLE_DATA.search, data))


def _article(tree: Document) -> str | None:
    """Teasers, comments and adverts look like content, and only their prose tells them apart."""
    with warnings.catch_warnings(
        action="ignore"
    ):  # about proxies, for downloads that we never make
        from trafilatura import extract  # slow to import, and manuals never need it

    return extract(tree.html, output_format="markdown", include_links=True, include_comments=False)


def _whole(content: Node) -> str:
    content.remove(_GUTTERS)
    for link in content.select(f":is({HEADINGS}, dt, caption, figcaption) a[href*='#']"):
        if len(sign := link.text.strip()) <= 1 and not sign.isalnum():  # a permalink
            link.extract()
    # A Markdown link cannot hold a heading, but a heading can hold the link.
    for link in content.select(f"a[href]:has({HEADINGS})"):
        for heading in link.select(f":is({HEADINGS}):not(:has(a))"):
            heading.wrap_children(Element("a", {"href": link.attr("href") or ""}))
        link.unwrap()
    # A cell of a Markdown table holds one line, so a table that lays out blocks is taken apart.
    for table in content.select(_LAYOUT_TABLES):
        for node in [table, *table.select(":scope > *, :scope > * > tr, :scope > * > tr > *")]:
            node.tag = "div"
    _mark_code_blocks(content)
    return content.to_markdown(_STYLE)


def _mark_code_blocks(content: Node) -> None:
    """Give the renderer the form that it knows: a `pre` whose `code` names its language."""
    for block in content.select("pre"):
        classes = (node.attr("class") or "" for node in _with_wrappers(block))
        if language := _LANGUAGE.search(" ".join(classes)):
            code = block.select_one("code") or block.wrap_children(Element("code"))
            code.add_class(f"language-{language[1]}")
    for code in content.select("code:has(br):not(pre *, table *)"):
        if code.parent and code.parent.text.strip() == code.text.strip():
            code.replace_with(Element("pre", children=[Text(code.to_text())]))


def _with_wrappers(block: Element) -> list[Element]:
    return [block, *(node for node in islice(block.ancestors, 2) if isinstance(node, Element))]
