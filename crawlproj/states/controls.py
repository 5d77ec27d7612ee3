"""Which controls of an application are still worth firing, and in what order.

Invariants: a control is fired once, in any state that offers it. One that waits is in `_waiting`,
or else `_has_more` is set and it is in MongoDB. A retired family has no control in `_waiting`.
"""

from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from math import inf

from cachetools import LRUCache

from crawlproj.states.rows import Row, RowCache
from crawlproj.states.state_graph import Candidate, Node
from crawlproj.store.exploration import FIRED, SAMPLED, UNREACHABLE, WAITING, ExplorationTables

# The agent gives a candidate a tier from 0, for a link to a new page, to 4. From OPENER_TIER on,
# a control drops a tier for each event that it takes to reveal, so exploring goes breadth first.
OPENER_TIER = 2
_TIER_STEPS = {2: 0, 3: 2, 4: 4}
_REPEAT_TIER = 10  # a family's controls after its first
_LINKS_FIRST = 200  # further links queue with the buttons, which endless pages would starve
_PLAIN_TIER = 3
_MOST_PROMOTED = 12
_DULL_TRIES = 3
_GROUPS_REMEMBERED = 2000
_MOST_WAITING = 10_000
_MOST_EFFECTS = 50
_MOST_MISSES = 3
# How often a control must do the same in different settings to count as independent of them.
# Buttons of one name may well lead to one screen by chance, so that takes more.
_TRIES_IN_PLACE = 2
_TRIES_TO_SCREEN = 4
TO_SCREEN = "screen "  # begins the effect of an event that led to another screen


@dataclass(eq=False)
class Control(Row):
    family: str
    event: str
    label: str
    tier: int
    level: int  # how many controls had to be fired, one after another, to reveal it
    order: int
    home: str  # the state that offers it, nearest to the seed
    depth: int
    status: str = WAITING
    misses: int = 0

    @property
    def near_tier(self) -> int:
        """The last tier that is worth firing on the spot, while this control is the best of all."""
        return self.tier + (OPENER_TIER <= self.tier < _REPEAT_TIER - 1)


@dataclass(eq=False)
class Family(Row):
    is_rows: bool
    members: int = 0  # counted only as far as they are tried early
    tries: int = 0
    effects: list[str] = field(default_factory=list)  # the different things that its controls did

    def is_known(self, rows: int) -> bool:
        """Whether it has been tried often enough for each different thing that it did."""
        if not 0 < len(self.effects) < _MOST_EFFECTS:
            return False
        if self.is_rows:
            return self.tries >= rows * len(self.effects)
        screens = sum(effect.startswith(TO_SCREEN) for effect in self.effects)
        enough = _TRIES_TO_SCREEN * screens + _TRIES_IN_PLACE * (len(self.effects) - screens)
        return screens <= 1 and self.tries >= enough


