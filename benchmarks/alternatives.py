"""Spiders that do what the design decided against."""

from typing import ClassVar

from crawlproj.frontier.interface import frontier_of
from crawlproj.items import State
from crawlproj.runtime.components import Component
from crawlproj.spiders.links import LinksSpider
from crawlproj.spiders.states import StatesSpider


class PerPageWrites(LinksSpider):
    """Each page is journalled by itself, with its links before it and its entry after it."""

    name = "per_page_writes"

    custom_settings: ClassVar = {"ITEM_PIPELINES": {f"{__name__}.FlushEachPage": 950}}


class FlushEachPage(Component):
    async def process_item(self, item):
        await frontier_of(self.crawler).journal.flush()
        return item


class CentralCounter(LinksSpider):
    """Asks one counter for each page's number. Real ids would also need a lookup for each link."""

    name = "central_counter"

    async def parse(self, response, **_):
        counter = self.frontier.store.table("counter")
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
