"""What a run says when it ends, and whether it did its job."""

from collections import Counter
from collections.abc import Iterator

from crawlproj.display.coverage import coverage_lines
from crawlproj.display.terminal import program
from crawlproj.display.traps import trap_lines
from crawlproj.errors import CrawlError
from crawlproj.store.connection import Document
from crawlproj.store.meta import BUDGET_SPENT, FINISHED
from crawlproj.store.outcomes import BUDGETS, why_incomplete

_PERMIT = "-a permit=REGEX or -a writes=allow"
_COUNTED = ("ok", "redirects", "broken", "blocked", "unverified")
# For each reason in `pages.skipped`: what happened, and what would allow it.
_REFUSALS = {
    "robots": ("disallowed by robots.txt", "-a robots=ignore, on your own site"),
    "private": ("on a private address", "-a private=CIDR"),
    "action": ("taken for an action, such as log out or delete", _PERMIT),
    "trap": ("taken for a crawler trap", "-s CRAWL_TRAP_PATIENCE=0, or a higher one"),
    "type": ("of an unwanted type", "-a types and -a deny_types"),
    "url_length": ("too long", "-s URLLENGTH_LIMIT"),
    "redirects": ("behind too many redirects", "-s REDIRECT_MAX_TIMES"),
    "middleware": ("ignored by a middleware of yours", "see `pages.rule`"),
    "challenged": ("behind a bot challenge", "ask the site to admit the crawler"),
}


_NOTES = {
    "cut": "cut at a limit on size, links, nesting or scrolling (see `pages.cut`)",
    "invalid_links": "pages with links that are no URL (query CRAWL broken)",
    "unloaded": "pages rendered without one of their scripts or API calls (see `pages.unloaded`)",
    "nofollow": "pages say nofollow, so their links were not followed (-a robots=ignore)",
    "dropped": "pages dropped by a pipeline or spider middleware of yours",
    "sitemaps_cut": "sitemaps cut (-s CRAWL_SITEMAP_BYTES, -s CRAWL_SITEMAP_DEPTH)",
}


def pages_in(counters: Counter[str]) -> int:
    return sum(counters[name] for name in _COUNTED)


def summary(name: str, place: str, meta: Document, seconds: float, reason: str) -> Iterator[str]:
    counters: Counter[str] = Counter(meta["counters"])
    state = meta["state"] if meta["state"] in (FINISHED, BUDGET_SPENT) else "stopped"
    yield (
        f"{name}: pass {meta['pass']} {state} after {seconds:.1f} s, "
        f"with {pages_in(counters):,} pages and {counters['links']:,} links."
    )
    yield "  " + ", ".join(
        f"{counters[kind]:,} {kind}" for kind in _COUNTED if counters[kind] or kind in _COUNTED[:3]
    )
    if meta.get("coverage", {}).get("pass") == meta["pass"]:
        yield from (f"  {line}" for line in coverage_lines(meta["coverage"]))
    elif meta["kind"] == "states" or counters["states"]:
        yield f"  {counters['states']:,} states, {counters['transitions']:,} transitions"
    if "profile" in meta["options"]:
        documents, invalid = counters["documents"], counters["documents_invalid"]
        yield f"  {documents:,} documents: {documents - invalid:,} valid, {invalid:,} invalid"
    for name_of_count, what in _NOTES.items():
        if counters[name_of_count]:
            yield f"  {counters[name_of_count]:,} {what}"
    yield from _writes(meta)
    if meta["pass"] > 1:
        yield "  " + ", ".join(f"{counters[kind]:,} {kind}" for kind in ("new", "changed", "gone"))
    for skipped, (what, remedy) in _REFUSALS.items():
        if number := counters[f"skipped_{skipped}"]:
            yield f"  {number:,} skipped: {what} ({remedy})"
        if skipped == "trap":
            yield from trap_lines(meta.get("traps", []), number)
        if skipped == "action":
            for rule in meta.get("actions", ()):
                yield f"    {rule['pages']:,} because {rule['_id']}, such as {rule['example']}"
    if state != "stopped" and (missing := why_incomplete(meta)):
        yield f"  Incomplete: {'; '.join(missing)}."
    if state == BUDGET_SPENT:
        budget = next((gap for gap in meta["gaps"] if gap in BUDGETS), "pages")
        yield f"  More is queued: raise -a {budget} to go on with this pass."
    elif state == "stopped":
        cause = "The time limit is reached. " if reason == "time_limit" else ""
        yield f"  {cause}Run the same command to resume."
    yield f"Data: MongoDB database {name} in {place}"
    yield f"Next: {program()} report {name} -o report.html    or, for a URI:    {program()} db"


def _writes(meta: Document) -> Iterator[str]:
    for name, heading in (
        ("held_back", f"Writes held back ({_PERMIT}):"),
        ("sent", "Writes sent:"),
    ):
        endpoints, total = meta.get(name, ((), 0))
        if endpoints:
            yield f"  {heading}"
            yield from (f"    {endpoint}" for endpoint in endpoints)
        if total > len(endpoints):
            yield f"    and {total - len(endpoints):,} more (query CRAWL writes)"
    for tripwire in meta.get("tripwires", ()):
        yield f"  {tripwire['url']} answered like an action."
        yield f"    Links of its shape are held back: {tripwire['shape']} (-a permit=REGEX)"


def verdict(meta: Document, failed_seed: Document | None) -> CrawlError | None:
    """Why an ended pass did not do its job, if it did not."""
    counters: Counter[str] = Counter(meta["counters"])
    if meta["state"] not in (FINISHED, BUDGET_SPENT):
        return None
    if 2 * counters["skipped_challenged"] > pages_in(counters):
        return CrawlError("most requests met a bot challenge, which crawlproj does not work around")
    if counters["seeds_fetched"] or counters["sitemap_seeds"] or failed_seed is None:
        return None
    if failed_seed["redirect_to"] and meta["state"] == BUDGET_SPENT:
        return None
    if (failed_seed["status"] or 0) >= 400 and not failed_seed["skipped"]:
        cause = f"status {failed_seed['status']}"
    elif failed_seed["skipped"]:
        what, remedy = _REFUSALS[failed_seed["skipped"]]
        cause = f"{failed_seed.get('rule') or what} ({remedy})"
    else:
        cause = failed_seed["error"] or "it redirects to a page that was not read"
    return CrawlError(f"no seed could be fetched: {failed_seed['url']}: {cause}")
