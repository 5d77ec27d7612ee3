"""A page's main content as Markdown."""

import logging
import re
import warnings
from typing import Any

from turbohtml import Document, Markdown, Node

from crawlproj.web.main_content import main_content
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
_STYLE = Markdown(links=Markdown.Links(autolink=False))

logging.getLogger("trafilatura").setLevel(logging.CRITICAL)


def markdown_fields(
    body: bytes, content_type: str | None, base: str, *, flatten: bool = False
) -> dict[str, Any]:
    """`markdown`, and `cut` if it is too long."""
    tree = parse_html(body, content_type, flatten=flatten)
    is_article = _is_article(tree)
    tree.remove("img[src^='data:' i]").strip_tags("a[href^='javascript:' i]")
    encoding = codec_of(tree.encoding)
    tree.rewrite_links(lambda link: without_logins(resolve(link, base, encoding) or link))
    text = (is_article and _article(tree)) or _whole(main_content(tree))
    data = text.encode(errors="replace")
    if len(data) > MAX_MARKDOWN_BYTES:
        return {"markdown": data[:MAX_MARKDOWN_BYTES].decode(errors="ignore"), "cut": "text"}
    return {"markdown": text}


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
    for link in content.select(":is(h1, h2, h3, h4, h5, h6, dt, caption, figcaption) a[href*='#']"):
        if len(sign := link.text.strip()) <= 1 and not sign.isalnum():  # a permalink
            link.extract()
    # A cell of a Markdown table holds one line, so a table that lays out blocks is taken apart.
    for table in content.select("table:has(pre, h1, h2, h3, h4, h5, h6)"):
        for node in [table, *table.select(":scope > *, :scope > * > tr, :scope > * > tr > *")]:
            node.tag = "div"
    return content.to_markdown(_STYLE)
