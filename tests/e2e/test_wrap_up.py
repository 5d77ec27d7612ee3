"""The checks at the end of a pass: missing anchors, and soft 404s."""

import json

from crawlproj.web.soft_404 import PROBE_NAME
from tests.support.servers import Reply, gaps, html, redirect

ADDS_AN_ID = "<script>document.body.append(Object.assign(document.createElement('p'), {id: 'late'}))</script>"


def missing_anchors(crawl, origin):
    rows = json.loads(crawl.command("query", crawl.name, "anchors", "--json"))
    return {row["url"].removeprefix(origin): row for row in rows}


def test_anchors_across_redirects_and_scripts(crawl, serve):
    scripted = [
        f"/scripted/{n}" for n in range(4)
    ]  # more than the samples that are rendered anyway
    found = [
        "#here",
        "#top",
        "/a#id",
        "/a#name",
        "/a#%C3%A9",
        "/moved#id",
        "/own#any",
        "/a#:~:text=x",
    ]
    missing = ["#gone", "/a#ID", "/moved#gone"]
    unjudged = ["/404#x", "/file#page=2", "/loop#x", "http://outside.test/#x"]
    late = [f"{path}#{name}" for path in scripted for name in ("late", "never")]
    server = serve(
        {
            "/": html(*missing, *found, *unjudged, *late) + "<p id=here>",
            "/a": "<p id=id><a name=name></a><p id=é>",
            "/moved": redirect("/a"),
            "/own": redirect("/a#id"),
            "/loop": redirect("/loop2"),
            "/loop2": redirect("/loop"),
            "/file": Reply("%PDF-", type="application/pdf"),
            **dict.fromkeys(scripted, html("/") + ADDS_AN_ID),
        }
    )
    rows = missing_anchors(crawl(server.url, check="anchors", render="never"), server.url)
    assert {url: row["confirmed"] for url, row in rows.items()} == {
        **dict.fromkeys(["/#gone", "/a#ID", "/moved#gone"], True),
        **dict.fromkeys(late, False),
    }
    assert rows["/a#ID"]["linked_from"] == [{"url": f"{server.url}/", "line": 2}]
    assert "Not checked: 5 fragments" in crawl.err

    rows = missing_anchors(crawl(server.url, check="anchors"), server.url)
    expected = ["/#gone", "/a#ID", "/moved#gone", *(f"{path}#never" for path in scripted)]
    assert {url: row["confirmed"] for url, row in rows.items()} == dict.fromkeys(expected, True)
    assert crawl.meta["state"] == "finished"


def test_soft_404s_of_each_kind(crawl, serve):
    prose = " ".join(f"word{n}" for n in range(80))
    home = html("/real", "/dead", "/old", "/index.html", text="Welcome", title="Shop")

    def site(not_found, **more):
        pages = {"/": home, "/index.html": home, "/old": redirect("/real"), **more}
        pages |= {"/real": html(text=f"Tea for sale. {prose[::-1]}", title="Shop: tea")}
        pages |= {"/sitemap.xml": Reply(status=404), "/robots.txt": more.get("robots", "")}
        return serve(lambda hit: pages[hit.path] if hit.path in pages else not_found(hit))

    sites = {
        "fixed": site(lambda hit: html(text="Sorry", title="Not found")),
        "echo": site(lambda hit: html(text=f"No {hit.path} here. {prose}", title=f"{hit.path}?")),
        "home": site(lambda hit: home),
        "redirect": site(lambda hit: redirect("/"), **{"/index.html": redirect("/")}),
        "honest": site(lambda hit: None),
        "forbidden": site(lambda hit: html(text="Sorry"), robots="User-agent: *\nDisallow: /crawl"),
    }
    seeds = crawl.folder / "seeds.txt"
    seeds.write_text("\n".join(server.url for server in sites.values()))
    pages = crawl(str(seeds), delay=0.02, pages=30).pages()
    soft = ("fixed", "echo", "home", "redirect")
    assert {url for url, page in pages.items() if page["soft_404"]} == {
        f"{sites[name].url}/dead" for name in soft
    }
    assert (len(pages), crawl.meta["state"], crawl.meta["counters"]["broken"]) == (
        30,
        "finished",
        1,
    )
    assert set(crawl.meta["probed"]) == {sites[name].url for name in (*soft, "honest")}
    probes = [sum(PROBE_NAME in hit.path for hit in server.hits) for server in sites.values()]
    assert probes == [1, 1, 1, 1, 1, 0]
    assert min(gaps([hit for server in sites.values() for hit in server.hits])) >= 0.015
