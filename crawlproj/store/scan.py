"""Reading a whole collection in bounded memory."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress

import bson
from pymongo.errors import PyMongoError

from crawlproj.errors import StoreError
from crawlproj.store.connection import Document, Table

_BATCH = 4000


async def scan(
    table: Table, query: Document, fields: Iterable[str] | Document
) -> AsyncIterator[list[Document]]:
    """The matching documents in batches. `fields` are names, or a `$project` stage.

    A cursor cannot be taken up again, so an outage ends the scan instead of shortening it.
    """
    projection = fields if isinstance(fields, dict) else dict.fromkeys(fields, True)
    pipeline: list[Document] = [{"$match": query}, {"$project": projection}]
    try:
        cursor = await table.collection.aggregate_raw_batches(pipeline, batchSize=_BATCH)
        cursor.batch_size(_BATCH)
        coming = asyncio.ensure_future(anext(cursor, None))
        try:
            while (raw := await coming) is not None:
                coming = asyncio.ensure_future(anext(cursor, None))
                await asyncio.sleep(0.001)  # sends that request: the server works while we do
                yield bson.decode_all(raw, table.collection.codec_options)  # type: ignore[call-overload]
        finally:
            with suppress(PyMongoError):
                await coming
    except PyMongoError as error:
        raise StoreError(f"MongoDB broke off a read: {str(error)[:200]}") from error
