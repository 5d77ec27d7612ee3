"""Reads what the crawl needs from an HTML page, by the rules that browsers parse with."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any, NamedTuple

import bson
from turbohtml import Document, Element

from crawlproj.web.anchors import anchor_fields, read_anchors, read_fragments
from crawlproj.web.assets import MAX_EXAMPLES, asset_fields, mixed_content, page_references
from crawlproj.web.links import MAX_LINK_BYTES, Links, links_that_fit
from crawlproj.web.references import label_of, read_links
from crawlproj.web.relations import MAX_LANGUAGE, Relation, read_relations
from crawlproj.web.robots import read_directives
from crawlproj.web.scripts import Scripts, is_shell, read_scripts
from crawlproj.web.targets import Resolver, resolver
from crawlproj.web.tree import codec_of, folded, parse_html
from crawlproj.web.urls import key_of, resolve

MAX_TITLE = 1000
_MOST_INVALID_LINKS = 500
_HIDDEN = "[hidden], [style*='display:none' i], [style*='display: none' i]"
_LACKS_ALT = (
    "img:not([alt], [aria-label], [aria-labelledby], [aria-hidden=true], [hidden],"
    " [role=presentation], [role=none], [width='1'], [width='0'])"
)


class Markup(NamedTuple):
    fields: dict[str, Any]  # of the page, by their stored names
    links: Links
    scripts: Scripts | None

    @property
    def text_hash(self) -> str:
        return str(self.fields["text_hash"])


class Reading(NamedTuple):
    """How to read pages."""

    agent: str
    max_links: int
    assets: bool = False
    anchors: bool = False
    text: bool = False
    extract: tuple[tuple[str, str], ...] = ()  # names and their selectors
    ignored: tuple[str, ...] = ()  # query parameters that are no part of a page's key
    routes: bool = False  # whether fragments that name a screen stay in the links
    flatten: bool = False  # whether to first drop the tags that could nest too deeply to parse


def read_html(body: bytes, url: str, content_type: str | None, how: Reading) -> Markup:
    """The steps take the tree apart as they go, so their order matters."""
    tree = parse_html(body, content_type, flatten=how.flatten)
    base_element = tree.select_one("base[href]")
    base = (base_element and resolve(base_element.attr("href") or "", url)) or url
    encoding = codec_of(tree.encoding)
    target_of = resolver(key_of(base), encoding, how.routes, how.ignored)

    fields = _read_head(tree, how.agent)
    declared = read_relations(_relations(tree), url, target_of)
    fields.update(canonical=declared.canonical, hreflang=declared.hreflang or None)
    if url.startswith("https:"):
        fields["mixed_content"] = mixed_content(tree, target_of) or None
    fields |= _read_on_request(tree, key_of(url), key_of(base), encoding, how)
    checksums = read_scripts(tree)
    tree.remove("script, style")

    found, invalid = read_links(tree, target_of, how.max_links + 1)
    text = _read_body(tree, target_of, fields)
    scripts = checksums and Scripts(*checksums, is_shell(text, len(found)))
    links = [*found.values(), *(link for link in declared.links if link["url"] not in found)]
    invalid += fields.get("invalid_links", ())
    fields.update(invalid_links=invalid[:_MOST_INVALID_LINKS] or None, has_scripts=bool(scripts))
    if how.text:
        from crawlproj.web.markdown import markdown_fields

        fields |= markdown_fields(body, content_type, base, flatten=how.flatten)
    kept, room = Links(links[: how.max_links]), _room_for_links(fields, how)
    if len(kept.packed) > room:
        kept = Links(links[: links_that_fit(links, how.max_links, room)])
    if len(kept) < len(links) or len(invalid) > _MOST_INVALID_LINKS:
        fields["cut"] = "links"
    return Markup(fields, kept, scripts)


def _read_head(tree: Document, agent: str) -> dict[str, Any]:
    directives: set[str] = set()
    description = None
    for node in tree.select("meta[name]"):
        name = (node.attr("name") or "").lower()
        if name in ("robots", agent):
            directives |= read_directives(node.attr("content") or "", agent)
        elif name == "description":
            description = description or folded(node.attr("content"), MAX_TITLE)
    title, root = tree.select_one("title:not(svg *)"), tree.root
    return {
        "title": title and folded(title.text, MAX_TITLE),
        "description": description,
        "lang": (root and folded(root.attr("lang") or root.attr("xml:lang"), MAX_LANGUAGE)) or None,
        "meta_robots": sorted(directives) or None,
    }


def _relations(tree: Document) -> Iterator[Relation]:
    for node in tree.select("link[href]"):
        rel, language = node.attr("rel") or "", node.attr("hreflang")
        yield Relation(node.attr("href") or "", rel, language, node.source_line)


def _read_on_request(
    tree: Document, url: str, base: str, encoding: str, how: Reading
) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if how.assets:
        fields |= asset_fields(page_references(tree), resolver(base, encoding))
    if how.anchors:
        anchors, target_of = read_anchors(tree), resolver(base, encoding, ignored=how.ignored)
        fields |= anchor_fields(anchors, read_fragments(tree, url, anchors, target_of))
    if how.extract:
        from crawlproj.web.extract import extracted_fields

        fields |= extracted_fields(tree, how.extract)
    return fields


def _read_body(tree: Document, target_of: Resolver, fields: dict[str, Any]) -> str:
    """Fill in the fields about what a visitor sees. Returns that text."""
    # NumPy stays out of the process that only calls this.
    from crawlproj.web.minhash import measure, without_spaces

    heading = tree.select_one("h1")
    fields["h1"] = heading and folded(heading.text.strip() or label_of(heading), MAX_TITLE)
    images = [_source_of(node) for node in tree.select("img")]
    if images:
        unnamed = dict.fromkeys(target_of(_source_of(node)) for node in tree.select(_LACKS_ALT))
        examples = [each[:1000] for each in unnamed if each][:MAX_EXAMPLES]
        fields["images_without_alt"] = examples or None
    for node in tree.select(_HIDDEN):
        # Hidden prose is a closed tab or content that a script will show; one word is a token.
        if len(node) == 1 and len(node.text.split(maxsplit=1)) == 1:
            node.extract()
    text = tree.text
    # An image counts by its file name: cache breakers change its query, and staging its host.
    shown = text + "".join(source.partition("?")[0].rpartition("/")[2] for source in images)
    fields["text_hash"] = sha256(without_spaces(shown.encode())).hexdigest()[:32]
    tree.remove("nav, aside, footer")
    main = tree.select_one("main") or tree
    fields["words"], fields["minhash"] = measure(" ".join(main.strings).encode())
    return text


def _source_of(image: Element) -> str:
    return image.attr("data-src") or image.attr("src") or ""


def _room_for_links(fields: dict[str, Any], how: Reading) -> int:
    """Only the fields that are read on request can be large."""
    if how.assets or how.anchors or how.text or how.extract:
        return max(MAX_LINK_BYTES - len(bson.encode(fields)), 0)
    return MAX_LINK_BYTES
