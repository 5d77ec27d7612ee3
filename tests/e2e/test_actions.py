"""The site is not changed: what the server sees of action links and of writes on load."""

import json

import pytest

from crawlproj.web.urls import resolve_key
from tests.support.actions import HARMFUL, HARMLESS
from tests.support.apps import page
from tests.support.servers import Reply, html, redirect
from tests.support.stored import ask

LOGIN = {"CRAWL_COOKIES": "session=1"}


def requested(cases, server):
    asked = {server.url + path for path in server.paths}
    return [case.path for case in cases if resolve_key(case.path, server.url) in asked]


@pytest.mark.parametrize("logged_in", [True, False])
def test_the_table_of_real_links(crawl, serve, logged_in):
    index = "<!doctype html>" + "\n".join(case.markup for case in HARMFUL + HARMLESS)
    server = serve(lambda hit: index if hit.path == "/" else html(text=hit.path))
    crawl(server.url, settings=LOGIN if logged_in else {}, sitemaps="false")
    assert requested([case for case in HARMFUL if logged_in or case.is_strong], server) == []
    assert len(requested(HARMLESS, server)) >= (0.9 if logged_in else 0.98) * len(HARMLESS)


@pytest.fixture
def site(serve):
    marked = '<a href="/session/end">Log out</a><a href="/posts/3" data-method="delete">x</a><a href="/x?id=1">Delete</a>'
    page = html("/logout", "/hop") + marked + '<a href="/sql-delete.html">DELETE</a>'
    return serve({"/": page, "/hop": redirect("/cart/add/1")})


def test_action_links_are_listed_with_their_rules_and_pages(crawl, site):
    assert "2 because the link logs out, such as" in crawl(site.url).err
    assert site.paths.keys() == {"/", "/hop", "/sql-delete.html"}
    rows = {row["url"].removeprefix(site.url): row for row in ask(crawl, "skipped")}
    assert rows.keys() == {"/logout", "/session/end", "/posts/3", "/x?id=1", "/cart/add/1"}
    assert rows["/posts/3"]["rule"] == "a script sends the link as a write"
    assert f'"{site.url}/"' in json.dumps(rows["/posts/3"]["linked_from"])


def test_permit_and_writes_allow(crawl, site):
    assert f"Writes sent:\n    GET {site.url}/cart/add/1" in crawl(site.url, permit="/cart/").err
    assert "/cart/add/1" in site.paths and "/logout" not in site.paths
    crawl(site.url, writes="allow")
    assert "/logout" in site.paths


@pytest.mark.parametrize("credential", ["CRAWL_AUTH", "CRAWL_HEADERS", "seed"])
def test_under_any_login_a_doubt_holds_unless_a_sitemap_has_the_url(crawl, serve, credential):
    server = serve({"/": html("/delete/", "/users/ann/delete"), "/delete/": html()})
    server.routes["/sitemap.xml"] = Reply(f"{server.url}/delete/", type="text/plain")
    if credential == "seed":
        crawl(server.url.replace("//", "//ann:secret@"))
    else:
        crawl(server.url, settings={credential: "X-Key:secret"})
    assert crawl.field("outcome", server.url) == {
        "/": "ok",
        "/delete/": "ok",
        "/users/ann/delete": "skipped",
    }


def test_the_tripwire_lets_one_unknown_action_through_and_no_more(crawl, serve):
    links = [f"/{kind}.php?n={n}" for n in range(20) for kind in ("zap", "item", "old")]
    links += [f"/nudge/{name}" for name in ("ann", "bob", "cy", "di", "ed")]

    def answer(hit):
        if hit.path.startswith(("/zap", "/nudge", "/old")):
            return redirect(hit.path.replace("old", "item") if "old" in hit.path else "/list")
        return html(*links) if hit.path == "/list" else html("/list", text=hit.path)

    server = serve(answer)
    for _ in range(2):  # the second pass remembers
        err = crawl(server.url, settings=LOGIN, connections=8, sitemaps="false").err
        assert sum(path.startswith("/zap") for path in server.paths.elements()) == 1
        assert sum(path.startswith("/nudge") for path in server.paths.elements()) == 2
        assert f"are held back: {server.url}/zap.php?n" in err
    assert server.paths["/old.php?n=19"] == server.paths["/item.php?n=19"] == 2


@pytest.mark.parametrize("spider", ["links", "states"])
@pytest.mark.parametrize("logged_in", [True, False])
def test_writes_on_load(crawl, serve, spider, logged_in):
    calls = {
        "/workspace": "PUT",
        "/draft": "DELETE",
        "/prefs": "POST",
        "/search": "POST",
        "/ok": "PATCH",
    }
    source = "".join(
        f"fetch('{path}', {{method: '{how}', body: '{{}}'}});" for path, how in calls.items()
    )
    server = serve(
        lambda hit: page("<button onclick=\"this.outerHTML='<p>One'\">1</button>", source)
    )
    crawl(server.url, spider=spider, permit="/ok$", settings=LOGIN if logged_in else {})
    sent = {hit.path for hit in server.hits if hit.method != "GET"}
    assert sent == {"/search", "/ok"} | (set() if logged_in else {"/prefs"})
    held, listed_as_sent = crawl.err.split("Writes held back")[1].split("Writes sent")
    for path, method in calls.items():
        line = f"{method} {server.url}{path}\n"
        assert (line in held, line in listed_as_sent) == (
            path not in sent,
            path in sent - {"/search"},
        )
