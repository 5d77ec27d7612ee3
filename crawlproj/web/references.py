"""What the elements of a page refer to: its links and its assets."""

import re
from collections.abc import Callable

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlproj.web.actions import ACTION_TEXT_HINT, is_action_text
from crawlproj.web.links import MAX_LINK_TEXT, Link
from crawlproj.web.urls import folder_of, key_of, origin_of, resolve

MAX_ASSETS = 1000
_MOST_CACHED = 50_000
_MOST_BASES = 4096
_LONGEST_CACHED = 500

_REFRESH = re.compile(r"\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:(['\"])(.*?)(?:\1|$)|(.+))", re.I)


def read_assets(tree: LexborHTMLParser, target_of: Callable[[str], str | None]) -> list[str]:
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


def read_links(
    tree: LexborHTMLParser, target_of: Callable[[str], str | None], most: int
) -> list[Link]:
    links: dict[str, Link] = {}
    for node in tree.css("a, area, iframe, frame, meta"):
        attributes = node.attributes
        if "href" in attributes and node.tag == "a":
            reference: str | None = attributes["href"] or ""
            text, rel = node.text(), attributes.get("rel") or ""
        else:
            reference, text, rel = _other_link(node)
        if reference is None or (url := target_of(reference)) is None:
            continue
        text = " ".join(text.split() or _label_of(node).split())[:MAX_LINK_TEXT]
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


def resolver(base: str, encoding: str, routes: bool) -> Callable[[str], str | None]:
    """Resolves against the shortest base that gives the same result, so pages share a cache."""
    if _Targets.added > _MOST_CACHED or len(_caches) > _MOST_BASES:
        _caches.clear()
        _Targets.added = 0
    root = origin_of(base) + "/"
    from_root, from_folder = (
        _caches.setdefault((start, encoding, routes), _Targets(start, encoding, routes))
        for start in (root, root[:-1] + folder_of(base))
    )
    from_page = _Targets(base, encoding, routes)

    def target_of(reference: str) -> str | None:
        first = reference[:1]
        if first == "/":
            return from_root[reference]
        if (first.isalnum() or first == ".") and (":" not in reference or "://" in reference[:8]):
            return from_folder[reference]
        return from_page[reference]

    return target_of


class _Targets(dict[str, str | None]):
    """The keys that references lead to from one base."""

    added = 0  # to all of them, since the caches were last cleared

    def __init__(self, base: str, encoding: str, routes: bool) -> None:
        self._base, self._encoding, self._routes = base, encoding, routes

    def __missing__(self, reference: str) -> str | None:
        rest, _, fragment = reference.partition("#")
        if fragment and not self._routes:
            return self[rest + "#"]  # an index links to many places in each page
        url = resolve(reference, self._base, self._encoding)
        key = url and key_of(url, routes=self._routes)
        if len(reference) + len(self._base) < _LONGEST_CACHED:
            self[reference] = key
            _Targets.added += 1
        return key


_caches: dict[tuple[str, str, bool], _Targets] = {}
