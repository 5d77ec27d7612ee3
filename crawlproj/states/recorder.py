"""Turns what the tabs see into states and transitions. Nothing else makes those items."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from cachetools import LRUCache

from crawlproj.items import State, Transition
from crawlproj.states.screens import Cause, screen_of
from crawlproj.states.state_graph import Candidate, Node, Step, transition_id
from crawlproj.store.states import MAX_TEXT
from crawlproj.web.urls import key_of, resolve

if TYPE_CHECKING:
    from crawlproj.browser.relay import Scene
    from crawlproj.config.options import Options
    from crawlproj.states.progress import Progress
    from crawlproj.states.walker import Walker
    from crawlproj.store.connection import Document

_MAX_GROWTH = 3
_NUMBER = re.compile(r"\d+")
_LINES_REMEMBERED = 50_000


@dataclass
class Outlet:
    """Where an exploration's results go."""

    emit: Callable[[State | Transition], Awaitable[None]]
    on_page: Callable[[str, int, int, str], Awaitable[None]]  # a URL, its status, depth and HTML
    count: Callable[[str], None]


class Arrival(NamedTuple):
    node: Node
    has_new_text: bool = False
    has_new_family: bool = False


class StateRecorder:
    def __init__(
        self, options: Options, progress: Progress, outlet: Outlet, take_state: Callable[[], bool]
    ) -> None:
        self._options = options
        self._progress = progress
        self._graph = progress.graph
        self._outlet = outlet
        self._take_state = take_state  # from the budget, if one is left
        self._lines: set[int] = set()
        self._older_lines: set[int] = set()
        self._endpoints: LRUCache[str, None] = LRUCache(1000)
        self.adding = asyncio.Lock()

    async def arrive(self, walker: Walker, way_in: Step | None) -> Arrival | None:
        """Find the tab's state, adding it if it is new. None if it cannot be added."""
        if walker.state is None:
            return None
        if node := await self._graph.get(walker.state):
            return Arrival(node)
        details = await walker.details()
        screenshot = await walker.tab.screenshot() if self._options.screenshots else None
        async with self.adding:
            if node := await self._graph.get(walker.state):
                return Arrival(node)
            if not self._take_state():
                return None
            node = self._node_of(walker.state, walker, details, way_in)
            is_bounded = node.growth[1] > _MAX_GROWTH
            await self._emit_state(node, walker.scene, details, screenshot, is_bounded)
            has_new_text = self._learn_lines(details["lines"]) and not is_bounded
            is_same_page = way_in and way_in.source.screen.page == node.screen.page
            kept = set(details["kept"] if is_same_page else ())
            controls = self._progress.controls
            level = (
                await controls.level_after(way_in.source.by_key.get(way_in.key)) if way_in else 0
            )
            # A known control is worth firing again only if it has come with new content.
            has_new_family = not is_bounded and await controls.enter(
                node, level, lambda candidate: has_new_text and candidate.key not in kept
            )
            return Arrival(self._graph.add(node), has_new_text, has_new_family)

    def _node_of(self, name: str, walker: Walker, details: Document, way_in: Step | None) -> Node:
        candidates = [Candidate(*candidate) for candidate in details["candidates"]]
        source, key = way_in or (None, "")
        fired = source.by_key.get(key) if source else None
        cause = Cause()
        if source:
            effect = walker.screen.get("effect", {"lines": 0, "firstLine": "", "replaces": False})
            label, is_row = (fired.label, fired.is_row) if fired else ("", False)
            brought = effect["lines"], effect["firstLine"], effect["replaces"]
            cause = Cause(source.screen, label, is_row, *brought)
        screen = screen_of(details["place"], details["title"], details["lines"], cause)
        lines, growth = len(details["lines"]), ("", 0)
        if source and fired and screen.id == source.screen.id and lines > source.lines:
            words = _NUMBER.sub("#", fired.label)
            growth = words, 1 + (source.growth[1] if source.growth[0] == words else 0)
        if self._options.explore == "all":
            candidates = [
                each._replace(control=f"{name} {each.key}", family=f"{name} {each.key}", tier=0)
                for each in candidates
            ]
        return Node(
            name,
            url=resolve(walker.screen["url"]) or "",
            screen=screen,
            candidates=candidates,
            way_in=(source.name, key) if source else None,
            depth=source.depth + 1 if source else 0,
            lines=lines,
            growth=growth,
            after_write=bool(source and (source.after_write or walker.scene.blocked)),
            is_stuck=bool(source and source.is_stuck) or self._is_new_write(walker.scene),
        )

    def _is_new_write(self, scene: Scene) -> bool:
        """A write that comes with many events is saving in the background, and holds nothing up."""
        endpoints = {f"{each['method']} {each['url']}" for each in scene.blocked}
        is_new = scene.acting and not endpoints <= self._endpoints.keys()
        self._endpoints.update(dict.fromkeys(endpoints))
        return is_new

    async def _emit_state(
        self, node: Node, scene: Scene, details: Document, screenshot: str | None, bounded: bool
    ) -> None:
        url, is_initial = key_of(node.url, routes=True), node.way_in is None
        await self._outlet.on_page(url, scene.status, node.depth, details["html"])
        state = State(
            self._progress.tables.stamp,
            _id=node.name,
            url=url,
            title=details["title"],
            text="\n".join(details["lines"])[:MAX_TEXT],
            screen=node.screen.id.hex(),
            screen_name=node.screen.name,
            depth=node.depth,
            initial=is_initial,
            bounded=bounded,
            after_write=node.after_write,
            errors=list(scene.errors) if is_initial else [],
            dom=details["html"],
            screenshot=screenshot,
        )
        await self._outlet.emit(state)
        self._outlet.count("states")

    def _learn_lines(self, lines: list[str]) -> bool:
        """Whether any is new. A line that has been forgotten only makes for more exploring."""
        hashes = set(map(hash, lines))
        is_new = bool(hashes - self._lines - self._older_lines)
        self._lines |= hashes
        if len(self._lines) > _LINES_REMEMBERED:
            self._lines, self._older_lines = set(), self._lines
        return is_new

    async def record(self, step: Step, event: Document, target: Node, scene: Scene) -> bytes | None:
        """Note where an event led. Returns its transition's id, unless it did nothing at all."""
        source, key = step
        first_target = source.exits.get(key)
        is_hidden_state = first_target not in (None, target.name)
        detour = f"{key} {target.name}"
        is_news = first_target is None or (is_hidden_state and detour not in source.detours)
        id = None
        if target is not source or scene.blocked or scene.errors:
            id = transition_id(source.name, key, target.name)
        if id and is_news:
            transition = Transition(
                self._progress.tables.stamp,
                _id=id.hex(),
                source=source.name,
                target=target.name,
                **{name: event[name] for name in ("event", "element", "steps")},
                hidden_state=is_hidden_state,
                blocked=list(scene.blocked),
                errors=list(scene.errors),
            )
            await self._outlet.emit(transition)
            self._outlet.count("transitions")
        if is_news:
            self._note_exit(step, target, detour if is_hidden_state else None)
        return id

    def _note_exit(self, step: Step, target: Node, detour: str | None) -> None:
        source, key = step
        self._graph.touch(source)
        if detour:
            source.detours.append(detour)
            return
        source.exits[key] = target.name
        if source.depth + 1 < target.depth and not source.is_stuck:
            target.way_in, target.depth = (source.name, key), source.depth + 1
            self._graph.touch(target)
