"""Queues the links of a page that is slow to arrive, from the part received so far."""

import asyncio
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

from scrapy.http import Response

from crawlproj.items import Page
from crawlproj.reading.parsers import Parsers
from crawlproj.reading.reader import Reader
from crawlproj.runtime.run import Run

if TYPE_CHECKING:
    from crawlproj.frontier.window import Visit
    from crawlproj.reading.following import Follower

_LINK_END = b"</a>"


def whole_links_of(part: bytes) -> bytes:
    """The part up to its last finished link: half a link's text could hide that it is an action."""
    return b"".join(part.rpartition(_LINK_END)[:2])


def watch_for_links(run: Run, follower: Follower, visit: Visit) -> None:
    reader, seconds = Reader(run, Parsers.from_crawler(run.crawler)), run.config.early_seconds
    ticket = weakref.proxy(visit)  # which holds the function below, and must be freed at once
    visit.watch_body = lambda so_far: run.start_task(
        _follow(reader, follower, seconds, ticket, so_far)
    )


async def _follow(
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
