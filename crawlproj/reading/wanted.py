"""What a run's arguments ask to have read from each response, and whether a stored page has it."""

from __future__ import annotations

from collections.abc import Mapping
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from crawlproj.errors import UsageError
from crawlproj.items import Page
from crawlproj.store.entries import ASSET
from crawlproj.web.html import Reading
from crawlproj.web.urls import extension_of

if TYPE_CHECKING:
    from crawlproj.config.options import Options
    from crawlproj.frontier.window import Visit

STYLE_SHEET = "text/css"

_ADDED_LATER = ("fence", "inlinks", "pagerank", "component", "documents", "relevance")
_NO_STYLE_SHEETS = frozenset(
    "png jpg jpeg gif webp avif svg ico bmp js mjs json wasm xml rss atom webmanifest pdf "  # noqa: SIM905
    "woff woff2 ttf otf eot mp4 webm ogg ogv mov mp3 m4a wav vtt".split()
)


def reading_for(options: Options, agent: str, max_links: int) -> Reading:
    return Reading(
        agent,
        max_links,
        assets="assets" in options.check,
        anchors="anchors" in options.check,
        text=options.text,
        ignored=options.ignore_params,
        extract=tuple((options.extract or {}).items()),
    )


def wanted_parts(options: Options) -> list[str]:
    """The optional parts that this run reads, as `pages.read_with` names them."""
    parts: list[str] = [kind for kind in ("assets", "anchors") if kind in options.check]
    if options.text:
        parts.append("text")
    if options.extract:
        digest = sha256(repr(sorted(options.extract.items())).encode())
        parts.append(f"extract {digest.hexdigest()[:12]}")
    return parts


def lacks_a_part(page: Mapping[str, Any], options: Options) -> bool:
    """Whether a stored page must be read again, even if it has not changed."""
    parts = page.get("read_with")
    if parts is None:  # it was not read, or by a version that stored fewer fields
        return page["content_type"] in ("text/html", "application/xhtml+xml", STYLE_SHEET) or bool(
            page.get("fingerprint")
        )
    if page["text_hash"] is None:
        is_style_sheet = page["content_type"] == STYLE_SHEET
        return is_style_sheet and "assets" in options.check and "assets" not in parts
    return not set(parts).issuperset(wanted_parts(options))


def is_asset(visit: Visit | None) -> bool:
    return visit is not None and ASSET in visit.entry.lead.marks


def needs_body(visit: Visit, options: Options) -> bool:
    """Whether a URL that is only checked needs GET: to keep its body, or to read its CSS."""
    return is_asset(visit) and (
        options.bodies or extension_of(visit.entry.url) not in _NO_STYLE_SHEETS
    )


def refuse_clashing_names(options: Options) -> None:
    """A table export has one column for each extracted name, beside the page's own."""
    ours = {*Page("http://host/", None, None), *_ADDED_LATER}
    for name in options.extract or ():
        if name.lower() in ours:
            raise UsageError(
                f"extract: pages have a field {name.lower()} already: "
                f"choose another name, such as my_{name}"
            )
