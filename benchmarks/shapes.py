"""Sites of other shapes, and real ones, in each way of crawling and beside stock Scrapy."""

import time
from pathlib import Path

import trustme

from benchmarks.harness import (
    crawl_embedded,
    crawl_stock,
    graph_of,
    loopback_addresses,
    median,
    nginx,
    report,
    require,
    stored_graph,
)
from benchmarks.sites import Site
from benchmarks.ways import crawl_each_way, report_ways
from tests.support.servers import NameServer, Server, routes_of


def compare(site, origins, settings=None, **arguments):
    seeds = " ".join(f"{origin}/" for origin in origins)
    graph = {url: links for origin in origins for url, links in site.graph(origin).items()}

    def check(db):
        require(stored_graph(db.pages) == graph, "our graph")

    theirs, pages = crawl_stock(seeds)
    require(graph_of(pages) == graph, "the baseline's graph")
    runs = crawl_each_way("links", check, settings, seeds=seeds, **arguments)
    report({"stock Scrapy": theirs, "crawlproj": runs["scrapy", "embedded"]})
    report_ways(runs)


def from_nginx(folder, site, addresses=("127.0.0.1",), **arguments):
    with nginx(site.write(folder), addresses) as (port, _):
        compare(site, [f"http://{address}:{port}" for address in addresses], **arguments)


def one_page(folder):
    """One page."""
    from_nginx(folder, Site(1, seed=3))


def many_pages(folder):
    """50,000 pages."""
    from_nginx(folder, Site(50_000, seed=4))


def large_pages(folder):
    """300 pages of 1 MB."""
    from_nginx(folder, Site(300, seed=5, own_links=1000, page_bytes=1_000_000))


def chain(folder):
    """3,000 pages with one link each."""
    from_nginx(folder, Site(3000, seed=6, shared_links=0, own_links=1, page_bytes=3000))


def latency(folder):
    """3,000 pages that each take 100 ms."""
    site = Site(3000, seed=7)
    routes = routes_of(site)
    compare(site, [Server(lambda hit: time.sleep(0.1) or routes(hit)).url])


def https_gzip(folder):
    """5,000 pages over HTTPS, with gzip. Only we verify the certificate."""
    site, authority = Site(5000, seed=8), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "key")
    extra = f"gzip on; ssl_certificate {folder}/key; ssl_certificate_key {folder}/key;"
    with nginx(site.write(folder / "site"), listen="ssl", extra=extra) as (port, _):
        compare(site, [f"https://127.0.0.1:{port}"], {"CRAWL_CA_FILE": folder / "ca.pem"})


def many_hosts(folder):
    """2,000 hosts of five pages. Only we ask each for its robots.txt and its sitemap."""
    from_nginx(folder, Site(5, seed=9), loopback_addresses(2000))


def bodies(folder):
    """5,000 pages. Only we store the bodies."""
    from_nginx(folder, Site(5000, seed=10), bodies="true")


def documentation(root, start):
    settings = {"CRAWL_DNS_SERVERS": NameServer({}).setting}  # no outside name resolves
    found = set()

    def note(pages):
        urls = (page["url"] for page in pages if page["status"] == 200)
        found.add(frozenset(url for url in urls if url.endswith(".html")))

    with nginx(Path("/usr/share/doc", root)) as (port, _):
        seed = f"http://127.0.0.1:{port}/{start}"
        crawlers = {
            "stock Scrapy": lambda: crawl_stock(seed),
            "crawlproj, render=never": lambda: crawl_embedded(seed, settings, render="never"),
            "crawlproj": lambda: crawl_embedded(seed, settings),
        }
        runs = {name: [] for name in crawlers}
        for name, crawler in [*crawlers.items()] * 3:
            run, pages = crawler()
            runs[name].append(run)
            note(pages)
        ways = crawl_each_way("links", lambda db: note(db.pages.find()), settings, seeds=seed)
    require(len(found) == 1, "other pages than the baseline's")
    print(f"  {len(found.pop()):,} pages, the median of three rounds")
    report({name: median(rounds) for name, rounds in runs.items()})
    report_ways(ways)


def python_doc(folder):
    """Debian's python3.11-doc, which has scripts."""
    documentation("python3.11/html", "index.html")


def git_doc(folder):
    """Debian's git-doc, which has scripts."""
    documentation("git-doc", "git.html")


def sqlite_doc(folder):
    """Debian's sqlite3-doc: small pages with scripts."""
    documentation("sqlite3", "index.html")


def postgresql_doc(folder):
    """Debian's postgresql-doc-15."""
    documentation("postgresql-doc-15/html", "index.html")


CASES = [one_page, many_pages, large_pages, chain, latency, https_gzip, many_hosts, bodies]
CASES += [python_doc, sqlite_doc, git_doc, postgresql_doc]
