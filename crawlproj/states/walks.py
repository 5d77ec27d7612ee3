"""Walks: the transitions that a tab took from one reset. Verified, they are the exported tests."""

from dataclasses import dataclass, field
from secrets import token_hex

from crawlproj.states.rows import Row, RowCache
from crawlproj.store.exploration import ProgressTable


@dataclass(eq=False)
class Walk(Row):
    order: int
    url: str  # what is loaded first
    start: str  # the state that this gives
    transitions: list[bytes] = field(default_factory=list)
    tests: list[int] = field(default_factory=list)  # the positions that fire a control first
    verified: int | None = None  # how many transitions came out the same again, once that is tried
    is_retry: bool = False
    left_out: int = 0  # tests that were given up


class Walks(RowCache[Walk]):
    def __init__(self, table: ProgressTable) -> None:
        super().__init__(table, Walk, 20)
        self.busy: set[Walk] = set()  # being walked or verified

    def begin(self, url: str, start: str) -> Walk:
        """A walk is stored only once it has a test."""
        return Walk(token_hex(8), 0, url, start)

    def extend(self, walk: Walk, transition: bytes, *, is_test: bool) -> None:
        if is_test:
            if not walk.tests:
                walk.order = self.count
                self.add(walk)
            walk.tests.append(len(walk.transitions))
            self.touch(walk)
        walk.transitions.append(transition)

    async def claim_unverified(self) -> Walk | None:
        """The oldest stored walk that nobody has verified or is busy with."""
        rows = await self.table.first({"verified": None}, ["order"], len(self.busy) + 20)
        for walk in self.adopt(rows):
            if walk.verified is None and walk not in self.busy:
                self.busy.add(walk)
                return walk
        return None
