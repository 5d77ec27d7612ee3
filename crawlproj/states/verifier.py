"""Walks each walk a second time, from a reset and by its stored steps, as its tests will."""

from typing import TYPE_CHECKING

from crawlproj.browser.tab import TabLost
from crawlproj.states.state_graph import transition_id

if TYPE_CHECKING:
    from crawlproj.states.session import Session
    from crawlproj.states.walker import Walker
    from crawlproj.states.walks import Walk
    from crawlproj.store.connection import Document


class Verifier:
    def __init__(self, session: Session, walker: Walker) -> None:
        self._session = session
        self._walker = walker
        self._progress = session.progress
        self._walks = session.progress.walks

    async def verify_next(self) -> bool:
        """False if no stored walk is left to verify."""
        if (walk := await self._walks.claim_unverified()) is None:
            return False
        ids = walk.transitions[: walk.tests[-1] + 1]
        transitions, repeated = await self._progress.tables.transitions(ids), 0
        try:
            await self._session.load(self._walker, walk.url)
            for id in ids if self._walker.state == walk.start else ():
                if not await self._repeats(transitions.get(id)):
                    break
                repeated += 1
            if repeated < len(ids):
                await self._session.confirm_login()
            await self._conclude(walk, repeated, transitions)
        except TabLost as lost:
            if lost.pages_fault:
                await self._conclude(walk, repeated, transitions)
            raise
        finally:
            self._walks.busy.discard(walk)
        return True

    async def _repeats(self, transition: Document | None) -> bool:
        if transition is None:  # a pipeline dropped it
            return False
        is_done = await self._session.perform(self._walker, transition["steps"])
        return is_done and self._walker.state == transition["target"].hex()

    async def _conclude(self, walk: Walk, repeated: int, stored: dict[bytes, Document]) -> None:
        """The tests from a step that did not repeat get a new walk, by the shortest route.

        That leaves out whatever hidden state the steps before had built up. A test that fails at
        the head of such a walk is given up.
        """
        if (
            self._session.is_interrupted
        ):  # requests are being refused, which is no fault of the walk
            return
        remaining = [position for position in walk.tests if position >= repeated]
        left_out = int(walk.is_retry and remaining == walk.tests)
        broken = walk.transitions[repeated] if left_out else None
        for position in remaining[left_out:]:
            transition = stored.get(walk.transitions[position])
            if transition and await self._retry(walk, position, transition["source"], broken):
                break
            left_out += 1
        walk.verified, walk.left_out = repeated, left_out
        self._walks.touch(walk)

    async def _retry(self, walk: Walk, first: int, source: bytes, broken: bytes | None) -> bool:
        """False if the only route to the test leads through the `broken` transition."""
        graph = self._progress.graph
        if (node := await graph.get(source.hex())) is None:
            return False
        entry, route = await graph.route_to(node, tries_urls=False)
        targets = [*(step.source.name for step in route), node.name][1:]
        steps = zip(route, targets, strict=True)
        ids = [transition_id(before.name, key, after) for (before, key), after in steps]
        if broken in ids:
            return False
        retry = self._walks.begin(entry.url if entry.way_in else self._session.seed_url, entry.name)
        retry.is_retry = True
        for id in ids:
            self._walks.extend(retry, id, is_test=False)
        for position in range(first, len(walk.transitions)):
            self._walks.extend(retry, walk.transitions[position], is_test=position in walk.tests)
        return True
