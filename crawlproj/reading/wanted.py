"""What a run's arguments ask to have read from each response."""

from typing import TYPE_CHECKING

from crawlproj.errors import UsageError
from crawlproj.items import Page
from crawlproj.store.entries import ASSET
from crawlproj.web.html import Reading
from crawlproj.web.urls import extension_of

if TYPE_CHECKING:
    from crawlproj.config.options import Options
    from crawlproj.frontier.window import Visit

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
