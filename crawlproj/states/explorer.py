"""Runs the tabs of one seed: first to explore, then to verify what they walked."""

import asyncio
from collections.abc import Awaitable, Callable
from math import inf
from time import monotonic
from typing import TYPE_CHECKING

from crawlproj.browser.tab import TabLost
from crawlproj.states.controls import OPENER_TIER
from crawlproj.states.scout import Scout
from crawlproj.states.verifier import Verifier

if TYPE_CHECKING:
    from crawlproj.states.session import Session
    from crawlproj.states.walker import Walker

# One tab explores in the same order each time, so others join only if it mostly waits.
_WAITING_SHARE = 0.5
_VERIFYING_TABS = 2
_CHECK_SECONDS = 0.1


class Explorer:
    def __init__(self, session: Session, save_seconds: float, verify_from: float) -> None:
        """From the time `verify_from`, a tab verifies even though the exploring has not ended."""
        self._session = session
        self._progress = session.progress
        self._save_seconds = save_seconds
        self._verify_from = verify_from
        self._scouts: set[asyncio.Task[None]] = set()
        self._verifiers: set[asyncio.Task[None]] = set()
        self._saved_at = monotonic()
        self._moving_seconds = self._server_seconds = 0.0  # since the last scout joined

    async def explore(self) -> None:
        await self._progress.open()
        try:
            self._start(self._scouts, self._scout)
            await self._supervise(self._scouts)
            if not (self._session.error or self._session.is_interrupted):
                await self._progress.save()
                for _ in range(min(_VERIFYING_TABS, self._progress.walks.count)):
                    self._start(self._verifiers, self._verify)
                await self._supervise(self._verifiers)
        finally:
            tasks = self._scouts | self._verifiers
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._progress.save()

    async def _supervise(self, tasks: set[asyncio.Task[None]]) -> None:
        while tasks and not self._session.is_interrupted:
            await asyncio.wait(tasks, timeout=_CHECK_SECONDS)
            for task in [task for task in self._scouts | self._verifiers if task.done()]:
                self._scouts.discard(task)
                self._verifiers.discard(task)
                task.result()
            if monotonic() - self._saved_at > self._save_seconds:
                await self._progress.save()
                self._saved_at = monotonic()
                if self._scouts and self._session.chromium.has_free_tab:
                    self._add_tab()

    @property
    def _is_time_to_verify(self) -> bool:
        """Under a time limit, verifying waits only for the links and menus, which find the most."""
        goal = self._progress.controls.next
        is_past_the_best = goal is not None and goal.tier > OPENER_TIER + 1
        return monotonic() > self._verify_from or (self._verify_from < inf and is_past_the_best)

    @property
    def _wants_a_scout(self) -> bool:
        """Under a time limit, the last tab is kept for verifying."""
        has_room = self._verify_from == inf or len(self._scouts) + 1 < self._session.most_tabs
        mostly_waits = self._server_seconds > _WAITING_SHARE * self._moving_seconds
        return has_room and mostly_waits and self._progress.controls.next is not None

    def _add_tab(self) -> None:
        if not self._verifiers and self._is_time_to_verify:
            self._start(self._verifiers, self._verify)
        elif self._wants_a_scout:
            self._moving_seconds = self._server_seconds = 0.0
            self._start(self._scouts, self._scout)

    def _start(
        self, tasks: set[asyncio.Task[None]], job: Callable[[Walker], Awaitable[None]]
    ) -> None:
        tasks.add(asyncio.create_task(self._keep_at(job)))

    async def _keep_at(self, job: Callable[[Walker], Awaitable[None]]) -> None:
        """Do a job in a tab, and go on in a new tab whenever that is lost."""
        session, failed_starts = self._session, 0
        while not (session.is_interrupted or session.error):
            walker = None
            try:
                async with session.chromium.tab() as tab:
                    walker = await session.walker_in(tab)
                    await job(walker)
                return
            except TabLost as lost:
                failed_starts = 0 if walker and walker.has_loaded else failed_starts + 1
                if failed_starts == 2:
                    session.error = f"could not be explored: {lost}"

    async def _scout(self, walker: Walker) -> None:
        session, controls = self._session, self._progress.controls
        scout = Scout(session, walker)
        try:
            await scout.open_seed()
            while session.goes_on:
                if controls.must_refill or self._progress.is_full:
                    await self._progress.save()
                if controls.must_refill:
                    await controls.refill(session.being_fired)
                elif await self._move(scout, walker):
                    continue
                elif session.being_fired:
                    await asyncio.sleep(0.05)  # another tab may yet find more
                else:
                    return
        finally:
            scout.leave()

    async def _move(self, scout: Scout, walker: Walker) -> bool:
        began, waited = monotonic(), walker.tab.server_seconds
        has_moved = await scout.move()
        self._moving_seconds += monotonic() - began
        self._server_seconds += walker.tab.server_seconds - waited
        return has_moved

    async def _verify(self, walker: Walker) -> None:
        verifier = Verifier(self._session, walker)
        while not self._session.is_interrupted:
            if not await verifier.verify_next():
                await self._progress.save()  # the retries that it has made
                if not await verifier.verify_next():
                    return
