"""Enters what the tabs see into the graph, as states and transitions."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from crawlproj.states.state_graph import ExploredGraph, Node
from crawlproj.store.compression import zstd
from crawlproj.store.ids import guid
from crawlproj.web.urls import key_of, resolve

if TYPE_CHECKING:
    from crawlproj.browser.relay import Scene
    from crawlproj.config.options import Options
    from crawlproj.frontier.journal import Journal
    from crawlproj.states.walker import Walker
    from crawlproj.store.connection import Document

OnScreen = Callable[[str, int, int, str], Awaitable[None]]  # a new state's URL, status, depth, HTML

MAX_GROWTH = 3
MAX_TEXT = 100_000


class StateRecorder:
    def __init__(
        self,
        options: Options,
        journal: Journal,
        graph: ExploredGraph,
        seed_url: str,
        take_state: Callable[[], bool],
        on_screen: OnScreen,
    ) -> None:
        self._options = options
        self._journal = journal
        self._graph = graph
        self._seed_url = seed_url
        self._take_state = take_state  # from the budget, if one is left
        self._on_screen = on_screen
        self.adding = asyncio.Lock()

    def record(self, source: Node, key: str, target: Node, scene: Scene) -> None:
        transition = None
        is_news = key in source.untried or source.exits.get(key) != target.state
        if is_news and (target is not source or scene.blocked or scene.errors):
            candidate = source.candidates[key]
            transition = {
                "_id": guid(f"{source.state.hex()} {key} {target.state.hex()}"),
                "source": source.state,
                "target": target.state,
                **{name: candidate[name] for name in ("event", "element", "steps")},
                "blocked": list(scene.blocked),
                "errors": list(scene.errors),
            }
            self._journal.count("transitions")
        if is_news:
            self._graph.record(source, key, target.state, transition)

    async def arrive(self, walker: Walker, screen: Document, source: Node | None, key: str) -> None:
        """Find out which state the tab is in, adding it if it is new."""
        walker.version = screen.get("version")
        if (identity := screen.get("identity")) is None:
            return
        state = guid(str(identity).encode(errors="replace").decode())
        if (node := await self._graph.node(state)) is None:
            details = await walker.details()
            screenshot = await walker.tab.screenshot() if self._options.screenshots else None
            async with self.adding:
                node = await self._graph.node(state) or await self._add(
                    walker, state, screen["url"], details, screenshot, source, key
                )
        walker.node = node

    async def _add(
        self,
        walker: Walker,
        state: bytes,
        location: str,
        details: Document,
        screenshot: bytes | None,
        source: Node | None,
        key: str,
    ) -> Node | None:
        if not self._take_state():
            return None
        shape, size = guid(details["shape"]), int(details["size"])
        growth = (
            source.growth + (size > source.size and shape == source.shape)
            if source and size >= source.size
            else 0
        )
        bounded = growth > MAX_GROWTH
        candidates = (
            {} if bounded else {candidate["key"]: candidate for candidate in details["candidates"]}
        )
        way_in = (source.state, key) if source else None
        depth = source.depth + 1 if source else 0
        node = Node(
            state,
            candidates,
            list(candidates),
            way_in,
            self._graph.tier_for(shape),
            shape,
            size,
            growth,
            depth,
        )
        url = key_of(resolve(location) or self._seed_url, routes=True)
        await self._on_screen(url, walker.scene.status, depth, details["html"])
        document = {
            "_id": state,
            "url": url,
            "title": details["title"],
            "text": "\n".join(details["lines"])[:MAX_TEXT],
            "depth": depth,
            "initial": source is None,
            "bounded": bounded,
            "errors": [] if source else list(walker.scene.errors),
            "dom": zstd.compress(details["html"].encode()),
            "screenshot": screenshot,
        }
        self._graph.add(node, document)
        self._journal.count("states")
        if bounded:
            self._journal.count("states_bounded")
        return node
