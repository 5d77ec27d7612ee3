"""`check`: the status of outside links and assets."""

import json

from warcio import ArchiveIterator

from tests.support.servers import Reply, gaps, html, redirect


def test_outside_links_and_assets_are_checked_and_not_crawled(crawl, serve):
    def no_head(hit):
        return Reply(status=405) if hit.method == "HEAD" else html("/behind")

    outside = serve(
        {
            "/ok": html("/behind"),
            "/get-only": no_head,
            "/moved": redirect("/dead"),
            "/robots.txt": "User-agent: *\nDisallow: /secret",
        }
    )
    links = [
        f"{outside.url}/{path}"
        for path in ("ok", "get-only", "moved", "secret", "logout", "denied")
    ]
    assets = '<img src=/a.png srcset="/b.png 2x"><script src=/c.js type=text/plain></script><link rel=stylesheet href=/d.css>'
    home = serve(
        {
            "/": html(*links) + assets,
            "/a.png": Reply(b"\0", type="image/png"),
            "/d.css": Reply("", type="text/css"),
        }
    )
    pages = crawl(home.url, check="external,assets", depth=0, deny="denied", delay=0.05).pages()
    found = {
        url.rpartition("/")[2]: page["status"] or page["skipped"]
        for url, page in pages.items()
        if page["check_only"]
    }
    assert found == {
        "ok": 200,
        "get-only": 200,
        "moved": 302,
        "dead": 404,
        "secret": "robots",
        "logout": "action",
        "a.png": 200,
        "b.png": 404,
        "c.js": 404,
        "d.css": 200,
    }
    assert [
        [hit.method for hit in outside.hits_of(path)] for path in ("/ok", "/get-only", "/behind")
    ] == [["HEAD"], ["HEAD", "GET"], []]
    assert min(gaps(home.hits + outside.hits)) >= 0.045
    broken = json.dumps(json.loads(crawl.command("query", crawl.name, "broken", "--json")))
    assert all(name in broken for name in ("/dead", "/b.png", "/c.js"))


def test_an_asset_that_is_also_linked_is_crawled(crawl, serve):
    server = serve(
        {
            "/": html("/a") + "<img src=/both>",
            "/a": html("/b"),
            "/b": html("/both"),
            "/both": html("/behind"),
        }
    )
    pages = crawl(server.url, check="assets", delay=0.05).pages(server.url)
    assert (pages["/both"]["check_only"], pages["/both"]["depth"], pages["/behind"]["depth"]) == (
        False,
        3,
        4,
    )


def test_style_sheets_are_read_to_any_depth_and_assets_are_archived(crawl, serve):
    def css(text):
        return Reply(text, type="text/css")

    server = serve(
        {
            "/": html("/linked.css")
            + "<link rel=stylesheet href=/load?styles><img src=/moved.png>",
            "/load?styles": redirect("/css/main.css"),
            "/css/main.css": css("@import 'inner.css';"),
            "/css/inner.css": css("@import 'main.css';\np{background:url(../gone.png)}"),
            "/linked.css": css("@font-face{src:url(gone.woff)}"),
            "/moved.png": redirect("/a.png"),
            "/a.png": Reply(b"\x89PNG\0", type="image/png"),
        }
    )
    crawl(server.url, check="assets")
    rows = json.loads(crawl.command("query", crawl.name, "broken", "--json"))
    assert {
        row["url"].removeprefix(server.url): [
            (link["url"].removeprefix(server.url), link["line"]) for link in row["linked_from"]
        ]
        for row in rows
    } == {"/gone.png": [("/css/inner.css", 2)], "/gone.woff": [("/linked.css", 1)]}
    assert [hit.method for hit in server.hits_of("/a.png")] == ["HEAD"]

    file = crawl(server.url, check="assets", bodies="true").folder / "site.warc"
    crawl.command("export", crawl.name, "--format", "warc", "-o", file)
    with file.open("rb") as stream:
        bodies = {
            record.rec_headers["WARC-Target-URI"]: record.content_stream().read()
            for record in ArchiveIterator(stream)
        }
    assert bodies[f"{server.url}/a.png"] == b"\x89PNG\0"
    assert bodies[f"{server.url}/css/main.css"] == b"@import 'inner.css';"
    assert f"{server.url}/moved.png" in bodies


def test_endless_imports_end(crawl, serve):
    def answer(hit):
        if hit.path == "/":
            return "<link rel=stylesheet href=0.css>"
        number = hit.path[1:-4]
        return (
            Reply(f"@import '{int(number) + 1}.css';", type="text/css")
            if number.isdecimal()
            else None
        )

    assert 5 < len(crawl(serve(answer).url, check="assets").pages()) < 50
