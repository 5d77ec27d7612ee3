"""Spiders that do what the design decided against."""

import asyncio
from functools import cached_property
from typing import ClassVar

from crawlproj.items import State
from crawlproj.spiders.links import LinksSpider
from crawlproj.spiders.states import StatesSpider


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

    custom_settings: ClassVar = {"ITEM_PIPELINES": {f"{__name__}.KeepDoms": 1}}


class KeepDoms:
    def __init__(self):
        self.doms = []

    def process_item(self, item):
        if isinstance(item, State):
            self.doms.append(item["dom"])
            item["dom"] = ""
        return item
