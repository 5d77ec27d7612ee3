"""Links from headers and `<link>` elements, and the optional parts of a page over the passes."""

import json

from tests.support.servers import Reply, html, in_turn


def test_headers_and_declared_links_are_followed(crawl, serve):
    link = ["</next>; rel=next, </de>; rel=alternate; hreflang=de", "</home>; rel=canonical"]
    markup = """<link rel=prev href=/prev><link rel=alternate hreflang=fr href=/fr>
    <p onclick="location.href='/clicked'">Go</p><a href="http://exa mple.com/">Bad</a>"""
    server = serve(
        {
            "/": Reply(html("/file") + markup, headers={"Link": link, "Refresh": "5; url=/later"}),
            "/file": Reply("%PDF-", type="application/pdf", headers={"Link": "<a>;rel=canonical"}),
        }
    )
    pages = crawl(server.url).pages(server.url)
    assert pages.keys() == {
        *("/", "/file", "/a", "/next", "/de", "/home", "/prev", "/fr", "/clicked", "/later")
    }
    home = pages["/"]
    assert (home["canonical"], pages["/file"]["canonical"]) == (
        f"{server.url}/home",
        f"{server.url}/a",
    )
    assert [each["lang"] for each in home["hreflang"]] == ["fr", "de"]
    assert 0 <= home["seconds"] < 60
    broken = {
        row["url"]: row
        for row in json.loads(crawl.command("query", crawl.name, "broken", "--json"))
    }
    assert broken["http://exa mple.com/"]["linked_from"][0]["line"] == 3
    assert broken[f"{server.url}/prev"]["linked_from"][0]["line"] == 2


def test_a_304_replaces_the_directives_of_the_header_alone(crawl, serve):
    def page(before, after, markup=""):
        first = Reply(html() + markup, headers={"ETag": '"1"', "X-Robots-Tag": before})
        return in_turn(first, Reply(status=304, headers={"X-Robots-Tag": after}))

    routes = {
        "/added": page(None, "noindex"),
        "/lifted": page("noindex", "all"),
        "/unsaid": page("noindex", None),
        "/in-markup": page("noindex", "all", "<meta name=robots content=noindex>"),
    }
    server = serve({"/": html(*routes), **routes})
    pages = crawl(server.url)(server.url).pages(server.url)
    assert {path: pages[path]["noindex"] for path in routes} == {
        "/added": True,
        "/lifted": False,
        "/unsaid": True,
        "/in-markup": True,
    }
    assert {page["title"] for page in pages.values()} == {"A page"}


def test_a_pass_that_wants_more_of_a_page_reads_it_again(crawl, serve):
    def home(hit):
        if "if-none-match" in hit.headers:
            return Reply(status=304)
        return Reply("<h1>Tea</h1><p id=price>3</p>", headers={"ETag": '"1"'})

    server = serve({"/": home})
    crawl(server.url)
    crawl(server.url, text="true", extract="a=h1::text")
    crawl(server.url, text="true", extract="a=p::text")
    page = crawl(server.url, text="true").pages(server.url)["/"]
    assert (page["markdown"], page["extracted"], page["changes"]) == ("# Tea\n\n3", {"a": ["3"]}, 0)
    assert ["if-none-match" in hit.headers for hit in server.hits_of("/")] == [False] * 3 + [True]


def test_an_extracted_name_may_not_be_one_of_ours(crawl, serve):
    crawl(serve({}).url, extract="Title=h1::text", status=2)
    assert "pages have a field title already" in crawl.err
