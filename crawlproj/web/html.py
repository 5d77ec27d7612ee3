"""Reads what the crawl needs from an HTML page, by the rules that browsers parse with."""

import re
from collections.abc import Callable
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple, NotRequired, TypedDict

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlproj.web.actions import ACTION_TEXT_HINT, is_action_text
from crawlproj.web.minhash import minhash
from crawlproj.web.robots import read_directives
from crawlproj.web.scripts import Scripts, is_shell, read_scripts
from crawlproj.web.text import decode
from crawlproj.web.traps import Fingerprint, fingerprint
from crawlproj.web.urls import folder_of, key_of, origin_of, resolve

MAX_LINK_TEXT = 200
MAX_TITLE = 1000
MAX_ASSETS = 1000
# With the other fields of a page this stays below MongoDB's 16 MB for a document.
MAX_LINK_BYTES = 12_000_000
_BYTES_AROUND_A_LINK = 60

_REFRESH = re.compile(r"\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:(['\"])(.*?)(?:\1|$)|(.+))", re.I)
_LAYOUT_TAG = re.compile(
    r"</?(?!(?:a|area|base|i?frame|frameset|link|meta|script|style|template|textarea|title)[\s/>])"
    r"[a-z][^<>]*>",
    re.IGNORECASE,
)


class Link(TypedDict):
    url: str
    text: str
    rel: str
    action: NotRequired[bool]


class Markup(NamedTuple):
    title: str | None
    links: list[Link]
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

    target_of = _resolver(key_of(base or url), encoding, how.routes)
    assets = _read_assets(tree, target_of) if how.assets else None
    checksums = read_scripts(tree)
    tree.strip_tags(["script", "style"])
    links = _read_links(tree, target_of, how.max_links + 1)
    kept = links_that_fit(links, how.max_links)
    images = [node.attributes["src"] or "" for node in tree.css("img[src]")]
    text = tree.root.text(separator=" ") if tree.root else ""
    shown = text + " ".join(images)
    return Markup(
        title=title,
        links=links[:kept],
        links_cut=kept < len(links),
        assets=assets,
        canonical=target_of(canonical[:8192]) if canonical else None,
        directives=directives,
        fingerprint=fingerprint(url, shown),
        minhash=minhash(_main_text(tree, text).encode()),
        text_hash=sha256(shown.encode()).hexdigest()[:32] if checksums or how.routes else None,
        scripts=checksums and Scripts(*checksums, is_shell(text, len(links))),
    )


def links_that_fit(links: list[Link], limit: int) -> int:
    """How many of the first links a page's document has room for."""
    room = MAX_LINK_BYTES
    if len(links) <= limit and sum(len(link["url"]) for link in links) + 1700 * len(links) < room:
        return len(links)
    for count, link in enumerate(links[:limit]):
        room -= len(f"{link['url']}{link['text']}{link['rel']}".encode()) + _BYTES_AROUND_A_LINK
        if room < 0:
            return count
    return min(limit, len(links))


def _main_text(tree: LexborHTMLParser, whole: str) -> str:
    """The text without what the markup calls its surroundings, which this removes from the tree."""
    if tree.css_first("main, nav, aside, footer") is None:
        return whole
    tree.strip_tags(["nav", "aside", "footer"])
    main = tree.css_first("main") or tree.root
    return main.text(separator=" ") if main else ""


def _read_assets(tree: LexborHTMLParser, target_of: Callable[[str], str | None]) -> list[str]:
    references = []
    for node in tree.css(
        "img, script, source, video, audio, link[rel~=stylesheet i], link[rel~=icon i]"
    ):
        attributes = node.attributes
        references.append(attributes.get("src") or attributes.get("href") or "")
        references += [
            choice.split()[0]
            for choice in (attributes.get("srcset") or "").split(", ")
            if choice.strip()
        ]
    urls = (target_of(reference) for reference in references if 0 < len(reference) < 1000)
    return list(dict.fromkeys(filter(None, urls)))[:MAX_ASSETS]


def _read_links(
    tree: LexborHTMLParser, target_of: Callable[[str], str | None], most: int
) -> list[Link]:
    links: dict[str, Link] = {}
    for node in tree.css("a, area, iframe, frame, meta"):
        attributes = node.attributes
        if node.tag == "a" and "href" in attributes:
            reference: str | None = attributes["href"] or ""
            text, rel = node.text(), attributes.get("rel") or ""
        else:
            reference, text, rel = _other_link(node)
        if reference is None or (url := target_of(reference)) is None:
            continue
        text = " ".join((text.strip() or _label_of(node)).split())[:MAX_LINK_TEXT]
        if rel:
            rel = " ".join(rel.lower().split())[:MAX_LINK_TEXT]
        link = links.get(url)
        if link is None:
            if len(links) == most:
                break
            link = links[url] = {"url": url, "text": text, "rel": rel}
        elif not link["text"]:
            link["text"] = text
        if (len(attributes) > 1 and _sends_a_write(attributes)) or (
            ACTION_TEXT_HINT.match(text) and is_action_text(text, url)
        ):
            link["action"] = True
    return list(links.values())


def _other_link(node: LexborNode) -> tuple[str | None, str, str]:
    """The reference, text and relation of an image map's area, a frame or a meta refresh."""
    attributes = node.attributes
    if node.tag == "area":
        return attributes.get("href"), attributes.get("alt") or "", attributes.get("rel") or ""
    if node.tag in ("iframe", "frame"):
        return attributes.get("src") or None, "", "frame"
    if (attributes.get("http-equiv") or "").lower() == "refresh" and (
        refresh := _REFRESH.match(attributes.get("content") or "")
    ):
        return refresh[2] or refresh[3], "", "refresh"
    return None, "", ""


def _label_of(node: LexborNode) -> str:
    """What stands for the text of a link that has none."""
    image, attributes = node.css_first("img[alt]"), node.attributes
    alternative = image.attributes["alt"] if image else None
    return alternative or attributes.get("aria-label") or attributes.get("title") or ""


def _sends_a_write(attributes: dict[str, str | None]) -> bool:
    """Rails, Phoenix and others mark such links for their scripts to submit."""
    method = attributes.get("data-method") or attributes.get("data-turbo-method") or "get"
    return method.lower() in ("post", "put", "patch", "delete")


def _resolver(base: str, encoding: str, routes: bool) -> Callable[[str], str | None]:
    """Resolves against the shortest base that gives the same result, so pages share a cache."""
    root = origin_of(base) + "/"
    folder = root[:-1] + folder_of(base)

    def target_of(reference: str) -> str | None:
        first = reference[:1]
        if len(reference) > 500:
            return _target.__wrapped__(reference, base, encoding, routes)
        if first == "/":
            return _target(reference, root, encoding, routes)
        if (first.isalnum() or first == ".") and (":" not in reference or "://" in reference[:8]):
            return _target(reference, folder, encoding, routes)
        return _target(reference, base, encoding, routes)

    return target_of


@lru_cache(maxsize=32_768)
def _target(reference: str, base: str, encoding: str, routes: bool) -> str | None:
    url = resolve(reference, base, encoding)
    return url and key_of(url, routes=routes)
