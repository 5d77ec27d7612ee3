"""Drives one tab through an application, and reads the screen after each event."""

from typing import TYPE_CHECKING

from crawlproj.browser.relay import Scene
from crawlproj.browser.trusted import REST_POINTER, TRUSTED_ACTIONS, input_commands
from crawlproj.states.noise import learn_noise
from crawlproj.store.ids import guid
from crawlproj.web.urls import resolve

if TYPE_CHECKING:
    from crawlproj.browser.tab import Tab
    from crawlproj.config.options import Options
    from crawlproj.frontier.window import Visit
    from crawlproj.runtime.run import Run
    from crawlproj.store.connection import Document

_MAX_DOM_CHARACTERS = 8_000_000


def agent_settings(options: Options, noise: list[Document]) -> Document:
    """What decides how the agent reads a screen, here and in the exported tests."""
    return {"noise": noise, "avoid": options.avoid, "ignore": options.ignore}


class Walker:
    def __init__(self, run: Run, seed: Visit, tab: Tab, noise: list[Document]) -> None:
        self._run = run
        self._seed = seed
        self._noise = noise
        self._holds_pointer = True  # whether the real one is over the page, as it is at first
        self.tab = tab
        self.scene: Scene
        self.screen: Document = {}  # the agent's last answer
        self.state: str | None = None  # the id of the state on the screen, if it is a web page
        self.has_loaded = False

    async def load(self, url: str) -> None:
        """Reset the tab, and open a URL."""
        await self.tab.forget()
        self.screen, self.state = {}, None
        self.scene = Scene(self._seed.entry.origin, self._seed.turn.address.ip, may_navigate=True)
        await self.tab.load(url, self.scene)
        await self._rest_pointer()
        await self._read()
        if self.screen.get("isHovered"):  # Chromium drops input that comes before a page is drawn
            await self.tab.send_input([REST_POINTER])
            self.screen = {}
            await self._read()
        self.has_loaded = True

    async def find_noise(self) -> list[Document]:
        loads = []
        for _ in range(2):
            await self.load(self._seed.entry.wire_url)
            loads.append(await self.tab.ask_now("texts"))
        return learn_noise(*loads)

    async def details(self) -> Document:
        return await self.tab.ask_now("details", limit=_MAX_DOM_CHARACTERS)

    async def describe(self, key: str) -> Document | None:
        """A candidate's `event`, `element` and `steps`, if it is still there."""
        return await self.tab.ask_if_there("describe", key=key)

    async def perform(self, steps: list[Document]) -> bool:
        """Carry out an event's steps. False if an element is not there."""
        await self._rest_pointer()
        # What a timer sends is judged by the control that set it.
        is_waiting = steps[-1]["action"] == "wait"
        self.scene.begin_event(self.scene.label if is_waiting else steps[-1].get("name", ""))
        if not steps[0].get("trusted"):
            return await self._read(steps)
        known = self.screen.get("version")
        if (aim := await self.tab.ask_if_there("aim", steps=steps, known=known)) is None:
            return False
        self._holds_pointer = steps[0]["action"] != "press"
        await self.tab.send_input(input_commands(steps[0]["action"], aim))
        if steps[0]["action"] != "hover":
            await self._rest_pointer()
        return await self._read()

    def may_need_trust(self, steps: list[Document]) -> bool:
        """Whether the page showed no sign of having heard these steps."""
        scene, (first, *others) = self.scene, steps
        has_effect = not scene.owes_turn or scene.blocked or scene.errors
        is_simple = not others and first["action"] in TRUSTED_ACTIONS
        return bool(is_simple and self.screen.get("wasIgnored") and not has_effect)

    async def _rest_pointer(self) -> None:
        if self._holds_pointer:
            self._holds_pointer = False
            await self.tab.send_input([REST_POINTER])

    async def _read(self, steps: list[Document] | None = None) -> bool:
        options = self._run.options
        screen = await self.tab.call(
            "screen",
            act=steps,
            known=self.screen.get("version"),
            settings={**agent_settings(options, self._noise), "values": options.inputs},
            limit=_MAX_DOM_CHARACTERS,
            alwaysCompare=self._run.config.always_compare,
        )
        if screen.get("missing"):
            return False
        self.screen = screen
        if not resolve(str(screen.get("url"))):
            self.state = None
        elif (identity := screen.pop("identity", None)) is not None:
            self.state = guid(str(identity).encode(errors="replace").decode()).hex()
        return True
