"""Reading a crawl's `documents` collection."""

from collections.abc import AsyncIterator

from crawlproj.store.connection import Document
from crawlproj.store.crawl import CrawlStore

_BATCH = 50


async def document_texts(store: CrawlStore) -> AsyncIterator[str]:
    """The text of every document, valid or not.

    Each batch is a query of its own, so no cursor can time out or be lost in an outage.
    """
    table = store.table("documents")
    after: Document = {}
    while batch := await table.find(after, ["text"], sort=[("_id", 1)], limit=_BATCH):
        for document in batch:
            yield document["text"]
        after = {"_id": {"$gt": batch[-1]["_id"]}}
