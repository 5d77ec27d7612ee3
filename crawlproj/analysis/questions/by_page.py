"""Turns a list of faulty URLs into a list of the pages that hold links to them."""

from collections import defaultdict

from crawlproj.analysis.questions.answer import Answer
from crawlproj.store.connection import Document

_NO_PAGE = "(a seed or a sitemap)"


def by_page(answer: Answer) -> Answer:
    """The page with the most such links comes first, and its links are in source order."""
    facts = [name for name in answer.columns if name not in ("url", "referrers")]
    places = [name for name in answer.nested_columns.values() if name != "url"]
    held: defaultdict[str, list[Document]] = defaultdict(list)
    for row in answer.rows:
        # A hop is no page that anyone could edit. A URL without a link to it must still show.
        sources = [source for source in row["linked_from"] if source.get("rel") != "redirect"]
        for source in sources or [{"url": _NO_PAGE}]:
            link = {"url": row["url"], **{name: row[name] for name in facts}}
            link.update((name, source.get(name)) for name in (*places, "via"))
            held[source["url"]].append(link)
    rows = [
        {"url": url, "count": len(links), "links": sorted(links, key=_in_source_order)}
        for url, links in sorted(held.items(), key=lambda item: (-len(item[1]), item[0]))
    ]
    columns = {"link": "url", **{name: name for name in (*facts, *places, "via")}}
    return Answer(("url", "count"), rows, len(rows), "links", columns, notes=answer.notes)


def _in_source_order(link: Document) -> tuple[bool, int, str]:
    return link.get("line") is None, link.get("line") or 0, link["url"]
