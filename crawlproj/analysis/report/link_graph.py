"""The report's link graphs: of the best pages, and of folders or hosts where that is not all."""

from collections import Counter

import numpy as np
from scipy.sparse import coo_array, csr_array

from crawlproj.analysis.arrays import Array
from crawlproj.analysis.measures import from_sources, matrix
from crawlproj.analysis.questions.pages import best_pages
from crawlproj.analysis.report.blocks import LONGEST_CELL, Section, clip
from crawlproj.analysis.results import Results
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.store.findings import BY_URL, OWN, SEEDS
from crawlproj.web.urls import folder_of, host_of, path_and_query

_MOST_PAGES = 200
_MOST_SEEDS = 10
_MOST_GROUPS = 60
_FEWEST_GROUPS = 4
_DEEPEST_FOLDER = 3
_PAGE_FIELDS = ("url", "title", "outcome")


async def link_graph(subject: Subject) -> Section | None:
    analysis = await subject.analysis(with_edges=True)
    total = analysis.summary["pages"]
    turned = matrix(analysis.arrays["links_starts"], analysis.arrays["links_sources"])
    if not turned.nnz or not analysis.summary["ranked"]:
        return None
    blocks = [await _of_pages(subject, analysis, turned, total)]
    if total > _MOST_PAGES and (grouped := await _of_groups(subject, analysis, turned)):
        blocks.insert(0, grouped)
    return Section("Link graph", blocks)


async def _of_pages(subject: Subject, analysis: Results, turned: csr_array, total: int) -> Document:
    seeds = await subject.findings.select(SEEDS, _PAGE_FIELDS, BY_URL, _MOST_SEEDS)
    best = await best_pages(subject, _PAGE_FIELDS, _MOST_PAGES)
    pages = list({page["_id"]: page for page in seeds.rows + best}.values())[:_MOST_PAGES]
    nodes = analysis.nodes_of([page["_id"] for page in pages])
    pages = [page for page, node in zip(pages, nodes, strict=True) if node >= 0]
    chosen = nodes[nodes >= 0]
    analysis.add_figures(pages)
    shown = [
        {
            "label": clip(page["title"] or path_and_query(page["url"])[0], 200),
            "url": clip(page["url"], LONGEST_CELL),
            "outcome": page["outcome"],
            "weight": page["pagerank"] or 0,
            "depth": page["depth"],
        }
        for page in pages
    ]
    note = "Larger pages rank higher. Select one for all its links."
    if len(pages) < total:
        note += f" Shown are {len(pages):,} of {total:,} pages: seeds and the best ranked."
    return _block("Graph of pages", note, shown, turned[chosen][:, chosen])


async def _of_groups(subject: Subject, analysis: Results, turned: csr_array) -> Document | None:
    """Groups pages at the finest level of folders that gives few enough, or else by host."""
    numbers: dict[tuple[str, ...], int] = {}
    ids: list[bytes] = []
    folders: list[int] = []
    outcomes: Counter[tuple[int, str]] = Counter()
    async for pages in subject.findings.scan(OWN, ["url", "outcome"]):
        ids += [page["_id"] for page in pages]
        folders += [numbers.setdefault(_place(page["url"]), len(numbers)) for page in pages]
        outcomes.update(zip(folders[-len(pages) :], (p["outcome"] for p in pages), strict=False))
    for level in range(_DEEPEST_FOLDER + 1, 0, -1):
        coarser = {place[: level - 1] for place in numbers}
        # A level with too many groups still says more than one with hardly any.
        if (
            len({place[:level] for place in numbers}) <= _MOST_GROUPS
            or len(coarser) < _FEWEST_GROUPS
        ):
            break
    names = ["/".join(place[:level]) + "/" for place in numbers]
    sizes = Counter(names[folder] for folder in folders)
    if len(sizes) < _FEWEST_GROUPS:
        return None
    largest = {name: group for group, (name, _) in enumerate(sizes.most_common(_MOST_GROUPS))}
    groups = np.full(len(analysis), len(largest), np.int16)
    nodes = analysis.nodes_of(ids)
    for node, folder in zip(nodes, folders, strict=True):
        if node >= 0:
            groups[node] = largest.get(names[folder], len(largest))
    parts = {name: Counter[str]() for name in largest}
    for (folder, outcome), count in outcomes.items():
        if names[folder] in parts:
            parts[names[folder]][outcome] += count
    one_host = len({place[0] for place in numbers}) == 1
    shown = [
        {
            "label": clip(name[name.index("/") :] if one_host else name, 200),
            "outcome": parts[name].most_common(1)[0][0],
            "outcomes": parts[name],
            "weight": sizes[name],
            "depth": name.count("/"),
        }
        for name in largest
    ]
    kind = "hosts" if level == 1 else "folders"
    note = f"Larger {kind} hold more pages, and slices show their outcomes. Select one for more."
    if len(shown) < len(sizes):
        note += f" These are the {len(shown)} largest of {len(sizes):,}."
    return _block(f"Graph of {kind}", note, shown, _links_between(turned, groups, len(shown)))


def _place(url: str) -> tuple[str, ...]:
    return host_of(url), *folder_of(url).split("/")[1:-1][:_DEEPEST_FOLDER]


def _links_between(turned: csr_array, groups: Array, count: int) -> Array:
    """Group number `count` holds the pages that are not shown."""
    pairs = from_sources(turned, groups) * (count + 1) + groups[turned.indices]
    links = np.bincount(pairs, minlength=(count + 1) ** 2).reshape(count + 1, -1)[:count, :count]
    np.fill_diagonal(links, 0)
    return links


def _block(title: str, note: str, nodes: list[Document], turned: csr_array | Array) -> Document:
    links = coo_array(turned)
    edges = np.column_stack([links.col, links.row, links.data]).tolist()
    return {"kind": "links", "title": title, "note": note, "nodes": nodes, "edges": edges}
