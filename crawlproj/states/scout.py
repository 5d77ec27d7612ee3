"""One tab's exploring: which event to fire next, and how to get to where that can be done."""

import json
import re
from typing import TYPE_CHECKING

from crawlproj.browser.tab import TabLost
from crawlproj.states.controls import OPENER_TIER, TO_SCREEN, Control
from crawlproj.states.recorder import Arrival
from crawlproj.states.state_graph import Node, Step
from crawlproj.states.trail import Trail
from crawlproj.store.ids import guid

if TYPE_CHECKING:
    from crawlproj.states.session import Session
    from crawlproj.states.walker import Walker
    from crawlproj.states.walks import Walk
    from crawlproj.store.connection import Document

_FEW_CONTROLS = 12
_RECORD = re.compile(r"/\d+\b|\?.*")
# A walk ends at about this length, since a test that is run alone replays its walk so far.
_WALK_EVENTS = 40


class Scout:
    def __init__(self, session: Session, walker: Walker) -> None:
        self._session = session
        self._walker = walker
        self._graph = session.progress.graph
        self._controls = session.progress.controls
        self._walks = session.progress.walks
        self._trail = Trail()
        self._node: Node | None = None
        self._walk: Walk | None = None
        self._walk_ends_at = 0

    async def move(self) -> bool:
        """Take the next step. False if there is nothing left to do."""
        node, goal = self._node, self._controls.next
        if goal is None:  # what is left to take back may yet bring more
            return await self._take_back()
        length = len(self._walk.transitions) if self._walk else 0
        if node is None or length >= self._walk_ends_at + _WALK_EVENTS * self._is_in_a_change:
            await self._start_again_for(goal)
        elif self._trail.last:
            if key := self._revealed(node, goal):
                await self._fire(key)
            else:
                await self._take_back()
        elif key := await self._opener_of(goal, node):
            await self._fire(key)
            await self._fire_first_here(goal, is_sought=False)
        elif waiting := self._controls.waiting_in(node, goal.near_tier):
            await self._fire(node.by_control[waiting[0].name].key)
        elif path := await self._graph.path_nearby(
            node, lambda other: bool(self._controls.waiting_in(other, goal.tier))
        ):
            await self._follow(path)
            await self._fire_first_here(goal, is_sought=False)
        else:
            await self._start_again_for(goal)
        return True

    async def _opener_of(self, goal: Control, node: Node) -> str | None:
        """The key here of the menu or tab that revealed a control, which saves loading the page."""
        home = None if goal.name in node.by_control else await self._graph.get(goal.home)
        if not (home and home.way_in) or home.needs_whole_route or node.is_stuck:
            return None
        source = await self._graph.get(home.way_in[0])
        opener = source and source.by_key.get(home.way_in[1])
        if not (opener and opener.tier == OPENER_TIER and opener.control in node.by_control):
            return None
        key = node.by_control[opener.control].key
        known = await self._graph.get(node.exits[key]) if key in node.exits else home
        return key if known and goal.name in known.by_control else None

    async def _take_back(self) -> bool:
        if self._node is None or self._trail.last is None:
            return False
        if way_back := self._trail.way_back(self._node):
            key, repeats = way_back
            await self._fire(key, taking_back=repeats + 1)
        return True

    @property
    def _is_in_a_change(self) -> bool:
        change = self._trail.last
        return bool(change and (change.toggle or change.dismissals))

    def _revealed(self, node: Node, goal: Control) -> str | None:
        """The key of a waiting control that the last change has brought."""
        change = self._trail.last
        assert change is not None
        before = change.source.by_control
        waiting = [each for each in self._controls.waiting_in(node) if each.name not in before]
        if change.source.depth:  # closing a layer only uncovers what the seed offers
            waiting = [control for control in waiting if control.level]
        # Coming back costs more than it saves for a few that are not much deeper than the best.
        is_few = len(waiting) <= _FEW_CONTROLS
        is_one_way = change.source.screen.page != node.screen.page
        waiting = [
            control
            for control in waiting
            if control.tier <= goal.near_tier
            or (is_few and (is_one_way or control.level <= goal.level + 1))
        ]
        closing = change.toggle and change.toggle.family
        first = min(waiting, key=lambda control: control.family == closing, default=None)
        return node.by_control[first.name].key if first else None

    async def open_seed(self) -> None:
        self.leave()
        await self._session.load_seed(self._walker)
        if arrival := await self._session.recorder.arrive(self._walker, None):
            self._begin_walk(self._session.seed_url, arrival.node)

    def _begin_walk(self, url: str, node: Node) -> None:
        self._node, self._walk = node, self._walks.begin(url, node.name)
        self._walk_ends_at = _WALK_EVENTS
        self._walks.busy.add(self._walk)

    def leave(self) -> None:
        if self._walk:
            self._walks.busy.discard(self._walk)
        self._node = self._walk = None
        self._trail.clear()

    async def _start_again_for(self, goal: Control) -> None:
        home = await self._graph.get(goal.home)
        route: list[Step] = []
        self.leave()
        while self._node is None and self._session.goes_on:
            entry = None
            if home:
                entry, route = await self._graph.route_to(home, tries_urls=not goal.misses)
            if entry is None or entry.way_in is None:
                await self.open_seed()
                break
            await self._open_by_url(entry)
        # Deep in an application, short walks would spend most of their events on getting there.
        self._walk_ends_at = len(route) + max(_WALK_EVENTS, 4 * len(route))
        if home and not home.needs_whole_route:
            await self._follow_directly(route, goal)
            if not (self._node and goal.name in self._node.by_control):
                home.needs_whole_route = True
                self._graph.touch(home)
        else:
            await self._follow(route)
        await self._fire_first_here(goal, is_sought=True)

    async def _open_by_url(self, entry: Node) -> None:
        if is_safe := self._session.may_open(entry.url):
            await self._session.load(self._walker, entry.url)
        entry.opens_by_url = is_safe and self._walker.state == entry.name
        self._graph.touch(entry)
        if entry.opens_by_url:
            self._begin_walk(entry.url, entry)

    async def _fire_first_here(self, goal: Control, *, is_sought: bool) -> None:
        """Each journey ends in a first firing or a miss, or a tab could travel for ever."""
        if not self._session.goes_on:
            return
        node = self._node
        waiting = self._controls.waiting_in(node, goal.tier) if node else []
        if node and waiting:
            await self._fire(node.by_control[(goal if goal in waiting else waiting[0]).name].key)
            return
        if is_sought:
            self._controls.note_miss(goal)
        self._node = None

    async def _follow_directly(self, route: list[Step], goal: Control) -> None:
        """A route is how a state was found, so it has steps that its later controls do not need."""
        while route and self._node and self._session.goes_on:
            offered = self._node.by_control
            if goal.name in offered:
                return
            last = max(
                (
                    position
                    for position, (source, key) in enumerate(route)
                    if key in source.by_key and source.by_key[key].control in offered
                ),
                default=0,
            )
            await self._follow([route[last]])
            route = route[last + 1 :]

    async def _follow(self, path: list[Step]) -> None:
        """If hidden state leads elsewhere, the path goes on while its controls are there."""
        for source, key in path:
            node = self._node
            if node is None or not self._session.goes_on:
                return
            if node is not source and (candidate := source.by_key.get(key)) is not None:
                if candidate.control not in node.by_control:
                    return
                key = node.by_control[candidate.control].key
            await self._fire(key)

    async def _fire(self, key: str, *, taking_back: int = 0) -> None:
        """`taking_back` is how many events in a row, with this one, have tried to undo a change."""
        assert self._node is not None
        step, candidate = Step(self._node, key), self._node.by_key.get(key)
        if key not in step.source.exits and not self._session.take_click():
            return
        control = self._controls.claim(candidate.control) if candidate else None
        self._node = None
        try:
            with self._session.firing(control):
                if event := await self._walker.describe(key):
                    await self._carry_out(step, event, control, taking_back)
            if control and self._node is None and self._session.goes_on:
                self._controls.note_miss(control)
        finally:
            if control:
                self._controls.release(control)

    async def _carry_out(
        self, step: Step, event: Document, control: Control | None, taking_back: int
    ) -> None:
        walker, recorder, source = self._walker, self._session.recorder, step.source
        try:
            if not await self._perform(event, may_retry=not taking_back):
                return
        except TabLost as lost:
            if lost.pages_fault:
                walker.scene.note(walker.scene.errors, kind="crash", message=str(lost))
                await recorder.record(step, event, source, walker.scene)
                if control:
                    await self._controls.note_fired(control, *self._effects(source, source))
            raise
        if (arrival := await recorder.arrive(walker, step)) is None:
            if control and walker.state is None:  # it left the web, as for about:blank
                await self._controls.note_fired(control, "", "")
            return
        transition = await recorder.record(step, event, arrival.node, walker.scene)
        if transition and self._walk:
            self._walks.extend(self._walk, transition, is_test=control is not None)
        if control:
            await self._controls.note_fired(control, *self._effects(source, arrival.node))
            is_rich = arrival.has_new_text and arrival.has_new_family
            self._controls.note_yield(
                source, source.by_key[step.key], is_rich=is_rich, is_dull=not arrival.has_new_text
            )
        self._node = arrival.node
        self._note_change(step, event, arrival, taking_back)

    async def _perform(self, event: Document, *, may_retry: bool) -> bool:
        steps = event["steps"]
        if not await self._session.perform(self._walker, steps):
            return False
        if may_retry and self._walker.may_need_trust(steps):
            trusted = [{**steps[0], "trusted": True}]
            if await self._session.perform(self._walker, trusted):
                event["steps"] = trusted
        return True

    def _effects(self, source: Node, target: Node) -> tuple[str, str]:
        """What the last event did: in full, and in outline."""
        scene = self._walker.scene
        effect = self._walker.screen.get("effect", {}) if target is not source else {}
        notes = [scene.blocked, scene.errors]
        shape = f"{effect.get('shape')} {list(map(bool, notes))}"
        if target.screen.page != source.screen.page:
            return TO_SCREEN + target.screen.id.hex(), shape
        # Deleting one record is what deleting another is.
        held = [_RECORD.sub("", each["url"]) for each in scene.blocked]
        asked = held or self._walker.tab.paths_asked
        content = json.dumps([effect.get("content"), scene.errors, asked])
        return guid(content).hex(), shape

    def _note_change(self, step: Step, event: Document, arrival: Arrival, taking_back: int) -> None:
        node = arrival.node
        if node is step.source or self._trail.returns_to(node) or self._session.explores_all:
            return
        # What was meant to take a change back may bring more, as "Next" and "Load more" do.
        if not taking_back or arrival.has_new_text or arrival.has_new_family:
            repeats = 0 if arrival.has_new_family else taking_back
            self._trail.extend(
                step, event, node, self._walker.screen, repeats, is_taking_back=bool(taking_back)
            )
        elif node.screen.page != step.source.screen.page:
            self._trail.clear()
