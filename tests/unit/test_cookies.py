"""The jar's own limits, and what cannot be compared with Chromium on loopback."""

import random

import pytest

from crawlproj.web.cookies import Cookie, CookieJar, parse_cookie

NOW = 1_700_000_000


def jar_with(url, *headers, saved=()):
    jar = CookieJar(saved)
    for cookie in filter(None, (parse_cookie(header, url, NOW) for header in headers)):
        jar.store(cookie, NOW)
    return jar


def sent(jar, url, now=NOW):
    return [cookie.pair for cookie in jar.for_url(url, now)]


@pytest.mark.parametrize(
    ("source", "header", "target", "arrives"),
    [
        ("http://a.example.co.uk/", "a=1; Domain=example.co.uk", "http://b.example.co.uk/", True),
        ("http://a.example.co.uk/", "a=1; Domain=co.uk", "http://a.example.co.uk/", False),
        ("http://ann.github.io/", "a=1; Domain=github.io", "http://bob.github.io/", False),
        ("http://example.org/", "a=1; Domain=ample.org", "http://ample.org/", False),
        ("http://10.0.0.1/", "a=1; Domain=0.0.1", "http://10.0.0.1/", False),
        ("http://10.0.0.1/", "a=1; Domain=10.0.0.1", "http://10.0.0.1:81/", True),
        ("http://[::1]:81/", "a=1", "http://[::1]/", True),
        ("https://example.org/", "a=1; Secure", "http://example.org/", False),
        ("https://example.org/", "__Host-a=1; Secure; Path=/", "https://example.org/", True),
        ("https://example.org/", "__Host-a=1; Secure; Domain=example.org", "https://example.org/", False),
        ("http://localhost/", "a=1; Secure", "http://localhost/", True),
        ("http://example.org/", "a=1\r\nX-Injected: 1", "http://example.org/", False),
        ("http://example.org/", f"a=1; Max-Age={'9' * 999}", "http://example.org/", True),
    ],
)  # fmt: skip
def test_where_a_cookie_goes(source, header, target, arrives):
    assert bool(sent(jar_with(source, header), target)) == arrives


def test_a_cookie_expires():
    jar = jar_with(url := "http://a.test/", "a=1; Max-Age=10", "b=2; Expires=14 Nov 2023 22:14:00")
    assert [len(sent(jar, url, NOW + seconds)) for seconds in (9, 39, 40)] == [2, 1, 0]


def test_a_flood_displaces_neither_the_first_cookies_nor_the_last_nor_the_login():
    login = [Cookie(f"saved{n}", "1", "a.test") for n in range(60)]
    flood = (f"n{n}=1" for n in range(500))
    jar = jar_with(url := "http://a.test/", "session=1", *flood, "consent=1", saved=login)
    for n in range(400):
        jar.store(Cookie("a", "1", f"sub{n}.a.test"), NOW)
    for n in range(5000):
        jar.store(Cookie("a", "x" * 4000, f"other{n}.test"), NOW)
    assert len(sent(jar, url)) == 60 + 50 and len(jar.for_page(url, NOW)) == 60 + 180
    assert {"saved59=1", "session=1", "consent=1"} <= set(sent(jar, url))
    assert not sent(jar, "http://other0.test/") and sent(jar, "http://other4999.test/")


def test_no_header_breaks_the_jar_or_reaches_another_site():
    words = [
        "a",
        "=",
        ";",
        " ",
        "Domain=",
        "Path=",
        "Expires=",
        "Max-Age=",
        ".",
        "/",
        "test",
        "b.test",
    ]
    words += ["[", ":", "-", "99", "Feb 31 ", "1:2:3 ", "\udcff", "é", "Secure", "٣"]
    choose = random.Random(1).choices
    jar = jar_with("http://a.test/", *("".join(choose(words, k=12)) for _ in range(3000)))
    assert sent(jar, "http://a.test/") and not sent(jar, "http://b.test/")
