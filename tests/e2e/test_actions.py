import pytest

from tests.support.servers import html, redirect


@pytest.fixture
def site(serve):
    marked = '<a href="/session/end">Log out</a><a href="/posts/3" data-method="delete">x</a><a href="/x?id=1">Delete</a>'
    page = html("/logout", "/hop") + marked + '<a href="/sql-delete.html">DELETE</a>'
    return serve({"/": page, "/hop": redirect("/cart/add/1")})


def test_action_links_are_recorded_and_not_followed(crawl, site):
    skipped = crawl(site.url).field("skipped", site.url)
    assert {path for path, reason in skipped.items() if reason == "action"} == {
        "/logout",
        "/session/end",
        "/posts/3",
        "/x?id=1",
        "/cart/add/1",
    }
    assert site.paths.keys() == {"/", "/hop", "/sql-delete.html"}


def test_permit_and_writes_allow(crawl, site):
    crawl(site.url, permit="/cart/")
    assert "/cart/add/1" in site.paths and "/logout" not in site.paths
    crawl(site.url, writes="allow")
    assert "/logout" in site.paths
