"""Tells a slow answer from a long poll, once a request has outlasted the wait for its page.

Tabs stop waiting for a path that was open at a deadline. If that was only an API's bad moment,
every later page would be read before its data came. So some pages wait on, and find out.
"""

import asyncio
from time import monotonic
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from cachetools import LRUCache

from crawlproj.browser.chromium import Chromium
from crawlproj.runtime.components import Shared
from crawlproj.runtime.run import Run

if TYPE_CHECKING:
    from scrapy import Request
    from scrapy.crawler import Crawler

    from crawlproj.browser.relay import Scene

_EXTRA_SETTLINGS = 2  # the further wait, in CRAWL_SETTLE_SECONDS
_POLL_SECONDS = 0.05


def _path_of(request: Request) -> str:
    return urlsplit(request.url).path


class SlowRequests(Shared):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._config = Run.from_crawler(crawler).config
        self._endless = Chromium.from_crawler(crawler).endless
        self._pages: LRUCache[str, int] = LRUCache(
            1000
        )  # that met each path since its last slow answer

    def unanswered(self, scene: Scene, is_loading: bool) -> set[Request]:
        """The open requests that the tab no longer waits for: all, if they keep it from loading."""
        return {each for each in scene.unsent if is_loading or _path_of(each) in self._endless}

    async def wait_on(self, scene: Scene, is_loading: bool) -> bool:
        """True if an answer came after all, so that the page should be read again."""
        requests = self.unanswered(scene, is_loading)
        paths = {path for path in set(map(_path_of, requests)) if self._is_due(path)}
        requests = {request for request in requests if _path_of(request) in paths}
        deadline = monotonic() + _EXTRA_SETTLINGS * self._config.settle_seconds
        while requests & scene.unsent and monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        if not (answered := requests - scene.unsent):
            return False
        await asyncio.sleep(5 * _POLL_SECONDS)  # a long poll is sent again at once
        sent_again = set(map(_path_of, scene.unsent))
        for request in answered:
            if (path := _path_of(request)) not in sent_again:
                self._endless.discard(path)
                # A quick answer may be one of an endless series, which must not cost every page.
                if request.meta.get("download_seconds", 0) > self._config.settle_seconds / 2:
                    self._pages.pop(path, None)
        return True

    def _is_due(self, path: str) -> bool:
        """For the first page of each tab, and then at a falling rate."""
        number = self._pages[path] = self._pages.get(path, 0) + 1
        return number <= self._config.tabs or number.bit_count() == 1
