"""Spiders that do what the design decided against."""

import asyncio
from functools import cached_property

from crawlproj.spiders.links import LinksSpider
from crawlproj.spiders.states import StatesSpider
from crawlproj.states.state_graph import ExploredGraph
from crawlproj.store.compression import zstd


class PerPageWrites(LinksSpider):
    """Each page is journalled by itself, with its links before it and its entry after it."""

    name = "per_page_writes"
    items_are_read = True

    async def parse(self, response, **_):
        for page in await super().parse(response):
            async with self.turn:
                self.worker.journal.add(page)
                await self.worker.journal.flush()
        return []

    @cached_property
    def turn(self):
        return asyncio.Lock()


class CentralCounter(LinksSpider):
    """Asks one counter for each page's number. Real ids would also need a lookup for each link."""

    name = "central_counter"

    async def parse(self, response, **_):
        counter = self.worker.store.table("counter")
        await counter.change_one({"_id": 0}, {"$inc": {"last": 1}}, upsert=True)
        return await super().parse(response)


class StatesInMemory(StatesSpider):
    """Keeps each state's DOM in the process, as Crawljax's graph does."""

    name = "states_in_memory"

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.doms, add = [], ExploredGraph.add

        def keep(graph, node, state):
            self.doms.append(zstd.decompress(state["dom"]))
            add(graph, node, {**state, "dom": b""})

        ExploredGraph.add = keep
