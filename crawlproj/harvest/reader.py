"""Reads a response as a page, and yields the documents in it as items."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from scrapy.http import HtmlResponse, Response

from crawlproj.config.profile import Profile
from crawlproj.config.validators import Verdict
from crawlproj.fetch.handler import TOO_LARGE, UNREAD, header
from crawlproj.harvest.candidates import Candidate, Findings, find_in_file, find_in_page
from crawlproj.harvest.judge import Judge
from crawlproj.harvest.relevance import HOLDS_DOCUMENTS, ON_TOPIC, REFERENCE
from crawlproj.items import HarvestedDocument, Page
from crawlproj.reading.parsers import Parsers
from crawlproj.reading.reader import Reader
from crawlproj.reading.sandbox import TooCostly
from crawlproj.runtime.run import Run
from crawlproj.store.connection import Document
from crawlproj.store.documents import BLOCK, MAX_REFERENCES, document_id
from crawlproj.web.html import Markup
from crawlproj.web.links import MAX_LINK_TEXT, Link
from crawlproj.web.responses import SNIFFED_BYTES, matches_type
from crawlproj.web.urls import resolve_key

BodyLimit = Callable[[str | None, bytes], int]

_NOT_TEXT = ("image/*", "audio/*", "video/*", "font/*", "application/pdf")
# Fetching far ahead of the parser would spend the budget before the better links are known.
_MAX_UNPARSED_PAGES = 16


class HarvestReader(Reader):
    def __init__(self, run: Run, parsers: Parsers, profile: Profile) -> None:
        super().__init__(run, parsers)
        self.judge = Judge(run, profile)
        self._profile = profile
        self._run = run
        self._unparsed = 0

    @property
    def is_saturated(self) -> bool:
        return self._unparsed > _MAX_UNPARSED_PAGES or self.judge.is_saturated

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        self._unparsed += 1
        try:
            yield
        finally:
            self._unparsed -= 1

    def limit_for_document(
        self, url: str, usual: BodyLimit, media: str | None, start: bytes
    ) -> int:
        """The usual limit on a body, raised for one that may be a document."""
        wanted = self._passes_type(media) and self._may_be_text(url, media, start)
        return max(usual(media, start), self._profile.max_bytes if wanted else 0)

    def _may_be_text(self, url: str, media: str | None, body: bytes) -> bool:
        if self._profile.names_a_file(url, media):
            return True
        is_binary = b"\0" in body[:SNIFFED_BYTES] and not body.startswith(
            (b"\xff\xfe", b"\xfe\xff")
        )
        return not is_binary and not matches_type(media, _NOT_TEXT)

    async def read(self, response: Response, page: Page, stored: Document | None) -> Markup | None:
        with self._parsing():
            markup = await super().read(response, page, stored)
        fill_harvest_fields(page, stored)
        if not 200 <= response.status < 300 or UNREAD in response.flags:
            return markup
        if page.keeps_content or page["error"] or page["skipped"]:
            return markup
        is_file = await self._harvest(response, page, header(response, b"Content-Type"))
        return None if is_file else markup

    async def read_rendered(self, response: HtmlResponse, page: Page) -> Markup | None:
        if markup := await super().read_rendered(response, page):
            await self._harvest(response, page, "text/html; charset=utf-8", is_rendered=True)
        return markup

    async def _harvest(
        self, response: Response, page: Page, content_type: str | None, *, is_rendered: bool = False
    ) -> bool:
        """Yield the response's documents. Returns whether it is itself a document."""
        named = not is_rendered and self._profile.names_a_file(page["url"], page["content_type"])
        with self._parsing():
            findings = await self._find(response, page, content_type, named)
        if findings.is_cut:
            page["cut"] = page["cut"] or "documents"
        accepted = await self.judge.accepted(findings.candidates)
        is_file = any(candidate.kind != BLOCK for candidate, _ in accepted)
        if is_file:
            page.update(links=[], title=None)  # what looked like markup is the program's output
        documents = [self._document(page["url"], *pair) for pair in accepted]
        for document in documents:  # before their page, which is what makes its URL done
            await self._run.emit(HarvestedDocument(document))
        ids = [document["_id"].hex() for document in documents]
        page["documents"] = list(dict.fromkeys(page["documents"] + ids))
        relevance = HOLDS_DOCUMENTS if documents else ON_TOPIC * findings.is_on_topic
        page["relevance"] = max(page["relevance"], relevance)
        if links := _reference_links(documents):
            page.add_links(links, self._config.max_links)
        return is_file

    async def _find(
        self, response: Response, page: Page, content_type: str | None, named: bool
    ) -> Findings:
        body, find = response.body, find_in_page
        if not isinstance(response, HtmlResponse):
            if not self._may_be_text(page["url"], page["content_type"], body):
                return Findings([])
            if TOO_LARGE in response.flags or len(body) > self._profile.max_bytes:
                page["cut"] = "size"
                return Findings([])
            find = find_in_file
        try:
            return await self._parsers.call(
                2 * self._seconds(len(body)), find, body, content_type, self._profile, named
            )
        except TooCostly:
            return Findings([], is_cut=True)

    def _document(self, url: str, candidate: Candidate, verdict: Verdict) -> Document:
        longest = self._config.max_url_length
        references = [
            {"uri": uri, "url": target}
            for uri in (verdict.references or [])[:MAX_REFERENCES]
            if (target := resolve_key(uri, url)) and max(len(uri), len(target)) <= longest
        ]
        return {
            "_id": document_id(candidate.text),
            "kind": candidate.kind,
            "text": candidate.text,
            "valid": verdict.valid,
            "error": verdict.error,
            "dialect": verdict.dialect,
            "urls": [url],
            "references": references,
        }


def _reference_links(documents: list[Document]) -> list[Link]:
    uris = {each["url"]: each["uri"] for document in documents for each in document["references"]}
    return [
        {"url": url, "text": uri[:MAX_LINK_TEXT], "rel": REFERENCE} for url, uri in uris.items()
    ]


def fill_harvest_fields(page: Page, stored: Document | None) -> None:
    """Give a page the fields that it lacks: as stored, if the visit read nothing new."""
    kept = stored if stored and page.keeps_content else {}
    page.setdefault("documents", kept.get("documents", []))
    page.setdefault("relevance", kept.get("relevance", 0))
