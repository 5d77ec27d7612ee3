"""Learns which pages need a browser, by rendering samples and comparing their links.

Pages fall into groups by URL pattern, script files and variant. A group is rendered whole once
one sample has gained a link, and is sampled at a falling rate until then.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cachetools import LRUCache

from crawlproj.store.entries import RENDER, UNLINKED, Lead
from crawlproj.store.ids import guid
from crawlproj.web.scripts import Scripts, url_pattern
from crawlproj.web.urls import origin_of

if TYPE_CHECKING:
    from crawlproj.frontier.interface import Frontier

_EARLY_SAMPLES = (1, 8, 64)
_SAMPLE_EVERY = 256
# Past this many variants that added nothing, they are taken to differ only in their data.
_VARIANTS = 12
_GROUPS_KEPT = 20_000
_BACKFILL = Lead(2 * UNLINKED - 1, frozenset({RENDER}))


@dataclass
class Group:
    name: str
    family: str
    pages: int = 0
    needs_browser: bool = False
    decided: asyncio.Event = field(default_factory=asyncio.Event)


class Sampler:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._groups: LRUCache[str, Group] = LRUCache(_GROUPS_KEPT)
        self._idle_variants: LRUCache[str, int] = LRUCache(_GROUPS_KEPT)

    def group_of(self, url: str, scripts: Scripts) -> Group:
        family = f"{origin_of(url)} {url_pattern(url)} {scripts.loaded}"
        key = f"{family} {scripts.variant}"
        if key not in self._groups and self._idle_variants.get(family, 0) >= _VARIANTS:
            key = family
        if key not in self._groups:
            self._groups[key] = Group(guid(key).hex()[:16], family)
        return self._groups[key]

    async def consider(
        self, group: Group, render: Callable[[], Awaitable[bool]], *, sample: bool
    ) -> None:
        """Render the page if its group calls for it. `render` says whether that gained a link."""
        group.pages += 1
        number = group.pages
        try:
            if number == 1:
                group.needs_browser = await self._frontier.store.script_groups.needs_browser(
                    group.name
                )
            else:
                await group.decided.wait()
            if group.needs_browser:
                group.decided.set()
                await render()
            elif sample or number in _EARLY_SAMPLES or number % _SAMPLE_EVERY == 0:
                gained = await render()
                if gained:
                    await self._render_all(group)
                elif number == 1:
                    self._idle_variants[group.family] = self._idle_variants.get(group.family, 0) + 1
        finally:
            group.decided.set()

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
