"""All that one seed's exploration must not lose, and the order in which it is stored."""

import asyncio
from collections.abc import Awaitable, Callable

from crawlproj.states.controls import Controls
from crawlproj.states.state_graph import ExploredGraph
from crawlproj.states.walks import Walks
from crawlproj.store.exploration import WAITING, ExplorationTables

_MOST_UNSAVED = 5000


class Progress:
    def __init__(
        self, tables: ExplorationTables, rows: int, store_items: Callable[[], Awaitable[None]]
    ) -> None:
        self.tables = tables
        self.graph = ExploredGraph(tables.nodes)
        self.controls = Controls(tables, rows)
        self.walks = Walks(tables.walks)
        self._store_items = store_items
        self._saving = asyncio.Lock()

    async def open(self) -> None:
        await asyncio.gather(self.graph.open(), self.controls.open(), self.walks.open())

    @property
    def is_full(self) -> bool:
        return 10 * self.graph.unsaved + self.controls.controls.unsaved > _MOST_UNSAVED

    async def save(self) -> None:
        """Each part is stored before any that would let a resumed crawl skip it.

        So the states and transitions come first, a state's controls before the state counts as
        known, and last of all that a control has been fired.
        """
        async with self._saving:
            caches = (self.graph, self.controls.families, self.walks, self.controls.controls)
            changed = [cache.take_changed() for cache in caches]
            nodes, families, walks, controls = (
                [row.document() for row in rows] for rows in changed
            )
            tables = self.tables
            await self._store_items()
            await tables.controls.add({**row, "status": WAITING} for row in controls)
            await asyncio.gather(tables.nodes.save(nodes), tables.walks.save(walks))
            await asyncio.gather(
                tables.families.save(families),
                tables.controls.save(
                    row for row in controls if row["misses"] or row["status"] != WAITING
                ),
            )
