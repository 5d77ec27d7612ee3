"""Traps end under the default settings, and sites that only look like them are crawled whole."""

import calendar
import itertools
import random
from urllib.parse import parse_qsl, urlencode

import pytest

from tests.support.servers import Reply, html

ABOUT = "A paragraph that every page of this site has, as real pages do. " * 5


def query_of(hit):
    return dict(parse_qsl(hit.path.partition("?")[2]))


def month_view(hit):
    number = int(query_of(hit).get("year", 2020)) * 12 + int(query_of(hit).get("month", 1)) - 1
    year, month = divmod(number, 12)
    links = [
        f"/events?year={n // 12}&month={n % 12 + 1}" for n in (number - 1, number + 1, number + 12)
    ]
    return html(*links, text=calendar.month(year, month + 1))


def permutations(hit):
    pairs = (
        hit.path.partition("?")[2].split("&") if "?" in hit.path else [f"{c}=1" for c in "abcdefg"]
    )
    swaps = ([*pairs[:n], pairs[n + 1], pairs[n], *pairs[n + 2 :]] for n in range(6))
    return html(*("/list?" + "&".join(swap) for swap in swaps), text=hit.path)


TRAPS = {
    "calendar": (month_view, 200),
    "repeating segments": (lambda hit: html("docs/more/", text=hit.path), 10),
    "branching segments": (lambda hit: html("a/", "b/", text=ABOUT), 150),
    "growing query": (
        lambda hit: html(f"{hit.path}{'&' if '?' in hit.path else '?'}x=1", text=hit.path),
        10,
    ),
    "nested return address": (
        lambda hit: html("/login?" + urlencode({"next": hit.path}), text=hit.path),
        10,
    ),
    "permuted query": (permutations, 10),
    "unknown session parameter": (
        lambda hit: html(*(f"/{c}?token={random.random()}" for c in "abc"), text=ABOUT),
        150,
    ),
    "empty pages without end": (
        lambda hit: html(f"/?page={int(query_of(hit).get('page', 0)) + 1}", text=ABOUT),
        50,
    ),
    "numbers without end": (
        lambda hit: html(f"/{int(hit.path[1:] or 0) + 1}", text=hit.path),
        5100,
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_ends_and_is_reported(crawl, serve, name):
    answer, most = TRAPS[name]
    server = serve(lambda hit: None if hit.path.endswith((".txt", ".xml")) else answer(hit))
    assert "trap" in crawl(server.url, pages=2 * most).field("skipped").values()
    assert server.paths.total() <= most
    assert "crawler trap" in crawl.err


def test_a_trap_does_not_grow_while_its_pages_stay_the_same(crawl, serve):
    def answer(hit):
        status = 304 if "if-none-match" in hit.headers else 200
        page = TRAPS["empty pages without end"][0](hit)
        return Reply(page if status == 200 else "", status, {"ETag": '"1"'})

    server = serve(lambda hit: None if hit.path.endswith((".txt", ".xml")) else answer(hit))
    first = crawl(server.url).field("skipped")
    assert crawl(server.url).field("skipped") == first
    assert crawl.meta["pass"] == 2 and "trap" in first.values()


def test_a_long_chain_is_crawled_whole(crawl, serve):
    server = serve(
        {
            f"/?page={n}": html(f"?page={min(n + 1, 2000)}", text=f"{ABOUT} Page {n}")
            for n in range(1, 2001)
        }
    )
    assert list(crawl(f"{server.url}/?page=1").field("status").values()) == [200] * 2000


def test_a_catalogue_is_crawled_whole(crawl, serve):
    def item(hit):
        number = int(query_of(hit).get("id", 0))
        children = (n for n in range(10 * number + 1, 10 * number + 11) if n < 8000)
        return html(*(f"/item?cat=1&id={n}" for n in children), text=f"{ABOUT} Item {number}")

    assert list(crawl(serve(item).url, connections=16).field("status").values()) == [200] * 8000


def test_copies_that_lead_to_different_files_are_all_followed(crawl, serve):
    pages = {f"/get/{n}": html(f"/files/{n}.zip", text=ABOUT) for n in range(100)}
    server = serve({"/": html(*pages), **pages})
    assert len(crawl(server.url).pages()) == server.paths.total() == 201


def test_a_dated_archive_is_crawled_whole(crawl, serve):
    days = [f"/rates/2020-{m:02}-{d:02}" for m in range(1, 13) for d in range(1, 29)]
    rates = {
        day: html(after, text=f"{day}: {1 + n / 1000:.3f}")
        for n, (day, after) in enumerate(itertools.pairwise(days))
    }
    server = serve(rates)
    assert crawl(server.url + days[0]).field("skipped", server.url) == dict.fromkeys(days)


@pytest.mark.parametrize("sort_parameters", [True, False])
def test_a_shop_with_eight_filters(crawl, serve, sort_parameters):
    rng = random.Random(1)
    filters = [f"f{n}" for n in range(8)]
    products = [{name: rng.choice("xyz") for name in filters} for _ in range(300)]

    def shop(hit):
        if hit.path.startswith("/product/"):
            return html("/shop", text=f"{hit.path} {products[int(hit.path[9:])]}")
        chosen = query_of(hit)
        page = int(chosen.pop("page", 1))
        matches = [n for n, product in enumerate(products) if chosen.items() <= product.items()]
        queries = [
            {**chosen, name: value} for name in filters for value in "xyz" if name not in chosen
        ]
        queries += [{**chosen, "page": page + 1}] * (len(matches) > page * 20)
        links = ["/shop?" + urlencode(sorted(q.items()) if sort_parameters else q) for q in queries]
        return html(
            *(f"/product/{n}" for n in matches[page * 20 - 20 : page * 20]),
            *links,
            text=f"{chosen} {page}",
        )

    server = serve(shop)
    crawl(f"{server.url}/shop", pages=2000)
    assert sum(path.startswith("/product/") for path in server.paths) == 300
    assert server.paths.total() <= 2 * (300 + 15)
