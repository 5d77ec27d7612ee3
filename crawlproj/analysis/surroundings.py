"""What a check of the audit may know about the rest of the site, while it looks at one page."""

from collections.abc import AsyncIterator, Iterable, Iterator

import numpy as np

from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import HTML_TYPES, INDEXABLE_HTML, LIVE, OWN
from crawlproj.store.ids import guid
from crawlproj.store.outcomes import BROKEN, OK, REDIRECT

_OF_OTHERS = (
    *("url", "outcome", "status", "error", "redirect_to"),
    *("canonical", "hreflang", "words"),
)
_FIELDS = (
    *_OF_OTHERS,
    *("content_type", "in_sitemap", "noindex", "title", "description", "h1", "seconds"),
    *("images_without_alt", "mixed_content", "soft_404"),
)
_UNREAD: Document = dict.fromkeys(_FIELDS)
_MOST_HOPS = 20


def is_read(page: Document) -> bool:
    """Whether its markup was read for an audit. Otherwise a missing field proves nothing."""
    return page["outcome"] == OK and page["words"] is not None


def is_indexable(page: Document) -> bool:
    """Whether it is an HTML page that asks to be listed under its own URL."""
    return (
        page["outcome"] == OK
        and page["status"] == 200
        and page["content_type"] in HTML_TYPES
        and not (page["noindex"] or page["soft_404"])
        and page["canonical"] in (None, page["url"])
    )


class Surroundings:
    """Holds the pages that one batch names, so memory does not grow with the crawl's documents."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._named: dict[str, Document] = {}
        self._redirects: dict[bytes, list[str]] = {}
        self._titles: dict[str, int] = {}

    async def pages(self) -> AsyncIterator[list[Document]]:
        """The crawl's own pages in batches. The other methods answer for the latest batch."""
        findings, analysis = self._subject.findings, await self._subject.analysis(with_edges=True)
        self._titles = await findings.shared_values(INDEXABLE_HTML, "title")
        sources, targets = analysis.links_to_redirects()
        async for batch in findings.scan(OWN, _FIELDS):
            pages = [_UNREAD | page for page in batch]
            analysis.add_figures(pages, ["depth"])
            nodes = analysis.nodes_of([page["_id"] for page in pages])
            starts, ends = np.searchsorted(sources, [nodes, nodes + 1]).tolist()
            linked = {
                page["_id"]: analysis.ids_of(targets[start:end])
                for page, start, end in zip(pages, starts, ends, strict=True)
                if start < end
            }
            self._named = {page["url"]: page for page in pages}
            hops = await self._read(id for ids in linked.values() for id in ids)
            self._redirects = {
                source: [hops[id]["url"] for id in ids if id in hops]
                for source, ids in linked.items()
            }
            await self._read_named_by([*pages, *hops.values()])
            yield pages

    async def _read(self, ids: Iterable[bytes]) -> dict[bytes, Document]:
        found = await self._subject.findings.pages(ids, _OF_OTHERS, LIVE)
        pages = {id: _UNREAD | page for id, page in found.items()}
        self._named.update((page["url"], page) for page in pages.values())
        return pages

    async def _read_named_by(self, pages: Iterable[Document]) -> None:
        """Canonical URLs and translations, what those name in turn, and where redirects end."""
        for distance in range(_MOST_HOPS):
            urls = set()
            for page in pages:
                urls.add(page["redirect_to"])
                if distance < 3:  # a translation behind a redirect, and its link back
                    urls.update([page["canonical"], *(o["url"] for o in page["hreflang"] or ())])
            wanted = [guid(url) for url in urls if url and url not in self._named]
            pages = (await self._read(wanted)).values()

    def page(self, url: str | None) -> Document | None:
        return self._named.get(url or "")

    def end_of(self, url: str | None) -> Document | None:
        """The page that a URL leads to after its redirects, or the last one that is known."""
        page = self.page(url)
        for _ in range(_MOST_HOPS):
            if not page or page["outcome"] != REDIRECT or page["redirect_to"] not in self._named:
                break
            page = self._named[page["redirect_to"]]
        return page

    def pages_titled(self, title: str | None) -> int:
        return self._titles.get(title, 1) if title else 0

    def redirects_linked_from(self, page: Document) -> Iterator[tuple[Document, str]]:
        """Each redirect that does not end in a failure, with its final URL."""
        for url in self._redirects.get(page["_id"], ()):
            hop, end = self._named[url], self.end_of(url)
            if end and hop["outcome"] == REDIRECT and end["outcome"] != BROKEN:
                yield hop, end["redirect_to"] if end["outcome"] == REDIRECT else end["url"]
