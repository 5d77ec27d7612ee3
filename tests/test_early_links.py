"""Links that are queued before their page has arrived."""

from crawlproj.early import whole_links_of
from crawlproj.web.html import Reading, read_html
from tests.conftest import wait_until
from tests.servers import html, in_pieces

PAGE = """<!doctype html><meta charset=utf-8><base href=/docs/><title>Größe</title>
<a href=one.html>One</a> <a href='two.html' title="</a> too">Zwei ü</a>
<!-- <a href=/comment>no</a> --><script>write("<a href=/script>no</a>")</script>
<a href="/leave/7">Log out</a><textarea><a href=/text>no</a></textarea>
<a href=/a&amp;b>and</a><A HREF=/upper>up</A><a href=/größe>size</a>""".encode()


def test_no_cut_garbles_a_link():
    def links(body):
        return list(read_html(body, "http://example.org/", "text/html", Reading("bot", 100)).links)

    whole = links(PAGE)
    assert len(whole) == 6 and whole[2]["action"]
    for end in range(len(PAGE) + 1):
        early = links(whole_links_of(PAGE[:end]))
        assert early == whole[: len(early)]
    assert early == whole


def test_links_are_fetched_while_their_page_arrives(crawl, serve):
    server = serve({"/first": html(), "/second-link": html()})
    pieces = [
        b"<!doctype html><a href=/first>1</a><a href=/bye>Log out</a><a href=/second",
        b"-link>2</a>",
    ]
    server.routes["/slow"] = in_pieces(pieces, lambda: wait_until(lambda: server.paths["/first"]))
    server.routes["/"] = html("/slow")
    crawl(server.url, settings={"CRAWL_EARLY_SECONDS": 0.05})
    assert server.paths == dict.fromkeys(["/", "/slow", "/first", "/second-link"], 1)
    assert crawl.field("depth", server.url)["/first"] == 2
    assert len(crawl.pages(server.url)["/slow"]["links"]) == 3