class Controls:
    def __init__(self, tables: ExplorationTables, rows: int) -> None:
        self.controls = RowCache(tables.controls, Control, 2 * _MOST_WAITING)
        self.families = RowCache(tables.families, Family, 2 * _MOST_WAITING)
        self._rows = rows
        self._waiting: list[dict[str, Control]] = [{} for _ in range(_REPEAT_TIER + 1)]
        self._has_more = False
        self._links = 0
        self._dull_tries: LRUCache[str, float] = LRUCache(_GROUPS_REMEMBERED)

    async def open(self) -> None:
        await self.controls.open()
        await self.families.open()
        self._has_more = self.controls.count > 0

    @property
    def must_refill(self) -> bool:
        return self._has_more and not any(self._waiting)

    async def refill(self, claimed: Container[Control | None]) -> None:
        """Read the next controls that wait. All changes must have been stored."""
        query, order = {"status": WAITING}, ("tier", "order")
        stored = self.controls.adopt(await self.controls.table.first(query, order, _MOST_WAITING))
        self._has_more = len(stored) == _MOST_WAITING
        families = await self.families.get_many(control.family for control in stored)
        for control in stored:
            if control.status == WAITING and control not in claimed:
                self._queue(control, families.get(control.family))

    def _queue(self, control: Control, family: Family | None) -> None:
        if family and family.is_known(self._rows):
            self._set_status(control, SAMPLED)
        elif sum(map(len, self._waiting)) < _MOST_WAITING:
            self._set_status(control, WAITING)
            self._waiting[control.tier][control.name] = control
        else:
            self._set_status(control, WAITING)
            self._has_more = True

    def _set_status(self, control: Control, status: str) -> None:
        self._waiting[control.tier].pop(control.name, None)
        if control.status != status:
            control.status = status
            self.controls.touch(control)

    async def enter(
        self, node: Node, level: int, is_in_new_setting: Callable[[Candidate], bool]
    ) -> bool:
        """Queue a new state's controls. Returns whether any is of a new family."""
        controls = await self.controls.get_many(node.by_control)
        families = await self.families.get_many({each.family for each in node.candidates})
        known, neighbours = set(families), Counter[str]()
        for candidate in node.candidates:
            if control := controls.get(candidate.control):
                self._offer_again(control, node, families.get(control.family))
            elif candidate.family not in known or is_in_new_setting(candidate):
                if candidate.family not in families:
                    family = self.families.add(Family(candidate.family, candidate.is_row))
                    families[family.name] = family
                # A few of many plain neighbours show what they do, so the rest can wait.
                neighbours[candidate.group] += candidate.tier == _PLAIN_TIER
                wait = level + (neighbours[candidate.group] > _DULL_TRIES)
                tier = self._tier_of(candidate, families[candidate.family], wait)
                event, order = candidate.key.partition(" ")[0], self.controls.count
                facts = (candidate.family, event, candidate.label, tier, level, order)
                control = Control(candidate.control, *facts, node.name, node.depth)
                controls[control.name] = self.controls.add(control)
                self._queue(control, families[control.family])
        return len(families) > len(known)

    def _tier_of(self, candidate: Candidate, family: Family, level: int) -> int:
        """A list's first few rows are its sample, so they do not wait as other repeats do."""
        if family.members >= (self._rows if family.is_rows else 1):
            return _REPEAT_TIER
        family.members += 1
        self.families.touch(family)
        self._links += candidate.tier == 0
        if candidate.tier < OPENER_TIER and self._links <= _LINKS_FIRST:
            return candidate.tier
        return min(OPENER_TIER + _TIER_STEPS.get(candidate.tier, 2) + level, _REPEAT_TIER - 1)

    async def level_after(self, candidate: Candidate | None) -> int:
        """The level of the controls that a candidate reveals."""
        control = await self.controls.get(candidate.control) if candidate else None
        return control.level + 1 if control else 1

    def _offer_again(self, control: Control, node: Node, family: Family | None) -> None:
        is_lost = control.status == UNREACHABLE and control.misses < 2 * _MOST_MISSES
        if is_lost or (control.status == WAITING and node.depth < control.depth):
            control.home, control.depth = node.name, node.depth
            self.controls.touch(control)
        if is_lost:
            self._queue(control, family)

    @property
    def next(self) -> Control | None:
        """The longest waiting control of the first tier that has any."""
        return next((next(iter(tier.values())) for tier in self._waiting if tier), None)

    def waiting_in(self, node: Node, tier: int = _REPEAT_TIER) -> list[Control]:
        """The controls up to a tier that a state offers, best first."""
        found = []
        for queue in self._waiting[: tier + 1]:
            if not queue.keys().isdisjoint(node.by_control.keys()):
                found += [queue[each.control] for each in node.candidates if each.control in queue]
        return [each for each in found if not node.is_stuck or each.home == node.name]

    def claim(self, name: str) -> Control | None:
        """Take a control out of the queue, if it is there, until it is fired or released."""
        return next((tier.pop(name) for tier in self._waiting if name in tier), None)

    def release(self, control: Control) -> None:
        if control.status == WAITING:
            self._waiting[control.tier][control.name] = control

    def note_miss(self, control: Control) -> None:
        control.misses += 1
        self.controls.touch(control)
        if control.misses >= _MOST_MISSES and control.status == WAITING:
            self._set_status(control, UNREACHABLE)

    async def note_fired(self, control: Control, effect: str, shape: str) -> None:
        """Rows differ in their words, so only the `shape` of what they do is compared."""
        family = await self.families.get(control.family)
        self._set_status(control, FIRED)
        if family is None:
            return
        family.tries += 1
        effect = shape if family.is_rows else effect
        if effect not in family.effects and len(family.effects) < _MOST_EFFECTS:
            family.effects.append(effect)
        self.families.touch(family)
        if family.is_known(self._rows):
            for tier in self._waiting:
                for other in [other for other in tier.values() if other.family == family.name]:
                    self._set_status(other, SAMPLED)

    def note_yield(self, source: Node, fired: Candidate, *, is_rich: bool, is_dull: bool) -> None:
        """Neighbours do alike, so they move up after a find, and back after a few duds."""
        dull_tries = -inf if is_rich else self._dull_tries.get(fired.group, 0) + is_dull
        self._dull_tries[fired.group] = dull_tries
        if not is_rich and dull_tries < _DULL_TRIES:
            return
        neighbours = [
            control
            for control in self.waiting_in(source)
            if source.by_control[control.name].group == fired.group
        ]
        if is_rich:
            # The deeper they lie the less they gain, or an endless tree would starve all else.
            for control in neighbours[:_MOST_PROMOTED]:
                self._move(control, min(control.tier, max(OPENER_TIER, control.level)))
        elif fired.tier >= _PLAIN_TIER:
            for control in neighbours:
                self._move(control, max(control.tier, _REPEAT_TIER - 1))

    def _move(self, control: Control, tier: int) -> None:
        if tier != control.tier and self.claim(control.name):
            control.tier = tier
            self.release(control)
