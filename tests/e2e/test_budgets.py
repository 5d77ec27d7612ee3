"""Budgets, and what running a command again does."""

from benchmarks.sites import Site
from tests.support.servers import html, routes_of

SITE = Site(120, shared_links=2, own_links=4, page_bytes=500)


def test_a_raised_page_budget_goes_on_with_the_pass(crawl, serve):
    server = serve(routes_of(SITE))
    assert len(crawl(server.url, pages=30).pages()) == server.paths.total() == 30
    assert "raise -a pages" in crawl.err
    assert len(crawl(server.url, pages=50).pages()) == server.paths.total() == 50
    assert crawl(server.url).graph() == SITE.graph(server.url)
    assert crawl.field("depth") == SITE.depths(server.url)
    assert (crawl.meta["pass"], server.paths.total()) == (1, 120)


def test_a_spent_budget_is_followed_by_a_new_pass(crawl, serve):
    server = serve(routes_of(SITE))
    crawl(server.url, pages=10)
    crawl(server.url, pages=10)
    assert (crawl.meta["pass"], server.paths.total()) == (2, 20)
    assert not any(crawl.field("gone").values())


def test_refused_pages_do_not_spend_the_budget(crawl, serve):
    links = [f"/no/{n}" for n in range(10)] + [f"/yes/{n}" for n in range(10)]
    server = serve({"/robots.txt": "User-agent: *\nDisallow: /no", "/": html(*links)})
    crawl(server.url, pages=5)
    assert server.paths.total() == 5


def test_host_pages_counts_each_host_alone(crawl, serve):
    servers = [serve(routes_of(SITE)), serve(routes_of(SITE), "127.0.0.2")]
    seeds = " ".join(server.url for server in servers)
    assert len(crawl(seeds, host_pages=15).pages()) == 30
    assert [server.paths.total() for server in servers] == [15, 15]
    assert "raise -a host_pages" in crawl.err
    crawl(seeds, host_pages=25)
    assert [server.paths.total() for server in servers] == [25, 25]


def test_a_raised_depth_goes_on_from_the_stored_links(crawl, serve):
    server = serve(routes_of(SITE))
    crawl(server.url, depth=1)
    crawl(server.url, depth=3)
    assert crawl.field("depth") == {url: d for url, d in SITE.depths(server.url).items() if d <= 3}
    assert set(server.paths.values()) == {1}


def test_the_time_limit_leaves_a_crawl_to_resume(crawl, serve):
    server = serve(routes_of(SITE))
    assert len(crawl(server.url, delay=0.2, time_limit=2).pages()) < SITE.pages
    assert "time limit" in crawl.err
    assert crawl(server.url).graph() == SITE.graph(server.url)
    assert (crawl.meta["pass"], set(server.paths.values())) == (1, {1})


def test_without_seeds_a_run_only_resumes_with_the_stored_options(crawl, serve):
    server = serve({"/": html("/a", "/b", "/c"), "/a": html()})
    crawl(server.url, deny="/b", pages=1)
    crawl(crawl=crawl.name[:-2], pages=10)
    assert server.paths.keys() == {"/", "/a", "/c"}
    assert "nothing to resume" in crawl().err
    assert (crawl.meta["pass"], server.paths.total()) == (1, 3)


def test_a_crawl_cannot_be_redefined(crawl, serve):
    server = serve({"/": html()})
    crawl(server.url)
    assert "scope='host', not 'web'" in crawl(server.url, scope="web", status=2).err
    assert "deny='', not 'x'" in crawl(server.url, deny="x", status=2).err
    assert server.paths.total() == 1
