import pytest

from crawlproj.web.actions import is_action_url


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
