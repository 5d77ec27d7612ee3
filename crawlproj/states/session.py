"""What the tabs of one seed's exploration share: its progress, its budgets and its rules."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from crawlproj.browser.chromium import Chromium
from crawlproj.browser.tab import Tab, TabLost
from crawlproj.frontier.interface import frontier_of
from crawlproj.middlewares.actions import ActionMiddleware
from crawlproj.reading.login import LoginLost, LoginWatch
from crawlproj.states.progress import Progress
from crawlproj.states.recorder import Outlet, StateRecorder
from crawlproj.states.walker import Walker
from crawlproj.web.actions import rule_against, url_signs

if TYPE_CHECKING:
    from crawlproj.frontier.window import Visit
    from crawlproj.runtime.run import Run
    from crawlproj.states.controls import Control
    from crawlproj.store.connection import Document
    from crawlproj.store.exploration import ExplorationTables


@dataclass
class Allowance:
    """What is left of the crawl's budgets."""

    states: int
    clicks: int


class Session:
    def __init__(
        self,
        run: Run,
        seed: Visit,
        tables: ExplorationTables,
        allowance: Allowance,
        outlet: Outlet,
    ) -> None:
        self._run = run
        self._seed = seed
        self._allowance = allowance
        self._count = outlet.count
        self._noise: list[Document] | None = None
        self.chromium = Chromium.from_crawler(run.crawler)
        self.most_tabs = run.config.tabs
        self.seed_url = seed.entry.wire_url
        self.explores_all = run.options.explore == "all"
        self.progress = Progress(tables, run.options.rows, frontier_of(run.crawler).journal.flush)
        self.recorder = StateRecorder(run.options, self.progress, outlet, self._take_state)
        self.being_fired: list[Control | None] = []
        self.error: str | None = None
        self.cut_by: set[str] = set()

    @property
    def is_interrupted(self) -> bool:
        host = self._seed.host
        return not self._run.crawler.engine.running or not host.present or host.lane.closing

    @property
    def goes_on(self) -> bool:
        return not (self.is_interrupted or self.error or self.cut_by)

    def _take_state(self) -> bool:
        if self._allowance.states <= 0:
            self.cut_by.add("states")
            return False
        self._allowance.states -= 1
        return True

    def take_click(self) -> bool:
        if self._allowance.clicks <= 0:
            self.cut_by.add("clicks")
            return False
        self._allowance.clicks -= 1
        self._count("clicks")
        return True

    @contextmanager
    def firing(self, control: Control | None) -> Iterator[None]:
        """While any tab is firing, the others may yet get more to do."""
        self.being_fired.append(control)
        try:
            yield
        finally:
            self.being_fired.remove(control)

    async def walker_in(self, tab: Tab) -> Walker:
        if self._noise is None:
            tables = self.progress.tables
            if (noise := await tables.noise()) is None:
                noise = await Walker(self._run, self._seed, tab, []).find_noise()
                await tables.save_noise(noise)
            self._noise = noise
        return Walker(self._run, self._seed, tab, self._noise)

    async def load(self, walker: Walker, url: str) -> None:
        self._count("resets")
        await walker.load(url)

    async def load_seed(self, walker: Walker) -> None:
        await self.load(walker, self.seed_url)
        asks_to_log_in = walker.scene.unauthorised or walker.screen.get("password")
        if self._run.options.storage_state and asks_to_log_in:
            raise LoginLost
        if walker.scene.status >= 400 or walker.state is None:
            walker.has_loaded = False
            raise TabLost("the seed no longer loads", pages_fault=True)

    async def perform(self, walker: Walker, steps: list[Document]) -> bool:
        """Raises LoginLost rather than let a login page pass for the application."""
        before = walker.screen
        self._count("events")
        if not await walker.perform(steps):
            return False
        has_asked = before.get("password") and before["url"] == walker.screen["url"]
        if walker.scene.unauthorised or (walker.screen.get("password") and not has_asked):
            await self.confirm_login()
            walker.scene.unauthorised = False
        return True

    async def confirm_login(self) -> None:
        if self._run.options.storage_state:
            async with self.recorder.adding:
                login = LoginWatch.from_crawler(self._run.crawler)
                await login.confirm(self._seed.turn.address.ip, in_browser=True)

    def may_open(self, url: str) -> bool:
        """A page can put any URL into the address bar, even one that would delete if requested."""
        logged_in = ActionMiddleware.from_crawler(self._run.crawler).is_logged_in(url)
        return rule_against(url_signs(url), logged_in=logged_in) is None
