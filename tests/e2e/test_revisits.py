"""Later passes over a crawl."""

import random
from compression import zstd
from hashlib import md5

import pytest

from tests.support.servers import HANG_UP, Reply, html


@pytest.fixture
def site(serve):
    """A site that answers conditional requests. Tests change it through `pages`."""

    def answer(hit):
        page = server.pages.get(hit.path)
        if not isinstance(page, str):
            return page
        tag = f'"{md5(page.encode()).hexdigest()}"'
        hit.status = 304 if hit.headers.get("if-none-match") == tag else 200
        validators = {"ETag": tag, "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
        return Reply(page if hit.status == 200 else "", hit.status, validators)

    server = serve(answer)
    server.pages = {
        "/": html("/a", "/b"),
        "/a": html("/deep", title="A"),
        "/b": html("/old"),
        "/deep": html(),
        "/old": html(),
    }
    return server


def test_a_second_pass_finds_new_changed_and_gone_pages(crawl, site):
    before = crawl(site.url).pages(site.url)
    site.pages.update({"/b": html("/new"), "/new": html()})
    site.hits.clear()
    pages = crawl(site.url).pages(site.url)
    assert {hit.path: hit.status for hit in site.hits if hit.path in site.pages} == {
        "/": 304,
        "/a": 304,
        "/deep": 304,
        "/b": 200,
        "/new": 200,
    }
    assert site.hits_of("/a")[0].headers["if-modified-since"] == "Mon, 01 Jan 2024 00:00:00 GMT"
    assert [pages["/a"][name] for name in ("status", "title", "links", "pass")] == [
        200,
        "A",
        before["/a"]["links"],
        2,
    ]
    assert [path for path, page in pages.items() if page["gone"]] == ["/old"]
    assert "1 new, 1 changed, 1 gone" in crawl.err
    site.pages["/new"] = html("/old")
    assert not any(crawl(site.url).field("gone").values())


def test_depth_is_measured_afresh_in_each_pass(crawl, site):
    crawl(site.url)
    site.pages.update({"/": html("/b"), "/old": html("/a")})
    assert crawl(site.url).field("depth", site.url) == {
        "/": 0,
        "/b": 1,
        "/old": 2,
        "/a": 3,
        "/deep": 4,
    }


@pytest.mark.parametrize(("failure", "status"), [(Reply(status=500), 500), (HANG_UP, None)])
def test_a_passing_failure_keeps_the_last_good_links(crawl, site, failure, status):
    graph = crawl(site.url).graph()
    good, site.pages["/a"] = site.pages["/a"], failure
    assert crawl(site.url).graph() == graph
    assert crawl.field("status", site.url)["/a"] == status
    assert set(crawl.field("pass").values()) == {2}
    site.pages["/a"] = good
    assert set(crawl(site.url).field("status").values()) == {200}


def test_a_removed_page_loses_its_links(crawl, site):
    crawl(site.url)
    del site.pages["/a"]
    pages = crawl(site.url).pages(site.url)
    assert (pages["/a"]["status"], pages["/a"]["links"], pages["/deep"]["gone"]) == (404, [], True)


def test_a_failing_sitemap_makes_no_page_gone(crawl, site):
    site.pages["/sitemap.xml"] = Reply(f"{site.url}/orphan", type="text/plain")
    crawl(site.url)
    site.pages["/sitemap.xml"] = Reply(status=500)
    assert crawl(site.url).field("gone", site.url)["/orphan"] is False


def test_proportional_checks_changing_pages_more_often(crawl, site):
    for number in range(6):
        site.pages["/deep"] = html(text=number)
        crawl(site.url, revisit="proportional")
    assert (site.paths["/deep"], site.paths["/a"]) == (6, 3)
    assert not any(crawl.field("gone").values())


def test_bodies_are_kept_once_each_and_asked_for_in_full(crawl, site):
    noise = random.Random(1).randbytes(9 << 20)
    site.pages.update({"/b": html("/old", "/file"), "/file": Reply(noise, type="application/zip")})
    crawl(site.url)
    pages = crawl(site.url, bodies="true").pages(site.url)
    assert (
        crawl.db.bodies.count_documents({}) == 4 + 2
    )  # two pages are alike; the file has two parts
    body = crawl.db.bodies.find_one({"_id": bytes.fromhex(pages["/a"]["content_hash"])})
    assert zstd.decompress(body["zstd"]).decode() == site.pages["/a"]
    crawl(site.url, bodies="true")
    assert [hit.status for hit in site.hits_of("/a")] == [200, 200, 304]
