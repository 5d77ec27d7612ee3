"""One tab's place in an application, and how it reads the screen there."""

from __future__ import annotations

from typing import TYPE_CHECKING

from crawlproj.browser.relay import Scene
from crawlproj.states.noise import learn_noise

if TYPE_CHECKING:
    from crawlproj.browser.tab import Tab
    from crawlproj.frontier.window import Visit
    from crawlproj.runtime.run import Run
    from crawlproj.states.state_graph import Node
    from crawlproj.store.connection import Document

_MAX_DOM_CHARACTERS = 8_000_000


class Walker:
    def __init__(self, run: Run, seed: Visit, tab: Tab) -> None:
        self._run = run
        self._seed = seed
        self.tab = tab
        self.scene: Scene
        self.node: Node | None = None
        self.version: str | None = None  # the agent's name for the screen that `node` is

    async def load_seed(self, noise: list[Document]) -> Document:
        entry = self._seed.entry
        await self.tab.forget()
        self.node = self.version = None
        self.scene = Scene(entry.origin, self._seed.turn.address.ip, may_navigate=True)
        await self.tab.load(entry.wire_url, self.scene)
        return await self.screen(noise)

    async def find_noise(self) -> list[Document]:
        loads = []
        for _ in range(2):
            await self.load_seed([])
            loads.append(await self.details())
        return learn_noise(*loads)

    async def screen(self, noise: list[Document], act: str | None = None) -> Document:
        return await self.tab.call(
            "screen",
            act=act,
            known=self.version,
            noise=noise,
            avoid=self._run.options.avoid,
            values=self._run.options.inputs,
            limit=_MAX_DOM_CHARACTERS,
            alwaysCompare=self._run.config.always_compare,
        )

    async def details(self) -> Document:
        return await self.tab.ask_now(
            "details", avoid=self._run.options.avoid, limit=_MAX_DOM_CHARACTERS
        )
