import pytest

from crawlproj.web.actions import is_action_url
from tests.servers import html, redirect


@pytest.mark.parametrize(
    "path",
    [
        "/logout",
        "/users/sign_out",
        "/account/LogOff.aspx",
        "/logout.html",
        "/wp-login.php?action=logout",
        "/posts/3/delete",
        "/delete/3",
        "/delete_item.php?id=3",
        "/deleteUser/3",
        "/?add-to-cart=5",
        "/cart/add/5",
        "/index.php?route=checkout/cart/add",
        "/unsubscribe?token=x",
        "/w/index.php?title=A&action=delete",
        "/blog/12/delete",
        "/%6Cogout",
    ],
)
def test_action_urls(path):
    assert is_action_url(f"http://h.test{path}")


@pytest.mark.parametrize(
    "path",
    [
        "/blog/how-to-delete-files",
        "/how-to-delete-your-account",
        "/sql-delete.html",
        "/wiki/Delete",
        "/docs/api/remove",
        "/delete.html",
        "/search?q=delete",
        "/cart",
        "/dialogout",
        "/catalog-outlet",
        "/help/unsubscribe",
        "/deleted-scenes",
        "/git-remove-a-branch?page=2",
        "/delete-old-files",
    ],
)
def test_pages_about_actions(path):
    assert not is_action_url(f"http://h.test{path}")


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
