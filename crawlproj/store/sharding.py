"""How a crawl is spread over a sharded cluster.

The collections that grow with the pages are sharded. The others grow with the hosts or the
workers, and stay whole on the database's primary shard.
"""

import logging
from functools import partial

from crawlproj.store.connection import Connection
from crawlproj.store.denials import NotAllowed

logger = logging.getLogger(__name__)

SHARD_KEYS = {
    # A host's queue is read from one shard, until it alone outgrows a chunk.
    "frontier": {"origin": "hashed", "_id": 1},
    "pages": {"_id": "hashed"},
    "bodies": {"_id": "hashed"},
    "documents": {"_id": "hashed"},
}


async def shard(connection: Connection, database: str) -> None:
    for name, key in SHARD_KEYS.items():
        command = {"shardCollection": f"{database}.{name}", "key": key}
        try:
            await connection.run(partial(connection.client.admin.command, command), database)
        except NotAllowed:
            logger.warning(
                "%s stays on one shard, as the user in MONGO_URI may not shard", database
            )
            return
