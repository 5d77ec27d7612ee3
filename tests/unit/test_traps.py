"""The shapes of URLs, and the accounts that they keep."""

import pytest

from crawlproj.frontier.novelty import RecentCounts
from crawlproj.frontier.shapes import Shape, Site
from crawlproj.web.shapes import is_runaway_url, shape_of


def test_a_shape_is_sampled_at_a_falling_rate_before_it_is_closed():
    rates = [Shape(dry=dry).rate(25) for dry in range(140, 210, 10)]
    assert rates == [1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 0]


def test_memory_is_bounded():
    counts, site = RecentCounts(), Site()
    for number in range(200_000):
        counts.count(number)
        assert counts.count(-1) == number
    assert not counts.count(0) and counts.count(199_999)
    for number in range(1000):
        site.shape(f"/{number}")
        site.remember(list(range(10 * number, 10 * number + 10)))
    assert site.size < 800


@pytest.mark.parametrize(
    ("path", "shape"),
    [
        ("/about.html", "/*"),
        ("/docs/a.html", "/docs/*"),
        ("/2020/01/title", "/*/*/*"),
        ("/a/b/c/d/e", "/a/**"),
        ("/cal?y=2025&m=1&m=2", "/cal?m=*&y=*"),
        ("/shop?f1=a&f22=b", "/shop?fN=*"),
        ("/list?17", "/list?*"),
    ],
)
def test_shapes(path, shape):
    assert shape_of(f"http://h.test{path}") == shape


@pytest.mark.parametrize(
    "path",
    [
        "/2020/01/01/01/",
        "/en/docs/api/docs/api/",
        "/s?tag=a&tag=b&tag=c",
        "/a/a/a",
        "".join(f"/{letter * 80}" for letter in "abcdefghijkl"),  # takes no time, either
    ],
)
def test_ordinary_urls_are_not_runaways(path):
    assert not is_runaway_url(f"http://h.test{path}")
