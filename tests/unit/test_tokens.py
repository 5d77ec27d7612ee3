"""A seed's token is known to its origin and to nothing else."""

import random
from urllib.parse import quote

import pytest

from crawlproj.config.seeds import Seeds
from crawlproj.web.secrets import without_logins
from crawlproj.web.tokens import Tokens

ORIGIN = "http://a.test"


@pytest.mark.parametrize(
    "name",
    ["access_token", "token", "apiKey", "api-key", "client_secret", "password", "X-Amz-Signature", "sig", "key"],
)  # fmt: skip
def test_a_token_is_no_part_of_a_seed(name):
    seeds = Seeds(f"{ORIGIN}/?a=1&{name}={'s3cret' * 4}&b=2")
    assert "s3cret" not in seeds.first and seeds.first.endswith("&b=2")
    assert seeds.tokens.reveal(ORIGIN, seeds.first.encode()).count(b"s3cret") == 4


@pytest.mark.parametrize("query", ["key=BUG-1", "pageToken=abc", "author=ann", "q=token", "token="])
def test_other_parameters_stay(query):
    seeds = Seeds(f"{ORIGIN}/?{query}")
    assert seeds.first == f"{ORIGIN}/?{query}" and not seeds.tokens


def test_a_renewed_token_keeps_the_crawl():
    assert Seeds(f"{ORIGIN}/?token=old").digest == Seeds(f"{ORIGIN}/?token=new").digest


def test_only_the_origin_and_its_https_are_entitled():
    tokens = Seeds(f"{ORIGIN}/?token=1 https://b.test/?token=2").tokens
    origins = [ORIGIN, "https://a.test", "http://a.test:81", "http://b.test", "http://www.a.test"]
    assert [tokens.covers(origin) for origin in origins] == [True, True, False, False, False]
    other = tokens.hide_in_seed("https://b.test/?token=2").encode()
    assert tokens.reveal(ORIGIN, other) == other


def test_a_short_token_is_hidden_only_after_its_name():
    seeds = Seeds(f"{ORIGIN}/?token=1")
    hidden = seeds.tokens.hide(seeds.first, b"1 ?token=1&x ?token=12").decode()
    assert hidden == f"1 ?token={seeds.first.rpartition('=')[2]}&x ?token=12"


def test_hiding_loses_nothing_and_is_the_same_in_every_worker():
    rng = random.Random(1)
    values = ["".join(rng.choices("abcXYZ019+/=", k=24)) for _ in range(200)]
    urls = [f"{ORIGIN}/{rng.randrange(9)}?sig={quote(value, safe='')}" for value in values]
    seeds, again = Seeds(" ".join(urls)), Tokens()
    assert [again.hide_in_seed(url) for url in seeds.tokens.urls] == [seed.url for seed in seeds]
    for seed, url, value in zip(seeds, urls, values, strict=True):
        assert again.reveal(ORIGIN, seed.url.encode()) == url.encode()
        page = f"<a href='{url}'>{value}</a> /login?next={quote(url, safe='')}".encode()
        hidden = again.hide(seed.url, page)
        assert hidden.count(b"hidden-") == 3 and again.reveal(ORIGIN, hidden) == page


def test_logins_are_taken_out_of_a_header():
    header = "<https://ann:p@ss@a.test/x@y>; rel=next, <//bob:pw@b.test>, mailto:ann@a.test"
    assert without_logins(header) == "<https://a.test/x@y>; rel=next, <//b.test>, mailto:ann@a.test"
