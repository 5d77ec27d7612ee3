"""Reads what the crawl needs from an HTML page, by the rules that browsers parse with."""

import re
from hashlib import sha256
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from crawlproj.web.links import Links, links_that_fit
from crawlproj.web.references import read_assets, read_links, resolver
from crawlproj.web.robots import read_directives
from crawlproj.web.scripts import Scripts, is_shell, read_scripts
from crawlproj.web.text import decode
from crawlproj.web.traps import Fingerprint, fingerprint
from crawlproj.web.urls import key_of, resolve

MAX_TITLE = 1000

_LAYOUT_TAG = re.compile(
    r"</?(?!(?:a|area|base|i?frame|frameset|link|meta|script|style|template|textarea|title)[\s/>])"
    r"[a-z][^<>]*>",
    re.IGNORECASE,
)


class Markup(NamedTuple):
    title: str | None
    links: Links
    links_cut: bool
    assets: list[str] | None
    canonical: str | None
    directives: set[str]
    fingerprint: Fingerprint
    minhash: str | None
    text_hash: str | None  # only where a browser may have a part in the page
    scripts: Scripts | None


class Reading(NamedTuple):
    """How to read pages."""

    agent: str
    max_links: int
    assets: bool = False
    routes: bool = False  # whether fragments that name a screen stay in the links
    flatten: bool = False  # whether to first drop the tags that could nest too deeply to parse


def read_html(body: bytes, url: str, content_type: str | None, how: Reading) -> Markup:
    from crawlproj.web.minhash import minhash  # NumPy stays out of the process that only calls this

    agent = how.agent
    encoding, text = decode(body, content_type)
    tree = LexborHTMLParser(_LAYOUT_TAG.sub("", text) if how.flatten else text)
    base = title = canonical = None
    directives: set[str] = set()
    for node in tree.css("base, title, link, meta"):
        tag, attributes = node.tag, node.attributes
        if tag == "meta":
            if (attributes.get("name") or "").lower() in ("robots", agent):
                directives |= read_directives(attributes.get("content") or "", agent)
        elif tag == "title":
            if title is None and node.parent is not None and node.parent.tag != "svg":
                title = " ".join(node.text().split())[:MAX_TITLE]
        elif "href" in attributes:
            if tag == "base" and base is None:
                base = resolve(attributes["href"] or "", url) or url
            elif canonical is None and "canonical" in (attributes.get("rel") or "").lower().split():
                canonical = attributes["href"]

    target_of = resolver(key_of(base or url), encoding, how.routes)
    assets = read_assets(tree, target_of) if how.assets else None
    checksums = read_scripts(tree)
    tree.strip_tags(["script", "style"])
    links = read_links(tree, target_of, how.max_links + 1)
    kept = links_that_fit(links, how.max_links)
    images = [node.attributes["src"] or "" for node in tree.css("img[src]")]
    text = tree.root.text(separator=" ") if tree.root else ""
    shown = text + " ".join(images)
    return Markup(
        title=title,
        links=Links(links[:kept]),
        links_cut=kept < len(links),
        assets=assets,
        canonical=target_of(canonical[:8192]) if canonical else None,
        directives=directives,
        fingerprint=fingerprint(url, shown),
        minhash=minhash(_main_text(tree, text).encode()),
        text_hash=sha256(shown.encode()).hexdigest()[:32] if checksums or how.routes else None,
        scripts=checksums and Scripts(*checksums, is_shell(text, len(links))),
    )


def _main_text(tree: LexborHTMLParser, whole: str) -> str:
    """The text without what the markup calls its surroundings, which this removes from the tree."""
    if tree.css_first("main, nav, aside, footer") is None:
        return whole
    tree.strip_tags(["nav", "aside", "footer"])
    main = tree.css_first("main") or tree.root
    return main.text(separator=" ") if main else ""
