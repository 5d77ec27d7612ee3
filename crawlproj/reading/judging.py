"""Shows each page that has been fetched to the trap detector, and keeps its verdict."""

from functools import partial

from scrapy.http import HtmlResponse, Response

from crawlproj.fetch.handler import header
from crawlproj.frontier.traps import FRUITFUL, Sighting, TrapDetector
from crawlproj.frontier.window import Visit
from crawlproj.items import Page
from crawlproj.reading.parsers import Parsers
from crawlproj.reading.sandbox import TooCostly
from crawlproj.store.connection import Document
from crawlproj.web.evidence import Evidence, read_evidence
from crawlproj.web.links import Links

_RENDERED = "text/html; charset=utf-8"


class PageJudge:
    def __init__(self, traps: TrapDetector, parsers: Parsers, parse_seconds: float) -> None:
        self._traps = traps
        self._parsers = parsers
        self._parse_seconds = parse_seconds

    async def judge(self, visit: Visit, page: Page, response: Response) -> None:
        url, lead = page["url"], visit.entry.lead
        if page["check_only"] or page["skipped"] or page["status"] >= 400:
            return
        links = Links.of(page["links"]).urls
        if links == page.judged_links:  # before it was rendered
            return
        page.judged_links = links
        earlier = _earlier_verdict(page, links, visit.stored) if visit.stored else None
        if page.keeps_content and not earlier:
            return
        is_html = page["status"] < 300 and isinstance(response, HtmlResponse)
        if is_html and not earlier and self._traps.passes_unseen(url, lead, links):
            page["fingerprint"] = FRUITFUL
        elif earlier or is_html:
            closely = partial(self._read_closely, page, response)
            sighting = Sighting(url, lead, links, page["minhash"], closely, earlier)
            page["fingerprint"] = await self._traps.judge(sighting)
        else:
            self._traps.note_other(url, lead)

    async def _read_closely(self, page: Page, response: Response) -> Evidence | None:
        content_type = _RENDERED if page["rendered"] else header(response, b"Content-Type")
        try:
            return await self._parsers.call(
                self._parse_seconds, read_evidence, response.body, page["url"], content_type
            )
        except TooCostly:
            return None


def _earlier_verdict(page: Page, links: list[str], stored: Document) -> str | None:
    """The stored verdict, if the page shows what it did then. Format 1 has a list in its place."""
    verdict = stored.get("fingerprint")
    if not isinstance(verdict, str):
        return None
    if page.keeps_content:
        return verdict
    if any(page[name] != stored.get(name) for name in ("text_hash", "rendered_hash")):
        return None
    return verdict if links == [link["url"] for link in stored["links"]] else None
