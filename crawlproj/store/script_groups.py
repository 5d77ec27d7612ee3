"""The `script_groups` collection: the groups of pages that are known to need a browser."""

from collections.abc import AsyncIterator

from pymongo import IndexModel

from crawlproj.store.connection import Document, Table
from crawlproj.store.ids import guid

UNCHECKED = "unchecked"  # the script group of a page that was crawled without a browser
_INDEX = IndexModel(
    [("script_group", 1), ("_id", 1)], partialFilterExpression={"script_group": {"$gt": ""}}
)
_BATCH = 10_000


class ScriptGroupsTable:
    def __init__(self, groups: Table, pages: Table) -> None:
        self._groups = groups
        self._pages = pages

    async def needs_browser(self, name: str) -> bool:
        return bool(await self._groups.find({"_id": guid(name)}))

    async def require_browser(self, name: str) -> None:
        await self._groups.insert([{"_id": guid(name), "name": name}])

    async def unrendered(self, name: str, pass_number: int) -> AsyncIterator[list[str]]:
        """The URLs of a group's pages that this pass has stored without rendering them."""
        await self._pages.run(lambda: self._pages.collection.create_indexes([_INDEX]))
        query: Document = {"script_group": name, "rendered": False, "pass": pass_number}
        while rows := await self._pages.find(query, ["url"], sort=[("_id", 1)], limit=_BATCH):
            yield [row["url"] for row in rows]
            query["_id"] = {"$gt": rows[-1]["_id"]}
