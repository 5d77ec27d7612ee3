"""URLs and links come out as in a browser."""

import json
import random

import pytest

from crawlproj.web.html import Reading, read_html
from crawlproj.web.urls import key_of, resolve, resolve_key
from tests.support.public_data import public_data

BASE = "http://site.test/dir/page?q=1"


def links_in(markup, url=BASE):
    body = markup if isinstance(markup, bytes) else markup.encode()
    return read_html(body, url, "text/html", Reading("crawlproj", 1000)).links


def test_public_cases():
    cases = [
        case
        for case in json.loads(public_data("url/urltestdata.json").read_text())
        if isinstance(case, dict)
    ]
    expected = [
        case["href"] if case.get("protocol") in ("http:", "https:") else None for case in cases
    ]
    assert sum(map(bool, expected)) > 240
    assert [resolve(case["input"], case["base"]) for case in cases] == expected


@pytest.mark.parametrize("seed", range(5))
def test_keys_are_idempotent_and_the_cache_changes_none(seed):
    rng = random.Random(seed)
    pieces = [
        *"/\\?#&=;.:@% \té€'\"aZ",
        "..",
        "%2e",
        "%2F",
        "//",
        "http:",
        "https://",
        "utm_source=x",
        ";jsessionid=1",
        "PHPSESSID=2",
        "u:p@",
        "x.test",
    ]
    for _ in range(4000):
        reference = "".join(rng.choices(pieces, k=rng.randint(0, 8)))
        key = resolve_key(reference, BASE)
        assert key is None or resolve_key(key) == key, reference
        anchor = reference.replace("&", "&amp;").replace('"', "&quot;")
        assert [
            link["url"] for link in links_in(f'<meta charset=utf-8><a href="{anchor}">x</a>')
        ] == ([key] if key else []), reference


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("http://u:p@h.test/a?utm_source=x&id=1&gclid=2#top", "http://h.test/a?id=1"),
        ("http://h.test/a;jsessionid=ABC?PHPSESSID=1", "http://h.test/a"),
        ("http://h.test/a?sid=" + "0" * 32, "http://h.test/a"),
        ("http://h.test/Story%2F%23?sid=12&b=&a", "http://h.test/Story%2F%23?sid=12&b=&a"),
        ("http://h.test/@user?to=a@b", "http://h.test/@user?to=a@b"),
    ],
)
def test_keys(url, key):
    assert key_of(url) == key


@pytest.mark.parametrize(
    ("markup", "paths"),
    [
        ('<a href=x></a><base href="/late/"><base href="/second/">', ["/late/x"]),
        ('<!-- <base href="/no/"> <a href=no> --><a href=x>', ["/dir/x"]),
        ('<base target=_top><base href="javascript:"><a href=x>', ["/dir/x"]),
        (
            '<a href="http://[bad"></a><a href=" \n/good "></a><a href="mailto:a@b.test"></a>',
            ["/good"],
        ),
        (
            "<script>'<a href=no>'</script><template><a href=no></a></template><textarea><a href=no></textarea>",
            [],
        ),
        (
            "<map><area href=/area></map><iframe src=/iframe></iframe><noscript><a href=/n></a></noscript>",
            ["/area", "/iframe", "/n"],
        ),
        ("<frameset><frame src=/left><frame src=/right></frameset>", ["/left", "/right"]),
        (
            "<meta http-equiv=Refresh content=\"0; URL='/next'\"><meta http-equiv=refresh content=30>",
            ["/next"],
        ),
        (
            "<a href='?a=1&copy=2&amp;b'></a><a name=x></a><img src=/no><link href=/no>",
            ["/dir/page?a=1&copy=2&b"],
        ),
        ('<meta charset=windows-1252><a href="/é?é=€">'.encode("cp1252"), ["/%C3%A9?%E9=%80"]),
    ],
)
def test_where_links_come_from(markup, paths):
    assert [link["url"].removeprefix("http://site.test") for link in links_in(markup)] == paths


def test_link_text():
    markup = "<a href=/a><img alt='A logo'></a><a href=/b></a><a href=/b> Two\n words<script>x</script></a>"
    assert [link["text"] for link in links_in(markup)] == ["A logo", "Two words"]
