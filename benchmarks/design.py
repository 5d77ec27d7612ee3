"""The design's choices, each beside its alternative."""

import subprocess
import time

import psutil

from benchmarks.applications import Application
from benchmarks.browser import explore
from benchmarks.harness import (
    ROOT,
    SCRAPY,
    crawl_command,
    crawl_embedded,
    database,
    graph_of,
    loopback_addresses,
    nginx,
    report,
    require,
)
from benchmarks.sites import Site
from tests.support.servers import Server, in_pieces, routes_of

ALTERNATIVES = {"SPIDER_MODULES": "crawlproj.spiders,benchmarks.alternatives"}
MEMORY_CAP = 200e6


def compare(site, origins, ways):
    graph = {url: links for origin in origins for url, links in site.graph(origin).items()}
    runs = {}
    for name, how in ways.items():
        runs[name], pages = crawl_embedded(" ".join(origins), **how)
        require(graph_of(pages) == graph, f"the graph with {name}")
    report(runs)


def buffer(folder):
    """10,000 pages, by the number of pages in a write. The last is the default."""
    site = Site(10_000, seed=19)
    ways = {"per-page writes": {"spider": "per_page_writes", "settings": ALTERNATIVES}}
    ways |= {f"{n:,}": {"settings": {"CRAWL_FLUSH_PAGES": n}} for n in (10, 100, 2000, 500)}
    with nginx(site.write(folder)) as (port, _):
        compare(site, [f"http://127.0.0.1:{port}"], ways)


def ids(folder):
    """Four workers on 100 addresses of 200 pages."""
    site, addresses = Site(200, seed=20), loopback_addresses(100)
    team = {"program": (SCRAPY, "workers", 4), "settings": ALTERNATIVES, "connections": 4}
    ways = {"a central counter": {**team, "spider": "central_counter"}, "GUIDs": team}
    with nginx(site.write(folder), addresses) as (port, _):
        compare(site, [f"http://{address}:{port}" for address in addresses], ways)


def mutation_flag(folder):
    """40 states of 100 KB, each with 20 buttons that do nothing. Every button is fired."""
    application = Application(40, seed=21, state_bytes=100_000, inert_buttons=20)
    report(
        {
            way: explore(folder / way, application, {"CRAWL_ALWAYS_COMPARE": on}, explore="all")
            for way, on in {"always comparing": 1, "the mutation flag": 0}.items()
        }
    )


def state_storage(folder):
    """A row of 600 states of 230 KB, in a process that is killed at 200 MB."""
    server = Server(Application(600, ways=1, state_bytes=230_000))
    with database(folder) as (client, uri):
        for spider in ("states_in_memory", "states"):
            settings = {"MONGO_URI": uri, **ALTERNATIVES}
            arguments = {"seeds": server.url, "crawl": spider, "delay": 0, "states": 600}
            command, began, peak = crawl_command(spider, settings, **arguments), time.time(), 0
            process = psutil.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL)
            while process.poll() is None and peak < MEMORY_CAP:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.1)
            if process.returncode is None:
                process.kill()
            print(
                f"  {spider:18}{client[spider].states.count_documents({}):6,} states in "
                f"{time.time() - began:.0f} s, {peak / 1e6:.0f} MB, exit status {process.wait()}"
            )


def early_links(folder):
    """Pages that arrive in ten pieces over a second, read whole and read early."""
    sites = {
        "a chain of 20": Site(20, seed=22, shared_links=0, own_links=1),
        "300 with 40 links each": Site(300, seed=22),
    }
    for name, site in sites.items():
        print(f"  {name}")
        ways = {"whole": {}, "early": {"settings": {"CRAWL_EARLY_SECONDS": 0.1}}}
        compare(site, [_dripping(site).url], ways)


def _dripping(site):
    routes = routes_of(site)

    def drip(hit):
        if (body := routes(hit)) is None:
            return None
        body += b"<!--" + b"." * len(body) + b"-->"  # so that the links are in the first half
        size = len(body) // 10 + 1
        pieces = [body[start : start + size] for start in range(0, len(body), size)]
        return in_pieces(pieces, lambda: time.sleep(0.1))

    return Server(drip)


CASES = [buffer, ids, mutation_flag, state_storage, early_links]
