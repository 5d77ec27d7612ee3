"""Learns which pages need a browser, by rendering samples and comparing their links.

Pages fall into groups by URL pattern, script files and variant. A group is rendered whole once
one sample has gained a link, and is sampled at a falling rate until then.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakValueDictionary

from cachetools import LRUCache

from crawlproj.store.entries import RENDER, UNLINKED, Lead
from crawlproj.store.ids import guid
from crawlproj.web.scripts import Scripts, url_pattern
from crawlproj.web.urls import origin_of

if TYPE_CHECKING:
    from crawlproj.frontier.interface import Frontier

_EARLY_SAMPLES = (8, 64)  # after the first
_SAMPLE_EVERY = 256
# Past this many variants that added nothing, they are taken to differ only in their data.
_VARIANTS = 12
_GROUPS_KEPT = 20_000
# Rendering takes as long as a page is large, so a larger one leaves its turn to the next.
_CHEAP_BYTES = 100_000
_SECONDS_FOR_A_CHEAPER_PAGE = 0.5
_LONGEST_TURN_SECONDS = 2.0
_HUGE_BYTES = 1_000_000  # a sample that takes longer than opening a tab for it
_BACKFILL = Lead(2 * UNLINKED - 1, frozenset({RENDER}))


class Candidate(NamedTuple):
    """A page with scripts, which may need a browser."""

    origin: str
    size: int
    render: Callable[[], Awaitable[bool]]  # says whether that gained a link
    go_ahead: Callable[[], Awaitable[None]]  # follows the links of its markup, before it waits


@dataclass
class Group:
    name: str
    family: str
    pages: int = 0
    bytes: int = 0
    needs_browser: bool = False
    owes_sample: bool = False
    begun: asyncio.Event = field(default_factory=asyncio.Event)  # its first sample
    decided: asyncio.Event = field(default_factory=asyncio.Event)


class Sampler:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._groups: LRUCache[str, Group] = LRUCache(_GROUPS_KEPT)
        self._idle_variants: LRUCache[str, int] = LRUCache(_GROUPS_KEPT)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def group_of(self, url: str, scripts: Scripts) -> Group:
        family = f"{origin_of(url)} {url_pattern(url)} {scripts.loaded}"
        key = f"{family} {scripts.variant}"
        if key not in self._groups and self._idle_variants.get(family, 0) >= _VARIANTS:
            key = family
        if key not in self._groups:
            self._groups[key] = Group(guid(key).hex()[:16], family)
        return self._groups[key]

    async def consider(self, group: Group, page: Candidate, *, sample: bool) -> None:
        """Render the page if its group calls for it."""
        group.pages += 1
        group.bytes += page.size
        number = group.pages
        if not group.decided.is_set():
            await page.go_ahead()
            if number == 1 and page.size > _CHEAP_BYTES:
                with suppress(TimeoutError):
                    await asyncio.wait_for(group.begun.wait(), _SECONDS_FOR_A_CHEAPER_PAGE)
            if not group.begun.is_set() and (number == 1 or page.size <= _CHEAP_BYTES):
                await self._decide(group, page)
                return
            await group.decided.wait()
        group.owes_sample |= number in _EARLY_SAMPLES or number % _SAMPLE_EVERY == 0
        is_cheap = page.size <= max(_CHEAP_BYTES, group.bytes / group.pages)
        if group.needs_browser:
            await page.render()
        elif sample or (group.owes_sample and is_cheap):
            group.owes_sample = False
            await page.go_ahead()
            if await (page.render() if sample else self._render_in_turn(page)):
                await self._render_all(group)

    async def _decide(self, group: Group, page: Candidate) -> None:
        """Render the group's first sample, which its other pages wait for."""
        group.begun.set()
        try:
            group.needs_browser = await self._frontier.store.script_groups.needs_browser(group.name)
            if group.needs_browser:
                group.decided.set()
                await page.render()
            elif await self._render_in_turn(page):
                await self._render_all(group)
            else:
                self._idle_variants[group.family] = self._idle_variants.get(group.family, 0) + 1
        finally:
            group.decided.set()

    async def _render_in_turn(self, page: Candidate) -> bool:
        """A site's samples share one warm tab, since a new tab costs as much as several pages."""
        if page.size > _HUGE_BYTES:
            return await page.render()
        rendering = None
        try:
            async with self._turns.setdefault(page.origin, asyncio.Lock()):
                rendering = asyncio.ensure_future(page.render())
                await asyncio.wait([rendering], timeout=_LONGEST_TURN_SECONDS)
            return await rendering
        finally:
            if rendering:
                rendering.cancel()

    async def _render_all(self, group: Group) -> None:
        """From now on, and for the pages that have already passed without a browser."""
        if group.needs_browser:
            return
        group.needs_browser = True
        group.decided.set()
        frontier = self._frontier
        for _ in range(2):  # the second takes in pages that were on their way to the first
            await frontier.journal.flush()
        async for urls in frontier.store.script_groups.unrendered(group.name, frontier.pass_number):
            frontier.intake.add(urls, _BACKFILL)
            await frontier.journal.flush()
        await frontier.store.script_groups.require_browser(group.name)
