"""Links that are queued before their page has arrived."""

from tests.support.processes import wait_until
from tests.support.servers import html, in_pieces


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
