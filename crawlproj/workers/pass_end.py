"""The verdicts that only a whole pass can give: loops, losses, and what it left out."""

from collections import Counter

from crawlproj.config.options import Options
from crawlproj.store.connection import Document
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.meta import BUDGET_SPENT, FINISHED
from crawlproj.store.outcomes import BUDGETS
from crawlproj.store.tally import count_pass


async def judge_pass(
    store: CrawlStore, meta: Document, options: Options, *, budget_spent: bool
) -> tuple[str, Counter[str]]:
    """The state and the counters to end a pass with. Several workers may do this at once."""
    if budget_spent:
        await store.meta.note_gaps(meta["pass"], ["pages"])
        meta["gaps"].append("pages")
    counters = await count_pass(store, meta)
    if meta["pass"] > 1 and await _settle_losses(store, meta, options):
        counters = await count_pass(store, meta)
    if budget_spent:
        counters["queued"] = max(1, meta["counters"].get("queued", 0))
    return BUDGET_SPENT if set(meta["gaps"]) & set(BUDGETS) else FINISHED, counters


async def _settle_losses(store: CrawlStore, meta: Document, options: Options) -> bool:
    """Mark what is gone, or take back a loss that is too large to believe. True if either was."""
    losses, gaps = store.losses(meta["pass"]), set(meta["gaps"])
    # A seed that is lost with its site is part of that loss, and no excuse for it.
    unreached = None if gaps & set(BUDGETS) else await losses.unreached(options.depth)
    hosts = meta.get("lost_hosts") or await losses.lost_sites(unreached)
    confirmed = set(meta.get("lost_before", ()))
    if doubted := [host for host in hosts if host not in confirmed]:
        await store.meta.set(lost_hosts=hosts)
        await store.meta.note_gaps(meta["pass"], ["loss"])
        meta["gaps"].append("loss")
        await losses.restore(doubted)
        return True
    if unreached and not (gaps - {"seed"} if hosts else gaps):
        await losses.mark_gone(unreached)
        return True
    return False
