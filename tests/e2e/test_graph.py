"""The stored graph, its depths, and the arguments that shape it."""

import csv
import json
import time

import pytest

from benchmarks.sites import Site
from crawlproj.store.ids import guid
from tests.support.servers import Reply, html, redirect, routes_of


def test_a_generated_site_is_stored_exactly(crawl, serve):
    site = Site(5000, page_bytes=4000)
    server = serve(routes_of(site))
    crawl(server.url, connections=32)
    assert crawl.graph() == site.graph(server.url)
    assert crawl.field("depth") == site.depths(server.url)
    assert set(server.paths.values()) == {1}
    assert "5,000 pages" in crawl.err


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("limit", [None, 4])
def test_depth_is_exact_in_depth_first_order(crawl, serve, seed, limit):
    site = Site(300, seed, shared_links=0, own_links=3, page_bytes=500)
    server = serve(routes_of(site))
    crawl(server.url, order="depth", depth=limit)
    depths = site.depths(server.url)
    assert crawl.field("depth") == {
        url: depth for url, depth in depths.items() if limit is None or depth <= limit
    }
    assert set(server.paths.values()) == {1}


def test_a_shorter_path_found_late_spreads_without_refetching(crawl, serve):
    def shortcut(hit):
        while "/d" not in server.paths:
            time.sleep(0.01)
        time.sleep(1.2)  # for the long way to be stored
        return html("/c")

    routes = {
        "/": html("/slow", "/a"),
        "/slow": shortcut,
        "/a": html("/b"),
        "/b": html("/c"),
        "/c": html("/d"),
        "/d": html("/e"),
        "/e": html("/f"),
    }
    server = serve(routes)
    crawl(server.url, depth=4)
    assert crawl.field("depth", server.url) == {
        "/": 0,
        "/slow": 1,
        "/a": 1,
        "/b": 2,
        "/c": 2,
        "/d": 3,
        "/e": 4,
    }
    assert set(server.paths.values()) == {1}


def test_a_page_has_the_documented_fields(crawl, serve):
    body = '<title> Home\n page </title><link rel=canonical href="/home"><a href="/a#x" rel="NoFollow">To <b>A</b></a><a href=/a>again</a><a href="http://elsewhere.test/">out</a>'
    server = serve({"/": body, "/a": redirect("/missing", 301)})
    pages = crawl(server.url).pages(server.url)
    assert pages.keys() == {"/", "/home", "/a", "/missing"}
    expected = {
        "_id": guid(f"{server.url}/"),
        "host": f"127.0.0.1:{server.port}",
        "ip": "127.0.0.1",
        "status": 200,
        "error": None,
        "skipped": None,
        "content_type": "text/html",
        "size": len(body),
        "title": "Home page",
        "canonical": f"{server.url}/home",
        "pass": 1,
        "gone": False,
        "links": [
            {"url": f"{server.url}/a", "text": "To A", "rel": "", "line": 2},
            {"url": "http://elsewhere.test/", "text": "out", "rel": "", "line": 2},
            {
                "url": f"{server.url}/home",
                "text": "",
                "rel": "canonical",
                "line": 2,
                "declared": True,
            },
        ],
    }
    assert {name: pages["/"][name] for name in expected} == expected
    assert (pages["/a"]["status"], pages["/a"]["redirect_to"]) == (301, f"{server.url}/missing")
    assert (pages["/missing"]["status"], pages["/missing"]["depth"]) == (404, 1)


