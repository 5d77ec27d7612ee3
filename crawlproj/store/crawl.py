"""A crawl's database: opening, finding and dropping it."""

import asyncio

from crawlproj.errors import StoreError, UsageError
from crawlproj.store import frontier, hosts, leases
from crawlproj.store.connection import Connection, Document, Table
from crawlproj.store.meta import FORMAT, MetaTable
from crawlproj.store.pages import PagesTable
from crawlproj.store.script_groups import ScriptGroupsTable
from crawlproj.store.sharding import shard
from crawlproj.store.states import StateGraph

_INDEXES = {"frontier": frontier.INDEXES, "hosts": hosts.INDEXES, "leases": leases.INDEXES}


class CrawlStore:
    def __init__(self, connection: Connection, name: str) -> None:
        self.connection = connection
        self.name = name
        self.meta = MetaTable(self.table("meta"))
        self.pages = PagesTable(self.table("pages"), self.table("bodies"))
        self.state_graph = StateGraph(self.table("states"), self.table("transitions"))
        self.script_groups = ScriptGroupsTable(self.table("script_groups"), self.table("pages"))
        self.workers = leases.WorkersTable(self.table("workers"))
        self.leases = leases.LeasesTable(self.table("leases"))

    def table(self, name: str) -> Table:
        return Table(self.connection, self.name, name)

    def frontier(self, pass_number: int) -> frontier.FrontierTable:
        return frontier.FrontierTable(self.table("frontier"), pass_number)

    def hosts(self, pass_number: int) -> hosts.HostsTable:
        return hosts.HostsTable(self.table("hosts"), pass_number)

    async def read_meta(self) -> Document | None:
        """The crawl's `meta`, or None for an empty database. One with other data is refused."""
        names = await self.connection.run(self.connection.database(self.name).list_collection_names)
        meta = await self.meta.read()
        if meta is None and names and (names != ["meta"] or await self.table("meta").count({})):
            meta = await self.meta.read()  # another worker may just have made it
            if meta is None:
                raise UsageError(
                    f"the database {self.name} holds other data: choose another crawl name"
                )
        if meta and meta["format"] > FORMAT:
            raise StoreError(
                f"crawl {self.name} has format {meta['format']}: upgrade crawlproj to open it"
            )
        return meta

    async def prepare(self) -> None:
        """Shard the collections, where that is possible, and index them."""
        if self.connection.is_sharded:
            await shard(self.connection, self.name)

        async def create(name: str) -> None:
            collection = self.table(name).collection
            await self.connection.run(lambda: collection.create_indexes(_INDEXES[name]))

        await asyncio.gather(*map(create, _INDEXES))

    async def drop(self) -> None:
        await self.connection.run(lambda: self.connection.client.drop_database(self.name))


async def list_crawls(connection: Connection) -> dict[str, Document]:
    """The `meta` of every crawl, by name."""
    names = await connection.run(connection.client.list_database_names)
    ours = sorted(set(names) - {"admin", "config", "local"})
    metas = await asyncio.gather(*(CrawlStore(connection, name).meta.read() for name in ours))
    return {name: meta for name, meta in zip(ours, metas, strict=True) if meta}


async def find_crawl(connection: Connection, prefix: str) -> tuple[CrawlStore, Document]:
    """The crawl with this name, or the only one whose name starts with it."""
    names = list(await list_crawls(connection))
    matches = (
        [prefix]
        if prefix in names
        else [name for name in names if prefix and name.startswith(prefix)]
    )
    if len(matches) > 1:
        raise UsageError(f"{prefix!r} matches several crawls: {', '.join(matches)}")
    store = CrawlStore(connection, matches[0]) if matches else None
    if store is None or (meta := await store.read_meta()) is None:
        raise UsageError(f"there is no crawl {prefix!r} in {connection.place}")
    return store, meta
