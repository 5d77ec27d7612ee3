"""What a later pass may call changed or gone, and where it begins."""

from itertools import count

import pytest

from tests.support.servers import Reply, html, redirect
from tests.support.stored import ask

MAINTENANCE = "<!doctype html><title>Maintenance</title><p>Back soon"
OUTAGES = {
    "200": lambda hit: MAINTENANCE,
    "302": lambda hit: MAINTENANCE if hit.path == "/down" else redirect("/down"),
    "403": lambda hit: Reply(status=403),
    "404": lambda hit: None,
    "disallow": lambda hit: "User-agent: *\nDisallow: /",
}


def site_of(pages):
    paths = [f"/{n}" for n in range(1, pages)]
    sections = {
        path: html("/", *paths[7 + n :: 7], text=f"Section {n}") for n, path in enumerate(paths[:7])
    }
    return {
        "/": html(*paths[:7]),
        **{path: html("/", text=f"Page {path}") for path in paths},
        **sections,
    }


def content(crawl):
    return {
        url: (page["title"], page["links"], page["gone"]) for url, page in crawl.pages().items()
    }


@pytest.mark.parametrize("outage", OUTAGES)
def test_a_site_that_is_lost_at_once_is_kept(crawl, serve, outage):
    server = serve(routes := site_of(57))
    before = content(crawl(server.url))
    server.routes = OUTAGES[outage]
    assert "Incomplete" in crawl(server.url, status=0 if outage in ("200", "302") else 1).err
    assert {url: content(crawl)[url] for url in before} == before
    server.routes = routes
    assert "0 new, 0 changed" in crawl(server.url).err and "Incomplete" not in crawl.err


def test_pages_that_are_all_fetched_and_all_lost_are_kept(crawl, serve):
    server = serve(routes := site_of(20))
    seeds = " ".join(server.url + path for path in routes)
    before = content(crawl(seeds))
    server.routes = OUTAGES["200"]
    assert content(crawl(seeds)) == before and "most of the site was lost" in crawl.err


def test_a_second_pass_confirms_a_loss(crawl, serve):
    server = serve(site_of(57))
    crawl(server.url)
    server.routes = {"/": html(title="Closed")}
    crawl(server.url)
    assert "1 changed, 56 gone" in crawl(server.url).err and "Incomplete" not in crawl.err


CHALLENGE = Reply("<title>Just a moment...</title>", 403, {"cf-mitigated": "challenge"})


@pytest.mark.parametrize("answer", [None, CHALLENGE, MAINTENANCE, "switched off"], ids=range(4))
def test_pages_of_a_sitemap_that_is_not_read_are_kept(crawl, serve, answer):
    server = serve({"/": html(), "/orphan": html("/child"), "/child": html()})
    server.routes["/sitemap.xml"] = Reply(f"{server.url}/orphan", type="text/plain")
    before = content(crawl(server.url))
    server.routes["/sitemap.xml"] = answer
    assert content(crawl(server.url, sitemaps=answer != "switched off")) == before


def test_changes_are_what_a_visitor_sees(crawl, serve):
    requests = count()

    def answer(hit):
        reply, number = server.pages.get(hit.path), next(requests)
        noise = f"<script type=application/json>{number}</script><a href=/x?_wpnonce=a{number}></a>"
        return reply + noise if isinstance(reply, str) else reply

    server = serve(answer)
    paths = ["/same", "/status", "/title", "/text", "/links"]
    server.pages = {"/": html(*paths, "/redirect"), "/redirect": redirect("/same")}
    server.pages |= {path: html("/", text="Old") for path in paths}
    crawl(server.url, deny="_wpnonce")
    assert "0 new, 0 changed, 0 gone" in crawl(server.url, deny="_wpnonce").err
    server.pages |= {
        "/status": None,
        "/title": html("/", text="Old", title="New"),
        "/text": html("/", text="New"),
        "/links": html("/same", text="Old"),
        "/redirect": redirect("/text"),
    }
    crawl(server.url, deny="_wpnonce")
    changes = {
        row["url"].removeprefix(f"{server.url}/"): row["changed"] for row in ask(crawl, "changes")
    }
    assert {name: differing[0] for name, differing in changes.items()} == {
        name: name for name in ("status", "title", "text", "links", "redirect")
    }


def test_a_nightly_budget_reaches_every_page_and_then_the_longest_unchecked(crawl, serve):
    server, nights = serve(site_of(57)), []
    for _ in range(4):
        server.hits.clear()
        crawl(server.url, pages=20)
        nights.append(set(server.paths))
    assert [len(night) for night in nights] == [20] * 4 and len(set().union(*nights[:3])) == 57
    assert nights[2] & (nights[0] | nights[1]) <= nights[0] <= nights[2] | nights[3]
    assert not any(crawl.field("gone").values())
