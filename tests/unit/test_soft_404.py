"""Which pages are the site's answer to a URL that does not exist."""

import pytest

from crawlproj.web.html import Reading, read_html
from crawlproj.web.soft_404 import COMPARED_FIELDS, PROBE_NAME, is_soft_404, tells_nothing

PROSE = " ".join(f"word{n}" for n in range(100))
SORRY = f"<title>Shop</title><h1>Not found</h1><p>{PROSE}"


def page(path, markup=None, **fields):
    url = f"http://site.test{path}"
    read = read_html(markup.encode(), url, None, Reading("bot", 10)).fields if markup else {}
    return dict.fromkeys(COMPARED_FIELDS) | read | {"url": url, **fields}


SEED = page("/", "<title>Shop</title><h1>Welcome</h1><script src=app.js></script>", depth=0)


@pytest.mark.parametrize(
    ("candidate", "expected"),
    [
        (page("/a", SORRY), True),
        (page("/a", f"{SORRY} 12:30"), True),
        (page("/a", f"{SORRY} Copy", rendered_hash="changed by a script"), True),
        (page("/a", SORRY) | {"h1": "Tea", "rendered_hash": "routed by a script"}, False),
        (page("/a", SORRY.replace("Not found", "Tea")), False),
        (page("/a", SORRY.replace(PROSE, PROSE[::-1])), False),
        (page("/index.php", SORRY), False),
        (page("/a.pdf"), False),
    ],
)
def test_against_a_page(candidate, expected):
    assert is_soft_404(candidate, page(f"/{PROBE_NAME}1", SORRY), SEED) == expected


@pytest.mark.parametrize(
    ("path", "target", "expected"),
    [
        ("/a", "/en/", True),
        ("/en", "/en/", False),
        ("/en/index.html", "/en/", False),
        ("/a", "/b", False),
    ],
)
def test_against_a_redirect(path, target, expected):
    answer = page(f"/{PROBE_NAME}1", redirect_to="http://site.test/en/")
    candidate = page(path, redirect_to=f"http://site.test{target}")
    assert is_soft_404(candidate, answer, SEED) == expected


def test_a_login_wall_and_a_shell_tell_nothing():
    assert tells_nothing(page("/x", redirect_to="http://site.test/login"), SEED)
    assert tells_nothing(SEED | {"depth": None}, SEED)
    assert not tells_nothing(page("/x", redirect_to="http://authors.test/"), SEED)
