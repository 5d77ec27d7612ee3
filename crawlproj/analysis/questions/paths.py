"""The fewest clicks from one page to another, or from one state to another."""

import re

import numpy as np

from crawlproj.analysis.measures import matrix, shortest_paths
from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.questions.links import require_page
from crawlproj.analysis.questions.states import START, path_of_states
from crawlproj.analysis.subject import Subject
from crawlproj.errors import CrawlError
from crawlproj.store.connection import Document

_STATE = re.compile(rf"{START}|[0-9a-fA-F]{{1,32}}")


async def path(subject: Subject, source: str, target: str, *, limit: int) -> Answer:
    of_states = _STATE.fullmatch(source) and _STATE.fullmatch(target)
    answer = await (path_of_states if of_states else _path_of_pages)(subject, source, target)
    if answer is None:
        raise CrawlError(f"no path leads from {source} to {target}")
    answer.rows = answer.rows[: limit or None]
    return answer


async def _path_of_pages(subject: Subject, source: str, target: str) -> Answer | None:
    ends = [(await require_page(subject, url))["_id"] for url in (source, target)]
    analysis = await subject.analysis(with_edges=True)
    first, last = analysis.nodes_of(ends).tolist()
    if first < 0 or last < 0:
        return None
    # The stored graph is turned round, so the search starts at the target.
    graph = matrix(analysis.arrays["links_starts"], analysis.arrays["links_sources"])
    costs = ~analysis.arrays["redirects"][graph.indices]
    clicks_left, onward = shortest_paths(graph, np.array([last]), costs)
    if clicks_left[first] < 0:
        return None
    nodes = [first]
    while nodes[-1] != last:
        nodes.append(int(onward[nodes[-1]]))
    ids = analysis.ids_of(nodes)
    pages = await subject.findings.pages(ids, ("url", "title", "links"))
    rows: list[Document] = []
    for node, id in zip(nodes, ids, strict=True):
        page = pages[id]
        links = rows[-1]["links"] if rows else []
        link: Document = next((link for link in links if link["url"] == page["url"]), {})
        rows.append({**link, **page, "clicks": int(clicks_left[first] - clicks_left[node])})
    return Answer(("clicks", "text", "rel", "url", "title"), rows, len(rows))
