"""Finds the redirects that never reach a page. No single hop shows that."""

from crawlproj.store.connection import Document, Table
from crawlproj.store.ids import guid
from crawlproj.store.outcomes import BROKEN, REDIRECT

LOOP = "a redirect loop"
_BATCH = 5000


async def mark_redirect_loops(pages: Table, pass_number: int) -> None:
    """Call broken each redirect of a pass that is in a loop, or leads into one."""
    redirects: Document = {"pass": pass_number, "redirect_to": {"$ne": None}}
    query: Document = {**redirects, "outcome": REDIRECT}
    while rows := await pages.find(query, ["redirect_to"], sort=[("_id", 1)], limit=_BATCH):
        query["_id"] = {"$gt": rows[-1]["_id"]}
        targets = {row["_id"]: guid(row["redirect_to"]) for row in rows}
        wanted = set(targets.values()) - targets.keys()
        while wanted:
            hops = await pages.find({**redirects, "_id": {"$in": list(wanted)}}, ["redirect_to"])
            targets.update((hop["_id"], guid(hop["redirect_to"])) for hop in hops)
            wanted = {targets[hop["_id"]] for hop in hops} - targets.keys()
        if looping := [row["_id"] for row in rows if _never_arrives(row["_id"], targets)]:
            await pages.update(
                {"_id": {"$in": looping}}, {"$set": {"error": LOOP, "outcome": BROKEN}}
            )


def _never_arrives(page: bytes, targets: dict[bytes, bytes]) -> bool:
    seen = set()
    while page in targets and page not in seen:
        seen.add(page)
        page = targets[page]
    return page in seen
