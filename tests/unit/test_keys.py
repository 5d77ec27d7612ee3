"""Which query parameters are part of a page's key."""

import pytest

from crawlproj.web.urls import key_of

PAGE = "http://h.test/talk"


@pytest.mark.parametrize("name", ["session_id", "SessionID"])
@pytest.mark.parametrize("value", ["1", "20250117", "keynote", "2025-keynote-2", "track12b", ""])
def test_a_session_id_that_is_no_token_names_a_page(name, value):
    assert key_of(f"{PAGE}?{name}={value}") == f"{PAGE}?{name}={value}"


@pytest.mark.parametrize(
    "value",
    [
        "9f86d081884c7d65",
        "k3j2h4g5",
        "123e4567-e89b-12d3-a456-426614174000",
        "4815162342108108",
        "qwhdkalsjdhqwiuehasdkjha",
        "node1.Zm9vYmFyMTIz%3D",
    ],
)
def test_a_session_id_that_is_a_token_is_dropped(value):
    assert key_of(f"{PAGE}?session_id={value}&day=2") == f"{PAGE}?day=2"


@pytest.mark.parametrize(
    ("query", "kept"),
    [
        ("?sort=up", ""),
        ("?sort", ""),
        ("?id=1&sort=up&sort=down&sorted=1&Sort=x", "?id=1&sorted=1&Sort=x"),
        ("?f%5B%5D=red&q=sort", "?q=sort"),
    ],
)
def test_ignored_parameters_are_dropped(query, kept):
    assert key_of(PAGE + query, ignored=("sort", "f[]")) == PAGE + kept
