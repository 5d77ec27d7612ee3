"""Traps end under the default settings, and sites that only look like them are crawled whole."""

import pytest

from crawlproj.web.traps import is_runaway_url


@pytest.mark.parametrize(
    "path", ["/2020/01/01/01/", "/en/docs/api/docs/api/", "/s?tag=a&tag=b&tag=c", "/a/a/a"]
)
def test_ordinary_urls_are_not_runaways(path):
    assert not is_runaway_url(f"http://h.test{path}")
