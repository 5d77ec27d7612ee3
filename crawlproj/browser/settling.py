"""Whether a page is still at work, as far as that shows from outside it."""

import asyncio
from collections import Counter
from contextlib import suppress
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

Event = dict[str, Any]

_AWAITED_KINDS = ("Script", "Stylesheet", "XHR", "Fetch", "Document")
_SCRIPT_START_SECONDS = 0.01
_MAX_ENDLESS = 200


class Settling:
    def __init__(self, endless: set[str]) -> None:
        self.endless = endless  # paths and timers that never come to rest, shared by all tabs
        self.loading = False
        self.activity = 0  # grows with whatever makes an answer of the agent stale
        self._pending: dict[str, str] = {}  # the paths of the page's open requests
        self._asked: Counter[str] = Counter()
        self._calm_at = 0.0
        self._progress = asyncio.Event()

    @property
    def is_busy(self) -> bool:
        waiting = any(path not in self.endless for path in self._pending.values())
        return self.loading or waiting or monotonic() < self._calm_at

    @property
    def paths_asked(self) -> list[str]:
        """What the page has requested since the last wait began."""
        return sorted(self._asked)

    def begin_wait(self) -> None:
        self._asked.clear()

    async def wait_for_progress(self) -> bool:
        """Wait a moment at most. False if nothing at all happened in it."""
        self._progress.clear()
        until_calm = self._calm_at - monotonic()
        seconds = min(0.25, max(0.002, until_calm)) if until_calm > 0 else 0.25
        with suppress(TimeoutError):
            await asyncio.wait_for(self._progress.wait(), seconds)
        return until_calm > 0 or self._progress.is_set()

    def give_up_waiting(self) -> None:
        """Never again wait for long polls, or for requests that repeat at once."""
        if not self.loading:
            repeated = (path for path, times in self._asked.items() if times > 5)
            self.learn_endless([*self._pending.values(), *repeated])

    def learn_endless(self, names: list[str]) -> None:
        if len(self.endless) > _MAX_ENDLESS:
            self.endless.clear()
        self.endless.update(str(name)[:500] for name in names[:20] if name)

    def forget_requests(self, *, but: str | None = None) -> None:
        self._pending = {id: path for id, path in self._pending.items() if id == but}

    def wake(self) -> None:
        self._progress.set()

    def stir(self, calm_after: float = 0.0) -> None:
        self.activity += 1
        self._calm_at = max(self._calm_at, monotonic() + calm_after)
        self.wake()

    def on_request_begun(self, event: Event) -> None:
        url = event["request"]["url"]
        if event.get("type") in _AWAITED_KINDS and url.startswith("http") and event.get("loaderId"):
            path = self._pending[event["requestId"]] = urlsplit(url).path
            self._asked[path] += 1
            if event["type"] not in ("XHR", "Fetch"):  # the agent waits for those by itself
                self.stir()

    def on_request_ended(self, event: Event) -> None:
        path = self._pending.pop(event["requestId"], None)
        if path is not None and path.endswith((".js", ".mjs")) and not self.loading:
            self.stir(_SCRIPT_START_SECONDS)
        self.wake()
