import gzip

import pytest

from tests.support.servers import Reply, html, redirect


def urlset(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def index(*urls):
    return urlset(*urls, root="sitemapindex", entry="sitemap")


def test_sitemaps_add_pages_and_are_none_themselves(crawl, serve):
    server = serve({"/": html("/linked"), "/linked": html(), "/orphan": html("/behind")})
    url = server.url
    server.routes.update(
        {
            "/robots.txt": f"Sitemap: {url}/moved",
            "/moved": redirect("/index"),
            "/index": Reply(index(f"{url}/packed", f"{url}/index"), type="text/html"),
            "/packed": Reply(
                gzip.compress(
                    urlset(f"{url}/linked", f"{url}/orphan", "http://other.test/").encode()
                ),
                type="image/png",
            ),
            "/sitemap.xml": Reply(f"{url}/listed\n", type="text/plain"),
        }
    )
    pages = crawl(url).pages(url)
    assert {path: (page["depth"], page["in_sitemap"]) for path, page in pages.items()} == {
        "/": (0, False),
        "/linked": (1, True),
        "/orphan": (None, True),
        "/behind": (None, False),
        "/listed": (None, True),
    }
    assert set(server.paths.values()) == {1}


def test_a_depth_limit_leaves_out_what_only_a_sitemap_knows(crawl, serve):
    server = serve({"/": html("/linked"), "/sitemap.xml": urlset("/linked", "/orphan")})
    assert crawl(server.url, depth=3).field("in_sitemap", server.url) == {
        "/": False,
        "/linked": True,
    }


@pytest.mark.parametrize(
    "seed",
    [
        urlset("/a"),
        "<rss><channel><link>/no</link><item><link>/a</link></item></channel></rss>",
        '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link rel="edit" href="/no"/><link href="/a"/></entry></feed>',
    ],
)
def test_a_sitemap_as_the_seed(crawl, serve, seed):
    server = serve({"/feed": Reply(seed, type="application/xml"), "/a": html()})
    assert crawl(f"{server.url}/feed").pages(server.url).keys() == {"/a"}


def test_endless_indexes_and_oversized_sitemaps_are_cut(crawl, serve):
    bomb = gzip.compress(urlset("/first", "/second").replace("</urlset>", " " * 10**8).encode(), 1)

    def answer(hit):
        if hit.path.startswith("/nested"):
            return index(hit.path + "x")
        return {"/": html(), "/sitemap.xml": index("/nested", "/bomb"), "/bomb": bomb}.get(hit.path)

    server = serve(answer)
    assert "2 sitemaps cut" in crawl(server.url, settings={"CRAWL_SITEMAP_DEPTH": 3}).err
    assert {"/first", "/nestedxx"} <= server.paths.keys() and "/nestedxxx" not in server.paths
