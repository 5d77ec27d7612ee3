import pytest

from tests.support.servers import Reply, html, redirect


def test_loops_and_growing_chains_end(crawl, serve):
    def answer(hit):
        if hit.path.startswith("/grow"):
            return redirect(f"/grow{int(hit.path[5:]) + 1}")
        return {
            "/": html("/a", "/grow0", "/self"),
            "/a": redirect("/b"),
            "/b": redirect("/a"),
            "/self": redirect("/self"),
        }.get(hit.path)

    server = serve(answer)
    pages = crawl(server.url, settings={"REDIRECT_MAX_TIMES": 5}).pages(server.url)
    assert (pages["/b"]["redirect_to"], server.paths["/a"]) == (f"{server.url}/a", 1)
    assert (pages["/grow5"]["status"], pages["/grow6"]["skipped"], pages["/grow6"]["depth"]) == (
        302,
        "redirects",
        1,
    )
    assert pages["/self"]["error"] == "redirects to itself"


@pytest.mark.parametrize("detour", ["/", "/?PHPSESSID=1", "/set-cookie"])
def test_a_redirect_that_fetches_a_cookie_is_followed(crawl, serve, detour):
    def answer(hit):
        if hit.path == "/set-cookie":
            return redirect("/", **{"Set-Cookie": "seen=1"})
        if hit.headers.get("cookie") == "seen=1":
            return html("/inside", title="Welcome")
        return redirect(detour, **({} if detour == "/set-cookie" else {"Set-Cookie": "seen=1"}))

    server = serve(lambda hit: None if hit.path.endswith((".txt", ".xml")) else answer(hit))
    titles = crawl(server.url).field("title", server.url)
    assert titles["/"] == titles["/inside"] == "Welcome"


def test_a_seeds_redirect_moves_the_scope_and_no_other_does(crawl, serve):
    stranger = serve({"/": html()})
    home = serve({"/": html("/page", "/away"), "/away": redirect(stranger.url)})
    seed = serve({"/": redirect(home.url, 301)})
    assert crawl(seed.url).field("depth") == {
        f"{seed.url}/": 0,
        f"{home.url}/": 0,
        f"{home.url}/page": 1,
        f"{home.url}/away": 1,
    }
    assert not stranger.hits


def test_a_prefix_seed_without_its_slash_means_the_folder(crawl, serve):
    server = serve({"/docs": redirect("/docs/"), "/docs/": html("in", "/out")})
    assert crawl(f"{server.url}/docs", scope="prefix").pages(server.url).keys() == {
        "/docs",
        "/docs/",
        "/docs/in",
    }


def test_two_ways_to_a_page_store_it_once(crawl, serve):
    server = serve(
        {
            "/": html("/a", "/b", "/page"),
            "/a": redirect("/page#x"),
            "/b": redirect("page?utm_id=1"),
            "/page": html(),
        }
    )
    assert len(crawl(server.url).pages()) == 4
    assert server.paths["/page"] == 1


def test_odd_locations(crawl, serve):
    odd = {
        "/latin": redirect(b"/caf\xe9"),
        "/utf8": redirect("/café"),
        "/file": redirect("file:///etc/passwd"),
        "/none": Reply(status=302),
    }
    server = serve({"/": html(*odd), **odd})
    pages = crawl(server.url).pages(server.url)
    assert server.paths.keys() == {"/", *odd, "/caf%E9", "/caf%C3%A9"}
    assert (
        pages["/file"]["error"] == pages["/none"]["error"] == "redirect without an http(s) Location"
    )
