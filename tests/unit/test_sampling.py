"""Which pages of a group the browser gets to see."""

import asyncio
from types import SimpleNamespace

import pytest

from crawlproj.reading.sampling import Candidate, Group, Sampler
from tests.support.loops import run_apart

SMALL, LARGE = 10_000, 900_000


@pytest.mark.parametrize(
    ("sizes", "samples"),
    [
        ([SMALL] * 300, [1, 8, 64, 256]),
        ([LARGE] * 10, [1, 8]),
        ([LARGE, LARGE, SMALL, SMALL], [3]),
        ([SMALL] * 7 + [LARGE, LARGE, SMALL, SMALL], [1, 10]),
    ],
)
def test_a_large_page_leaves_its_turn_to_a_smaller_one(sizes, samples):
    groups = SimpleNamespace(needs_browser=lambda name: asyncio.sleep(0, False))
    sampler = Sampler(SimpleNamespace(store=SimpleNamespace(script_groups=groups)))
    group, rendered = Group("name", "family"), []

    async def arrive(number, size):
        def render():
            return asyncio.sleep(0, rendered.append(number))

        page = Candidate("http://site", size, render, lambda: asyncio.sleep(0))
        await sampler.consider(group, page, sample=False)

    async def crawl():
        await asyncio.gather(*(arrive(*page) for page in enumerate(sizes, 1)))

    run_apart(crawl())
    assert rendered == samples
