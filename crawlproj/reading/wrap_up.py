"""The checks that need every page of a pass: missing anchors, and soft 404s."""

import asyncio
from secrets import token_hex
from typing import TYPE_CHECKING

from scrapy.exceptions import IgnoreRequest

from crawlproj.fetch.tickets import Purpose, Ticket, request_with
from crawlproj.items import Page
from crawlproj.store.anchors import AnchorCheck
from crawlproj.store.entries import RENDER, UNLINKED, Lead
from crawlproj.store.scan import scan
from crawlproj.web.soft_404 import COMPARED_FIELDS, PROBE_NAME, is_soft_404, tells_nothing
from crawlproj.web.urls import folder_of, host_of, origin_of, path_and_query

if TYPE_CHECKING:
    from crawlproj.frontier.interface import Frontier
    from crawlproj.reading.reader import Reader
    from crawlproj.runtime.run import Run
    from crawlproj.store.connection import Document, Table

MOST_PROBED = 20
_PROBE_SECONDS = 15  # a host that is paused, or slow, must not hold up the end of the pass
_PROBE_HOPS = 3
_IN_BROWSER = Lead(2 * UNLINKED - 1, frozenset({RENDER}))


async def wrap_up(run: Run, frontier: Frontier, reader: Reader) -> bool:
    """Call this when the frontier has run dry. Returns whether it has queued more to do."""
    options = run.options
    if "anchors" in options.check and options.render != "never":
        misses = AnchorCheck(frontier.store.pages.table).misses()
        frontier.intake.add({miss.page async for miss in misses if not miss.confirmed}, _IN_BROWSER)
        if frontier.intake.pending:
            return True
    if options.kind == "links":
        await _find_soft_404s(run, frontier, reader)
    return False


async def _find_soft_404s(run: Run, frontier: Frontier, reader: Reader) -> None:
    store, number = frontier.store, frontier.pass_number
    if (await store.meta.current()).get("probed_pass") == number:
        return
    query = {"pass": number, "depth": 0, "status": 200, "text_hash": {"$type": "string"}}
    pages = await store.pages.table.find(query, (*COMPARED_FIELDS, "ip"), limit=MOST_PROBED)
    seeds = {origin_of(page["url"]): page for page in pages}
    answers = await asyncio.gather(*(_probe(run, reader, seed) for seed in seeds.values()))
    probed = []
    for (origin, seed), answer in zip(seeds.items(), answers, strict=True):
        if answer and not tells_nothing(answer, seed):
            await _mark(store.pages.table, answer, seed, number)
            probed.append(origin)
    await store.meta.set(probed=probed, probed_pass=number)


async def _probe(run: Run, reader: Reader, seed: Document) -> Page | None:
    """The site's answer to a URL beside the seed that cannot exist, unless it gave none."""
    name = PROBE_NAME + token_hex(6)
    url = origin_of(seed["url"]) + folder_of(seed["url"]) + name
    for _ in range(_PROBE_HOPS):
        ticket = Ticket(Purpose.PROBE, seed["ip"], body_limit=reader.limit_for_page)
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                response = await run.crawler.engine.download_async(request_with(ticket, url))
        except IgnoreRequest, TimeoutError:
            return None
        answer = Page(url, None, None)
        await reader.read(response, answer, None)
        if answer.keeps_content or answer["error"]:
            return None
        # A redirect that only adds a slash or a language says nothing yet.
        if not answer["redirect_to"] or name not in path_and_query(answer["redirect_to"])[0]:
            return answer
        url = answer["redirect_to"]
    return None


async def _mark(pages: Table, answer: Page, seed: Document, pass_number: int) -> None:
    site: Document = {"host": host_of(seed["url"]), "gone": False, "check_only": False}
    if pass_number > 1:
        await pages.update({**site, "soft_404": True}, {"$set": {"soft_404": None}})
    if answer["redirect_to"] or answer["text_hash"]:
        healthy = {**site, "status": {"$lt": 400}, "pass": pass_number}
        async for batch in scan(pages, healthy, {name: _or_null(name) for name in COMPARED_FIELDS}):
            if ids := [page["_id"] for page in batch if is_soft_404(page, answer, seed)]:
                await pages.update({"_id": {"$in": ids}}, {"$set": {"soft_404": True}})


def _or_null(name: str) -> Document:
    """Pages that an earlier version stored lack some fields."""
    return {"$ifNull": [f"${name}", None]}
