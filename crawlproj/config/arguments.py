"""The spiders' arguments. Parsing and `crawl --help` both read these definitions."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from crawlproj.config import parsers
from crawlproj.config.parsers import boolean, choice, css_selector, pattern, seconds, whole_number
from crawlproj.config.seeds import Seeds
from crawlproj.web.networks import Network

if TYPE_CHECKING:
    from crawlproj.config.profile import Profile

_FOLLOWING = ("links", "harvest")
_CLICKING = ("states",)


class Argument(NamedTuple):
    default: object
    parse: Callable[[str], object]
    meaning: str
    example: str
    kinds: tuple[str, ...]  # the spiders that take it, if not all do


def _argument(
    default: Any,
    parse: Callable[[str], object],
    meaning: str,
    example: str,
    kinds: tuple[str, ...] = (),
) -> Any:
    definition = Argument(default, parse, meaning, example, kinds)
    return field(default=default, repr=False, metadata=definition._asdict())


@dataclass(kw_only=True)
class Arguments:
    """One field per argument; docs/arguments.md has the details."""

    seeds: Seeds | None = _argument(
        None,
        Seeds,
        "URLs, or a file of them: a list, a sheet or a saved page",
        "https://example.org",
    )
    crawl: str = _argument(
        "",
        parsers.crawl_name,
        "Its name and database. Without it, the seed's host and a hash",
        "docs",
    )
    scope: str = _argument(
        "host",
        choice("prefix", "host", "domain", "web"),
        "How far from a seed: prefix, host, domain or web",
        "prefix",
    )
    allow: re.Pattern[str] | None = _argument(
        None, pattern, "Only URLs that match this regular expression", "/blog/"
    )
    deny: re.Pattern[str] | None = _argument(
        None, pattern, "No URLs that match this regular expression", "/tags?/"
    )
    extensions: tuple[str, ...] = _argument(
        (), parsers.words, "Only URLs with these extensions, or none", "html,php"
    )
    deny_extensions: tuple[str, ...] = _argument(
        (), parsers.words, "No URLs with these extensions", "pdf,zip"
    )
    types: tuple[str, ...] = _argument(
        (), parsers.media_types, "Read only responses of these MIME types", "text/html"
    )
    deny_types: tuple[str, ...] = _argument(
        (), parsers.media_types, "Read no responses of these MIME types", "image/*"
    )
    depth: int | None = _argument(None, whole_number(0), "Most links from a seed", "3", _FOLLOWING)
    pages: int | None = _argument(None, whole_number(1), "Most pages in a pass", "1000")
    host_pages: int | None = _argument(
        None, whole_number(1), "Most pages of each host in a pass", "100"
    )
    time_limit: float | None = _argument(None, seconds, "Stop, resumably, after this long", "15m")
    order: str = _argument(
        "breadth",
        choice("breadth", "depth", "best"),
        "breadth or depth first; harvest also has best",
        "depth",
        _FOLLOWING,
    )
    ascend: bool = _argument(
        False, boolean, "Also try each page's parent folders", "true", _FOLLOWING
    )
    sitemaps: bool = _argument(True, boolean, "Read the site's sitemaps", "false", _FOLLOWING)
    delay: float = _argument(0.25, seconds, "Least seconds between requests to one IP address", "1")
    connections: int = _argument(
        4, whole_number(1), "Most requests in flight to one IP address", "8"
    )
    private: tuple[Network, ...] = _argument(
        (), parsers.networks, "Private networks that links may lead into", "10.0.0.0/8"
    )
    robots: str = _argument(
        "obey",
        choice("obey", "ignore"),
        "obey robots.txt and nofollow, or ignore them on your own site",
        "ignore",
    )
    writes: str = _argument(
        "block",
        choice("block", "allow"),
        "block or allow requests that may change the site",
        "allow",
    )
    permit: re.Pattern[str] | None = _argument(
        None, pattern, "URLs that pass despite writes=block", "/graphql"
    )
    revisit: str = _argument(
        "uniform",
        choice("uniform", "proportional"),
        "Check pages again: uniform, or proportional to their changes",
        "proportional",
        _FOLLOWING,
    )
    bodies: bool = _argument(False, boolean, "Keep response bodies and headers", "true")
    check: tuple[str, ...] = _argument(
        (), parsers.checks, "Also check external links, assets, anchors, or all", "all", _FOLLOWING
    )
    ignore_params: tuple[str, ...] = _argument(
        (), parsers.names, "Query parameters that make no other page", "sort,ref", _FOLLOWING
    )
    text: bool = _argument(
        False, boolean, "Store each page's main content as Markdown", "true", _FOLLOWING
    )
    extract: dict[str, str] | None = _argument(
        None,
        parsers.selectors,
        "Fields to store: NAME=SELECTOR pairs, parted by ;",
        "price=.price::text",
        _FOLLOWING,
    )
    expand: str | None = _argument(
        None, css_selector, "What to click for as long as that adds links", ".load-more", _FOLLOWING
    )
    render: str = _argument(
        "auto",
        choice("auto", "never", "always"),
        "Run pages in Chromium: auto, never or always",
        "never",
        _FOLLOWING,
    )
    storage_state: dict[str, Any] | None = _argument(
        None, parsers.storage_state, "A browser login, as Playwright saves it", "login.json"
    )
    states: int = _argument(1000, whole_number(1), "Most states in a pass", "200", _CLICKING)
    clicks: int = _argument(
        10_000, whole_number(1), "Most controls tried in a pass", "2000", _CLICKING
    )
    explore: str = _argument(
        "new", choice("new", "all"), "In each state, try the new controls or all", "all", _CLICKING
    )
    rows: int = _argument(
        3, whole_number(1), "How many of a list's like rows are tried", "10", _CLICKING
    )
    avoid: str | None = _argument(
        None, css_selector, "Elements never to touch", ".danger", _CLICKING
    )
    ignore: str | None = _argument(
        None, css_selector, "Elements that are no part of a state", ".clock", _CLICKING
    )
    inputs: dict[str, Any] | None = _argument(
        None, parsers.json_object, "A JSON file of values for form fields", "inputs.json", _CLICKING
    )
    screenshots: bool = _argument(False, boolean, "Keep a JPEG of each state", "true", _CLICKING)
    profile: Profile | None = _argument(
        None,
        parsers.profile,
        "What to collect: xquery, sparql or a TOML file",
        "xquery",
        ("harvest",),
    )


def arguments_of(kind: str) -> dict[str, Argument]:
    defined = {each.name: Argument(**each.metadata) for each in fields(Arguments)}
    return {name: each for name, each in defined.items() if kind in (each.kinds or (kind,))}
