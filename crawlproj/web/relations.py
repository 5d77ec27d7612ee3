"""What a page declares about other URLs, in `<link>` elements or in its headers."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawlproj.web.links import MAX_LINK_TEXT, Link
from crawlproj.web.targets import Resolver

MAX_LANGUAGE = 35
_MOST_ALTERNATES = 500
_LONGEST_REFERENCE = 8192
_FOLLOWED = frozenset({"next", "prev", "previous", "canonical"})

_REFRESH = re.compile(r"\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:(['\"])(.*?)(?:\1|$)|(.+))", re.I)
# RFC 8288. A comma parts links only outside brackets and quotes. The bound on a quoted string
# keeps a header of unclosed quotes from taking quadratic time.
_LINK_VALUE = re.compile(r"""<([^<>]*)>((?:[^,"<]|"(?:[^"\\]|\\.){0,500}")*)""")
_PARAMETER = re.compile(r""";\s*([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.){0,500})"|([^;\s]*))""")


class Relation(NamedTuple):
    reference: str
    rel: str
    language: str | None
    line: int | None = None


class Declared(NamedTuple):
    canonical: str | None
    hreflang: list[dict[str, str]]
    links: list[Link]


def refresh_target(value: str) -> str | None:
    """The reference in a `Refresh` header, or in the meta tag that stands for one."""
    refresh = _REFRESH.match(value)
    return (refresh[2] or refresh[3]) if refresh else None


def header_relations(value: str) -> Iterator[Relation]:
    """Those of a `Link` header. One with an `anchor` is about another resource."""
    for reference, rest in _LINK_VALUE.findall(value):
        pairs = [(name.lower(), quoted or bare) for name, quoted, bare in _PARAMETER.findall(rest)]
        parameters = dict(reversed(pairs))  # the first of a name counts
        if not parameters.get("anchor"):
            yield Relation(reference, parameters.get("rel", ""), parameters.get("hreflang"))


def read_relations(relations: Iterable[Relation], url: str, target_of: Resolver) -> Declared:
    canonical = None
    hreflang: list[dict[str, str]] = []
    links: dict[str, Link] = {}
    for reference, rel, language, line in relations:
        kinds = rel.lower().split()
        language = language if "alternate" in kinds else None
        if not (language or _FOLLOWED.intersection(kinds)) or len(reference) > _LONGEST_REFERENCE:
            continue
        if not reference.strip() or (target := target_of(reference)) is None:
            continue
        if "canonical" in kinds:
            canonical = canonical or target
        if language and len(hreflang) < _MOST_ALTERNATES:
            hreflang.append({"lang": language.strip()[:MAX_LANGUAGE], "url": target})
        if target != url and target not in links:
            rel = " ".join(kinds)[:MAX_LINK_TEXT]
            links[target] = {"url": target, "text": "", "rel": rel, "declared": True}
            if line:
                links[target]["line"] = line
    return Declared(canonical, hreflang, list(links.values()))
