"""Queues the links of a page that is slow to arrive, from the part received so far."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from scrapy.http import Response

from crawlproj.items import Page

if TYPE_CHECKING:
    from crawlproj.frontier.window import Visit
    from crawlproj.reading.following import Follower
    from crawlproj.reading.reader import Reader

_LINK_END = b"</a>"


def whole_links_of(part: bytes) -> bytes:
    """The part up to its last finished link: half a link's text could hide that it is an action."""
    return b"".join(part.rpartition(_LINK_END)[:2])


async def follow_early(
    reader: Reader, follower: Follower, seconds: float, visit: Visit, so_far: Callable[[], Response]
) -> None:
    """Runs until cancelled. The waits double, so a page is read only a few times."""
    read = 0
    while True:
        await asyncio.sleep(seconds)
        seconds *= 2
        response = so_far()
        part = whole_links_of(response.body)
        if len(part) > read:
            read, page = len(part), Page.of(visit)
            if await reader.read(response.replace(body=part), page, None):
                follower.follow_early_links(visit, page)
