"""The headline: a generated site from nginx, beside stock Scrapy, as whole processes."""

from collections import Counter

from benchmarks.harness import (
    crawl_embedded,
    crawl_stock,
    graph_of,
    median,
    nginx,
    report,
    requests_in,
    require,
)
from benchmarks.sites import Site


def compare(folder, site, rounds):
    theirs, ours = [], []
    with nginx(site.write(folder / "site")) as (port, log):
        origin = f"http://127.0.0.1:{port}"
        graph = site.graph(origin)
        for _ in range(rounds):
            run, pages = crawl_stock(f"{origin}/")
            require(graph_of(pages) == graph, "the baseline's graph")
            theirs.append(run)
            log.write_text("")
            run, pages = crawl_embedded(origin)
            require(graph_of(pages) == graph, "our graph")
            require({p["url"]: p["depth"] for p in pages} == site.depths(origin), "our depths")
            requests = Counter(path for _, _, path in requests_in(log))
            require(set(requests.values()) == {1}, "a page was requested twice")
            ours.append(run)
    report({"stock Scrapy": median(theirs), "crawlproj": median(ours)})


def pages_5000(folder):
    """The median of three rounds."""
    compare(folder, Site(5000), 3)


def pages_20000(folder):
    """The median of three rounds."""
    compare(folder, Site(20_000, seed=2), 3)


CASES = [pages_5000, pages_20000]
