"""The exact counters of a pass, from its pages."""

from collections import Counter
from typing import TYPE_CHECKING

from crawlproj.store.connection import Document
from crawlproj.store.loops import mark_redirect_loops
from crawlproj.store.pages import is_counter_of_pages

if TYPE_CHECKING:
    from crawlproj.store.crawl import CrawlStore

# The counters of pages that make a pass incomplete, with the gap that each stands for.
GAPS_OF_PAGES = {
    "unverified_inside": "unverified",
    "blocked_inside": "blocked",
    "seeds_unread": "seed",
}


async def count_pass(store: CrawlStore, meta: Document) -> Counter[str]:
    """The exact counters of a pass that has nothing left to do. Notes the gaps that they show."""
    number = meta["pass"]
    counters = await store.pages.tally(number)
    if counters["redirects"]:
        await mark_redirect_loops(store.pages.table, number)
        counters = await store.pages.tally(number)
    if gaps := [gap for name, gap in GAPS_OF_PAGES.items() if counters[name]]:
        await store.meta.note_gaps(number, gaps)
        meta["gaps"] += gaps
    others = {name: n for name, n in meta["counters"].items() if not is_counter_of_pages(name)}
    return counters + Counter(others)
