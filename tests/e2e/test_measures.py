import random
from itertools import pairwise

import networkx
import pytest

from tests.support.stored import SITE, ask, link, page, store


def generated(seed, size):
    chance = random.Random(seed)
    names = ["/", *(f"/{number}" for number in range(1, size))]
    kinds = [{}] * 12 + [
        {"gone": True},
        {"nofollow": True},
        {"status": None, "skipped": "robots"},
        {"check_only": True},
    ]
    pages = [page("/", *names[:6])]
    for name in names[1:]:
        targets = chance.sample([*names, "http://outside.test/"], chance.choice([0, 1, 2, 3, 8]))
        links = [
            link(target, rel=chance.choice(["", "", "", "ugc nofollow", "nofollower"]))
            for target in targets
        ]
        fields = chance.choice(kinds)
        if "check_only" in fields or "skipped" in fields:
            links = []
        pages.append(
            page(
                name,
                *links,
                to=chance.choice(names) if not fields and chance.random() < 0.15 else None,
                **fields,
            )
        )
    return pages


def graph_of(pages, wanted=lambda page, link: True):
    graph = networkx.DiGraph()
    graph.add_nodes_from(each["url"] for each in pages)
    for each in pages:
        for out in each["links"]:
            if out["url"] in graph and out["url"] != each["url"] and wanted(each, out):
                graph.add_edge(each["url"], out["url"], weight=int(out["rel"] != "redirect"))
    return graph


@pytest.mark.parametrize(("seed", "size"), [(1, 40), (2, 400), (3, 9000)])
def test_figures_and_paths_agree_with_networkx(crawl, seed, size):
    pages = generated(seed, size)
    store(crawl, pages)
    crawl.command("analyze", crawl.name)
    live = [each for each in pages if not each["gone"]]
    own = [each for each in live if not each.get("check_only")]
    graph = graph_of(own)

    def stored(name):
        return {url: value for url, value in crawl.field(name).items() if value is not None}

    endorsed = graph_of(
        [each for each in own if each["status"]],
        lambda page, link: not page["nofollow"] and link["rel"] != "ugc nofollow",
    )
    assert stored("pagerank") == pytest.approx(
        networkx.pagerank(endorsed, weight=None, tol=1e-15, max_iter=1000), abs=1e-8
    )
    assert stored("inlinks") == dict(graph_of(live).in_degree)
    depths = networkx.single_source_dijkstra_path_length(graph, SITE + "/")
    assert {url: depth for url, depth in stored("depth").items() if url in graph} == depths
    components = {}
    for url, number in stored("component").items():
        components.setdefault(number, set()).add(url)
    assert sorted(map(sorted, components.values())) == sorted(
        map(sorted, networkx.strongly_connected_components(graph))
    )
    assert len(components[0]) == max(map(len, components.values()))

    furthest = max(depths, key=depths.get)
    steps = ask(crawl, "path", SITE, furthest)
    urls = [step["url"] for step in steps]
    assert (urls[0], urls[-1], steps[-1]["clicks"]) == (SITE + "/", furthest, depths[furthest])
    assert sum(graph.edges[edge]["weight"] for edge in pairwise(urls)) == depths[furthest]
    assert {row["url"] for row in ask(crawl, "inlinks", furthest)} == set(
        graph.predecessors(furthest)
    )
