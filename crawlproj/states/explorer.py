"""Explores one application: fires each candidate of each state once, and notes where it leads."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING

from crawlproj.browser.chromium import Chromium
from crawlproj.browser.tab import TabLost
from crawlproj.reading.login import LoginLost
from crawlproj.states.recorder import OnScreen, StateRecorder
from crawlproj.states.state_graph import ExploredGraph, Node
from crawlproj.states.walker import Walker
from crawlproj.store.connection import Document
from crawlproj.store.exploration import ExplorationTable
from crawlproj.web.actions import is_action_text
from crawlproj.web.urls import resolve

if TYPE_CHECKING:
    from crawlproj.frontier.window import Visit
    from crawlproj.runtime.run import Run
    from crawlproj.workers.worker import Worker

_MAX_MISSES = 3
# Another tab pays for itself only while events spend their time waiting.
_SLOW_EVENT_SECONDS = 0.04


@dataclass
class Allowance:
    """What is left of the crawl's budgets."""

    states: int
    clicks: int


class Explorer:
    def __init__(
        self,
        run: Run,
        worker: Worker,
        visit: Visit,
        allowance: Allowance,
        on_screen: OnScreen,
    ) -> None:
        self._run = run
        self._options = run.options
        self._worker = worker
        self._visit = visit
        self._allowance = allowance
        self._table = ExplorationTable(
            worker.store, visit.entry.id, worker.pass_number, visit.fence
        )
        self._graph = ExploredGraph(self._table, self._is_budget_short)
        self._chromium = Chromium.from_crawler(run.crawler)
        self._noise: list[Document] = []
        self._walks: set[asyncio.Task[None]] = set()
        self._flushed_at = monotonic()
        self._event_seconds = 0.0
        self._active = 0
        self.error: str | None = None
        self.cut_by: set[str] = set()
        self._recorder = StateRecorder(
            self._options, worker.journal, self._graph, visit.entry.url, self._take_state, on_screen
        )

    @property
    def is_interrupted(self) -> bool:
        host = self._visit.host
        return not self._run.crawler.engine.running or not host.present or host.lane.closing

    @property
    def _goes_on(self) -> bool:
        return not (self.is_interrupted or self.error or self.cut_by)

    async def explore(self) -> None:
        await asyncio.gather(self._table.prepare(), self._graph.open())
        self._add_tab()
        try:
            while self._walks and not self.is_interrupted:
                done, _ = await asyncio.wait(self._walks, timeout=0.1)
                self._walks -= done
                for walk in done:
                    walk.result()
                if (
                    self._event_seconds > _SLOW_EVENT_SECONDS
                    and self._active
                    and self._chromium.has_free_tab
                ):
                    self._event_seconds = 0.0
                    self._add_tab()
        finally:
            for walk in self._walks:
                walk.cancel()
            await asyncio.gather(*self._walks, return_exceptions=True)
            await self._graph.flush()

    def _is_budget_short(self) -> bool:
        left, options = self._allowance, self._options
        is_half_spent = 2 * left.states < options.states or 2 * left.clicks < options.clicks
        return is_half_spent or options.time_limit is not None

    def _take_state(self) -> bool:
        if self._allowance.states <= 0:
            self.cut_by.add("states")
            return False
        self._allowance.states -= 1
        return True

    def _add_tab(self) -> None:
        self._walks.add(asyncio.create_task(self._keep_walking()))

    async def _keep_walking(self) -> None:
        failed_starts = 0
        while self._goes_on:
            walker = None
            try:
                async with self._chromium.tab() as tab:
                    walker = Walker(self._run, self._visit, tab)
                    await self._walk(walker)
                return
            except TabLost as lost:
                failed_starts = 0 if walker and walker.version else failed_starts + 1
                if failed_starts == 2:
                    self.error = f"could not be explored: {lost}"

    async def _walk(self, walker: Walker) -> None:
        await self._reset(walker)
        while self._goes_on:
            node = walker.node
            if node and (key := self._graph.claim(node)) is not None:
                await self._try(walker, node, key)
            elif node and (path := await self._graph.path_to_work(node)):
                await self._follow(walker, path)
            elif goal := await self._graph.next_with_work():
                if goal is not walker.node:
                    await self._go_from_start(walker, goal)
            elif self._active:
                await asyncio.sleep(0.05)  # another tab may yet find more
            else:
                return
            if (
                self._graph.is_full
                or monotonic() - self._flushed_at > self._run.config.flush_seconds
            ):
                self._flushed_at = monotonic()
                await asyncio.shield(self._graph.flush())

    async def _reset(self, walker: Walker) -> None:
        if (noise := await self._table.noise()) is None:
            noise = await walker.find_noise()
            await self._table.save_noise(noise)
        self._noise = noise
        screen = await walker.load_seed(noise)
        if self._options.storage_state and (walker.scene.unauthorised or screen.get("password")):
            raise LoginLost
        if walker.scene.status >= 400 or not resolve(str(screen.get("url"))):
            raise TabLost("the seed no longer loads", pages_fault=True)
        await self._recorder.arrive(walker, screen, None, "")

    async def _go_from_start(self, walker: Walker, goal: Node) -> None:
        await self._reset(walker)
        if walker.node and walker.node is not goal:
            path = await self._graph.path_to_work(walker.node, goal.state)
            await self._follow(walker, path or await self._graph.first_path_to(goal))
        if walker.node is not goal and self._goes_on:
            self._note_miss(goal)

    def _note_miss(self, goal: Node) -> None:
        goal.misses += 1
        if goal.misses >= _MAX_MISSES and goal.untried:
            goal.untried.clear()
            self._worker.journal.count("states_unreachable")
        self._graph.touch(goal)

    async def _follow(self, walker: Walker, path: list[tuple[bytes, str]]) -> None:
        """Replay a path for as long as each step lands where it should."""
        for state, key in path:
            if not self._goes_on or walker.node is None or walker.node.state != state:
                if self._goes_on and (missed := await self._graph.node(state)):
                    self._note_miss(missed)
                return
            await self._fire(walker, walker.node, key)

    async def _try(self, walker: Walker, node: Node, key: str) -> None:
        self._active += 1
        try:
            if self._allowance.clicks <= 0:
                self.cut_by.add("clicks")
                return
            self._allowance.clicks -= 1
            self._worker.journal.count("clicks")
            await self._fire(walker, node, key)
        finally:
            self._active -= 1
            self._graph.release(node, key)

    async def _fire(self, walker: Walker, node: Node, key: str) -> None:
        scene, candidate = walker.scene, node.candidates[key]
        scene.begin_event()
        if self._is_action_link(candidate) and self._chromium.relay.holds_back(
            scene, "GET", candidate["href"]
        ):
            self._recorder.record(node, key, node, scene)
            return
        began = monotonic()
        try:
            screen = await walker.screen(self._noise, key)
        except TabLost as lost:
            if lost.pages_fault:
                scene.note(scene.errors, kind="crash", message=str(lost))
                self._recorder.record(node, key, node, scene)
            raise
        self._event_seconds += (monotonic() - began - self._event_seconds) / 4
        if screen.get("missing") or not resolve(str(screen.get("url"))):
            self._graph.record(node, key, None, None)
            walker.node = None
            return
        if self._options.storage_state and (scene.unauthorised or screen.get("password")):
            async with self._recorder.adding:
                await self._worker.login.confirm(self._visit.turn.address.ip, in_browser=True)
            scene.unauthorised = False
        await self._recorder.arrive(walker, screen, node, key)
        if walker.node:
            self._recorder.record(node, key, walker.node, scene)

    def _is_action_link(self, candidate: Document) -> bool:
        url = candidate["href"] and resolve(candidate["href"])
        return bool(url and "#" not in url and is_action_text(candidate["element"]["text"], url))