@pytest.mark.parametrize(
    ("order", "expected"), [("breadth", "/ /a /b /a1 /b1"), ("depth", "/ /a /a1 /b /b1")]
)
def test_order(crawl, serve, order, expected):
    server = serve({"/": html("/a", "/b"), "/a": html("/a1"), "/b": html("/b1")})
    crawl(server.url, order=order, delay=0.6)
    assert list(server.paths) == expected.split()


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ("prefix", {"site.test/docs/in"}),
        ("host", {"site.test/docs/in", "site.test/out", "www.site.test/"}),
        ("domain", {"site.test/docs/in", "site.test/out", "www.site.test/", "blog.site.test/"}),
        (
            "web",
            {
                "site.test/docs/in",
                "site.test/out",
                "www.site.test/",
                "blog.site.test/",
                "other.test/",
            },
        ),
    ],
)
def test_scope(crawl, serve, dns, scope, expected):
    names = ["www.site.test", "blog.site.test", "other.test"]
    dns.records.update({name: ["127.0.0.1"] for name in ["site.test", *names]})
    server = serve({})
    server.routes["/docs/start.html"] = html("in", "/out", *map(server.named, names))
    crawl(server.named("site.test") + "/docs/start.html", scope=scope)
    stored = {url.removeprefix("http://").replace(f":{server.port}", "") for url in crawl.pages()}
    assert stored == {"site.test/docs/start.html", *expected}


def test_another_port_is_another_host(crawl, serve):
    other = serve({"/": html()})
    server = serve({"/": html(other.url)})
    assert list(crawl(server.url).pages()) == [f"{server.url}/"]
    assert not other.hits


def test_links_between_seeds_are_in_scope(crawl, serve):
    second = serve({"/": html(), "/hidden": html()})
    first = serve({"/": html(f"{second.url}/hidden")})
    assert crawl(f"{first.url},{second.url}").pages()[f"{second.url}/hidden"]["status"] == 200


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"allow": "/keep"}, "/keep /keep.pdf"),
        ({"deny": r"keep|\.zip$"}, "/other.html"),
        ({"extensions": "pdf"}, "/keep /keep.pdf"),
        ({"deny_extensions": ".PDF,zip"}, "/keep /other.html"),
    ],
)
def test_url_filters(crawl, serve, arguments, expected):
    server = serve({"/": html("/keep", "/keep.pdf", "/other.html", "/all.zip")})
    pages = crawl(server.url, **arguments).pages(server.url)
    assert pages.keys() == server.paths.keys() == {"/", *expected.split()}
    assert len(pages["/"]["links"]) == 4


@pytest.mark.parametrize(
    "arguments", [{"types": "text/*"}, {"deny_types": "application/xhtml+xml"}]
)
def test_type_filters(crawl, serve, arguments):
    server = serve({"/": html("/x"), "/x": Reply(html("/behind"), type="application/xhtml+xml")})
    assert crawl(server.url, **arguments).field("skipped", server.url) == {"/": None, "/x": "type"}


def test_ascend_tries_each_parent_folder(crawl, serve):
    server = serve({"/a/b/page": html(), "/a/": html("unlinked")})
    pages = crawl(f"{server.url}/a/b/page", ascend="true").pages(server.url)
    assert pages.keys() == {"/a/b/page", "/a/b/", "/a/", "/", "/a/unlinked"}


def test_feed_exports_work_beside_mongodb(crawl, serve):
    server = serve({"/": html("/a", title="=cmd|calc"), "/a": html(title="Café")})
    crawl(server.url, extra=["-O", "pages.jsonl", "-O", "pages.csv"])
    rows = [json.loads(line) for line in (crawl.folder / "pages.jsonl").read_text().splitlines()]
    assert {row["url"]: [link["url"] for link in row["links"]] for row in rows} == crawl.graph()
    with (crawl.folder / "pages.csv").open() as table:
        assert [row["title"] for row in csv.DictReader(table)] == ["'=cmd|calc", "Café"]


def test_new_hosts_with_long_and_short_queues_all_get_their_turn(crawl, serve):
    """New hosts share a query, whose answer ends within the long queue."""
    servers = [serve(lambda hit: html(text=hit.path), f"127.0.3.{n + 1}") for n in range(9)]
    seeds = [
        f"{server.url}/{page}"
        for n, server in enumerate(servers)
        for page in range(60 if n == 4 else 2)
    ]
    assert set(crawl(" ".join(seeds)).pages()) == set(seeds)
    assert {count for server in servers for count in server.paths.values()} == {1}
