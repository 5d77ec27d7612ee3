"""Resolves the references in a page to keys, through a cache that pages share."""

import re
from collections.abc import Callable
from typing import NamedTuple

from crawlproj.web.urls import folder_of, key_of, origin_of, resolve

Resolver = Callable[[str], str | None]

_MOST_CACHED = 50_000
_MOST_BASES = 4096
_LONGEST_CACHED = 500
# Cloudflare puts this in place of a mailto: link, and its script puts the address back.
_HIDDEN_EMAIL = "/cdn-cgi/l/email-protection"
_NAMES_A_WEB_HOST = re.compile(r"\s*(?:https?:|[/\\]{2})", re.IGNORECASE)


class _Rules(NamedTuple):
    encoding: str
    routes: bool
    ignored: tuple[str, ...]


def resolver(
    base: str, encoding: str = "utf-8", routes: bool = False, ignored: tuple[str, ...] = ()
) -> Resolver:
    """Resolves against the shortest base that gives the same result, so pages share a cache."""
    if _Targets.added > _MOST_CACHED or len(_caches) > _MOST_BASES:
        _caches.clear()
        _Targets.added = 0
    root, rules = origin_of(base) + "/", _Rules(encoding, routes, ignored)
    from_root, from_folder = _shared(root, rules), _shared(root[:-1] + folder_of(base), rules)
    from_page = _Targets(base, rules)

    def target_of(reference: str) -> str | None:
        if "#" in reference and not routes:  # an index links to many places in each page
            reference = reference[: reference.index("#") + 1]
        first = reference[:1]
        if first == "/":
            return from_root[reference]
        if reference.startswith(("http://", "https://")):
            return from_root[reference]
        if (first.isalnum() or first == ".") and ":" not in reference:
            return from_folder[reference]
        return from_page[reference]

    return target_of


def _shared(base: str, rules: _Rules) -> _Targets:
    if (targets := _caches.get((base, rules))) is None:
        targets = _caches[base, rules] = _Targets(base, rules)
    return targets


def is_invalid(reference: str) -> bool:
    """Whether a reference sets out to be an http(s) URL, but no browser could follow it."""
    return bool(_NAMES_A_WEB_HOST.match(reference)) and not resolve(reference, "http://base/")


class _Targets(dict[str, str | None]):
    """The keys that references lead to from one base."""

    added = 0  # to all of them, since the caches were last cleared

    def __init__(self, base: str, rules: _Rules) -> None:
        self._base, self._rules = base, rules

    def __missing__(self, reference: str) -> str | None:
        encoding, routes, ignored = self._rules
        url = resolve(reference, self._base, encoding)
        key = url and key_of(url, routes=routes, ignored=ignored)
        if key and key.endswith(_HIDDEN_EMAIL):
            key = None
        if len(reference) + len(self._base) < _LONGEST_CACHED:
            self[reference] = key
            _Targets.added += 1
        return key


_caches: dict[tuple[str, _Rules], _Targets] = {}
