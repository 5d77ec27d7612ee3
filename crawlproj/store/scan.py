"""Reading a whole collection in bounded memory."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator
from contextlib import aclosing, suppress

import bson
from pymongo.errors import PyMongoError

from crawlproj.errors import StoreError
from crawlproj.store.connection import Document, Table

_BATCH = 1000


async def scan(
    table: Table, query: Document, fields: Iterable[str] | Document, *stages: Document
) -> AsyncIterator[list[Document]]:
    """The matching documents in batches. `fields` are names, or a `$project` before `stages`."""
    async with aclosing(scan_lazily(table, query, fields, *stages)) as batches:
        async for batch in batches:
            yield list(batch)


async def scan_lazily(
    table: Table, query: Document, fields: Iterable[str] | Document, *stages: Document
) -> AsyncGenerator[Iterator[Document]]:
    """The same, decoding each document when it is asked for.

    One that is freed before the next is decoded stays in the processor's cache, which is several
    times as fast. A cursor cannot be taken up again, so an outage ends the scan with an error.
    """
    projection = fields if isinstance(fields, dict) else dict.fromkeys(fields, True)
    pipeline: list[Document] = [{"$match": query}, {"$project": projection}, *stages]
    try:
        cursor = await table.collection.aggregate_raw_batches(pipeline, batchSize=_BATCH)
        cursor.batch_size(_BATCH)
        coming = asyncio.ensure_future(anext(cursor, None))
        try:
            while (raw := await coming) is not None:
                coming = asyncio.ensure_future(anext(cursor, None))
                await asyncio.sleep(0.001)  # sends that request: the server works while we do
                yield bson.decode_iter(raw, table.collection.codec_options)  # type: ignore[call-overload]
        finally:
            with suppress(PyMongoError):
                await coming
    except PyMongoError as error:
        raise StoreError(f"MongoDB broke off a read: {str(error)[:200]}") from error
