"""The verdicts: what became of a URL, and whether a pass saw all that it set out to."""

from collections.abc import Mapping
from typing import Any

OK = "ok"
REDIRECT = "redirect"
BROKEN = "broken"
BLOCKED = "blocked"
SKIPPED = "skipped"
UNVERIFIED = "unverified"
OUTCOMES = (OK, REDIRECT, BROKEN, BLOCKED, SKIPPED, UNVERIFIED)

CHALLENGED = "challenged"
_FOR_CRAWLERS = (429, 999)
# On the crawled site these are faults to mend. Elsewhere they mostly mean "no robots".
_FOR_STRANGERS = (401, 403)

BUDGETS = ("pages", "host_pages", "depth", "states", "clicks")
# What a pass can leave out, by its name in `meta.gaps`.
GAPS = {
    "pages": "the budget of -a pages is spent",
    "host_pages": "the budget of -a host_pages is spent",
    "states": "the budget of -a states is spent",
    "clicks": "the budget of -a clicks is spent",
    "seed": "a seed could not be read",
    "sitemap": "a sitemap could not be read",
    "rendering": "a page that needs the browser could not be rendered",
    "browser": "Chromium could not start, so no page was rendered",
    "error": "an application could not be explored",
    "controls": "some controls were seen, but could not be reached again to be fired",
    "nofollow": "a seed says nofollow, so its links were not followed (-a robots=ignore)",
    "unverified": "some URLs in scope are unverified (query CRAWL unverified)",
    "blocked": "the site turned the crawler away from some pages",
    "loss": "most of the site was lost at once, which the next pass must confirm",
}


def outcome_of(page: Mapping[str, Any]) -> str:
    """The one place that decides `pages.outcome`."""
    status = page["status"]
    if page["skipped"]:
        return BLOCKED if page["skipped"] == CHALLENGED else SKIPPED
    if page.get("inconclusive"):
        return UNVERIFIED
    if status in _FOR_CRAWLERS or (status in _FOR_STRANGERS and page.get("outside")):
        return BLOCKED
    if status is None or status >= 400:
        return BROKEN
    if status >= 300:
        return BROKEN if page["error"] else REDIRECT
    return UNVERIFIED if page["error"] else OK  # we did not get to see all of it


def why_incomplete(meta: Mapping[str, Any]) -> list[str]:
    """What the last pass is missing, in words for the user. Empty for a complete one."""
    reasons = [GAPS.get(gap, gap) for gap in meta.get("gaps", ())]
    if meta["state"] in ("seeding", "running"):
        return [f"pass {meta['pass']} is unfinished", *reasons]
    if meta["state"] == "budget spent" and set(meta.get("gaps", ())).isdisjoint(BUDGETS):
        return [GAPS["pages"], *reasons]
    return reasons
