"""Whole crawls with no network: traps end, and sites that only look like them are crawled whole."""

import calendar
import itertools
import random
from urllib.parse import urlencode

import pytest

from tests.support import traps
from tests.support.servers import html
from tests.support.simulation import Simulation
from tests.support.traps import ABOUT, ENDLESS, FINITE, Mix, page, prose, query_of


def name_of(maker):
    return maker.__name__


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("maker", FINITE, ids=name_of)
def test_a_finite_site_is_crawled_whole(maker, seed):
    mix = Mix(seed, [maker])
    crawl = Simulation(mix.answer).run(1000)
    assert not mix.missed(crawl.requested) and not crawl.rules


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("maker", ENDLESS, ids=name_of)
def test_a_trap_ends_within_a_thousand_requests(maker, seed):
    mix = Mix(seed, [maker])
    crawl = Simulation(mix.answer).run(1000)
    assert crawl.has_ended and crawl.rules and not mix.missed(crawl.requested)


@pytest.mark.parametrize("seed", range(6))
def test_a_random_mix_ends_with_its_finite_pages_and_a_second_pass_agrees(seed):
    mix = Mix.at_random(seed)
    crawl = Simulation(mix.answer).run(6000)
    assert crawl.has_ended and len(mix.missed(crawl.requested)) <= len(mix.finite) // 100
    again = Simulation(mix.answer, earlier=crawl.pages).run(6000)
    assert again.pages == crawl.pages and not again.close_readings


def month_view(path):
    query = query_of(path)
    number = int(query.get("y", 2025)) * 12 + int(query.get("m", 1)) - 1
    links = (f"/?y={n // 12}&m={n % 12 + 1}" for n in (number - 1, number + 1, number + 12))
    return html(*links, text=calendar.month(number // 12, number % 12 + 1))


def month_by_offset(path):
    offset = int(query_of(path).get("offset", 0))
    name = f"{calendar.month_name[offset % 12 + 1]} {2025 + offset // 12}"
    return html(*(f"/?offset={offset + n}" for n in (-12, -1, 1, 12)), title=name, text=path)


def permutations(path):
    pairs = path.partition("?")[2].split("&") if "?" in path else [f"{c}=1" for c in "abcdefg"]
    swaps = ([*pairs[:n], pairs[n + 1], pairs[n], *pairs[n + 2 :]] for n in range(6))
    return html(*("/list?" + "&".join(swap) for swap in swaps), text=path)


def empty_page(path):
    counter = f'<img src="/count.gif?{random.random()}" width=1 height=1>'
    return html(f"/?page={int(query_of(path).get('page', 0)) + 1}", text=ABOUT) + counter


TRAPS = {
    "calendar": (month_view, 250),
    "calendar by offset": (month_by_offset, 250),
    "repeating segments": (lambda path: html("docs/more/", text=prose(path)), 10),
    "branching segments": (lambda path: html("a/", "b/", text=ABOUT), 700),
    "growing query": (lambda path: html(f"{path}{'?&'['?' in path]}x=1", text=prose(path)), 10),
    "nested return address": (lambda path: html("/in?" + urlencode({"to": path}), text=path), 10),
    "permuted query": (permutations, 250),
    "unknown session parameter": (
        lambda path: html(*(f"/{c}?token={random.random()}" for c in "abc"), text=ABOUT),
        650,
    ),
    "empty pages without end": (empty_page, 210),
    "numbers without end": (lambda path: html(f"/{int(path[1:] or 0) + 1}", text=path), 5300),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_bare_trap_ends(name):
    answer, most = TRAPS[name]
    crawl = Simulation(answer).run(most)
    assert crawl.has_ended and crawl.rules


def test_a_link_from_a_page_with_content_is_followed_however_barren_its_shape():
    downloads = {f"/get?id={n}": html(f"/files/{n}.zip", text=ABOUT) for n in range(500)}
    crawl = Simulation({"/": html(*downloads), **downloads}.get).run(2000)
    assert len(crawl.requested) == 1001 and not crawl.rules


def test_an_archive_of_exchange_rates_is_crawled_whole():
    days = [f"/rates/2020-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)]
    rates = {
        day: html(after, text=f"{day}: {1 + n / 1000:.3f}")
        for n, (day, after) in enumerate(itertools.pairwise(days))
    }
    assert Simulation({"/": html(days[0]), **rates}.get).run(1000).requested == ["/", *days]


@pytest.mark.parametrize("maker", [traps.timestamps, traps.sessions, traps.shop], ids=name_of)
def test_what_was_learnt_survives_restarts(maker):
    unbroken = len(Simulation(Mix(1, [maker]).answer).run(1000).requested)
    crawl = Simulation(Mix(1, [maker]).answer).run(unbroken - 100)
    for _ in range(4):
        crawl.restart()
        crawl.run(len(crawl.requested) + 50)
    assert crawl.has_ended


def test_few_of_the_pages_of_an_ordinary_site_are_read_closely():
    def answer(path):
        number = int(path[7:] or 0)
        return page(prose(number, 100), *(f"/story/{5 * number + n}" for n in range(1, 6)))

    assert Simulation(answer).run(2000).close_readings < 2000 / 40
