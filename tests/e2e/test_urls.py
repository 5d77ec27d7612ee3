"""URLs and links come out as in a browser."""

from tests.support.servers import Reply, html


def test_the_wire_has_what_a_browser_would_send(crawl, serve):
    sent = {
        "/Case/%23%2F%2f": "/Case/%23%2F%2f",
        "/a b/é?x=a b&y=[1]|~%7E": "/a%20b/%C3%A9?x=a%20b&y=[1]|~%7E",
        "/100%": "/100%",
        "/bare?": "/bare?",
        "/.//double": "//double",
    }
    server = serve({"/": html(*sent)})
    crawl(server.url)
    assert server.paths.keys() == {"/", *sent.values()}


def test_session_ids_do_not_multiply_a_page(crawl, serve):
    def page(hit):
        token = len(server.hits)
        return Reply(html(f"/a?PHPSESSID={token}", f"/b;jsessionid={token}?utm_medium={token}"))

    server = serve(page)
    crawl(server.url, sitemaps="false")
    assert server.paths == {"/": 1, "/a": 1, "/b": 1}
