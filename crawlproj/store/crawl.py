"""A crawl's database: opening, finding and dropping it."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from functools import partial

from crawlproj.errors import StoreError, UsageError
from crawlproj.store import frontier, hosts, leases
from crawlproj.store.connection import Connection, Document, Table
from crawlproj.store.denials import NotAllowed
from crawlproj.store.housekeeping import free_dropped_files, make_room_for_crawl
from crawlproj.store.losses import Losses
from crawlproj.store.meta import FORMAT, MetaTable
from crawlproj.store.migrations import migrate
from crawlproj.store.pages import PagesTable
from crawlproj.store.script_groups import ScriptGroupsTable
from crawlproj.store.sharding import shard
from crawlproj.store.states import StateGraph
from crawlproj.store.writes import TripwiresTable, WritesTable

_INDEXES = {"frontier": frontier.INDEXES, "hosts": hosts.INDEXES, "leases": leases.INDEXES}
_SERVERS_OWN = ("admin", "config", "local")

FoundCrawl = tuple["CrawlStore", Document]  # with its `meta`


class CrawlStore:
    def __init__(self, connection: Connection, name: str) -> None:
        self.connection = connection
        self.name = name
        self.meta = MetaTable(self.table("meta"))
        self.pages = PagesTable(self.table("pages"), self.table("bodies"))
        self.state_graph = StateGraph(self.table("states"), self.table("transitions"))
        self.script_groups = ScriptGroupsTable(self.table("script_groups"), self.table("pages"))
        self.tripwires = TripwiresTable(self.table("tripwires"))
        self.workers = leases.WorkersTable(self.table("workers"))
        self.leases = leases.LeasesTable(self.table("leases"))

    def table(self, name: str) -> Table:
        return Table(self.connection, self.name, name)

    def frontier(self, pass_number: int) -> frontier.FrontierTable:
        return frontier.FrontierTable(self.table("frontier"), pass_number)

    def hosts(self, pass_number: int) -> hosts.HostsTable:
        return hosts.HostsTable(self.table("hosts"), pass_number)

    def writes(self, pass_number: int) -> WritesTable:
        return WritesTable(self.table("writes"), pass_number)

    def losses(self, pass_number: int) -> Losses:
        return Losses(self.pages.table, self.table("superseded"), pass_number)

    async def read_meta(self, *, upgrade: bool = True) -> Document | None:
        """The crawl's `meta`, or None for an empty database. One with other data is refused."""
        await make_room_for_crawl(self.connection)
        names = await self._collection_names()
        meta = await self.meta.read()
        if meta is None and names and (names != ["meta"] or await self.table("meta").count({})):
            meta = await self.meta.read()  # another worker may just have made it
            if meta is None:
                raise UsageError(
                    f"the database {self.name} holds other data, and a crawl needs one to itself: "
                    "choose another -a crawl=NAME"
                )
        if meta and meta["format"] > FORMAT:
            raise StoreError(
                f"crawl {self.name} has format {meta['format']}: upgrade crawlproj to open it"
            )
        return await migrate(self, meta) if meta and upgrade and meta["format"] < FORMAT else meta

    async def prepare(self) -> None:
        """Shard the collections, where that is possible, and index them."""
        if self.connection.is_sharded:
            await shard(self.connection, self.name)

        async def create(name: str) -> None:
            table = self.table(name)
            await table.run(lambda: table.collection.create_indexes(_INDEXES[name]))

        await asyncio.gather(*map(create, _INDEXES))

    async def create(self, spider: str, options: Mapping[str, str]) -> Document:
        """The crawl's `meta`, which is made first if the database is empty."""
        try:
            while (meta := await self.read_meta()) is None:
                await self.meta.create(spider, options)
        except NotAllowed:
            raise UsageError(await _where_to_crawl(self.connection, self.name)) from None
        return meta

    async def drop(self) -> None:
        try:
            await self.connection.run(partial(self.connection.client.drop_database, self.name))
        except NotAllowed:  # the role readWrite may only drop collections
            # `meta` goes last, so that a drop that was cut short can be repeated.
            for name in sorted(await self._collection_names(), key=lambda name: name == "meta"):
                table = self.table(name)
                await table.run(table.collection.drop)
        await free_dropped_files(self.connection)

    async def _collection_names(self) -> list[str]:
        listing = self.connection.database(self.name).list_collection_names
        names = await self.connection.run(listing, self.name)
        return [name for name in names if not name.startswith("system.")]


async def _where_to_crawl(connection: Connection, refused: str) -> str:
    asking = partial(connection.client.admin.command, "connectionStatus", showPrivileges=True)
    rights = (await connection.run(asking))["authInfo"].get("authenticatedUserPrivileges", [])
    writable = {right["resource"].get("db") for right in rights if "insert" in right["actions"]}
    names = sorted(filter(None, writable - {refused, *_SERVERS_OWN}))
    remedy = " or ".join(f"-a crawl={name}" for name in names[:5])
    return f"the user in MONGO_URI may not write the database {refused}: " + (
        f"use {remedy}" if remedy else "a crawl needs the role readWrite on its database"
    )


async def list_crawls(connection: Connection, prefix: str = "") -> AsyncIterator[FoundCrawl]:
    """The crawls that this user may read, by name. Other databases are passed over."""
    if connection.is_blank:
        return
    for name in sorted(await connection.run(connection.client.list_database_names)):
        if name.startswith(prefix) and name not in _SERVERS_OWN:
            await make_room_for_crawl(connection)
            store, meta = CrawlStore(connection, name), None
            with suppress(NotAllowed):
                meta = await store.meta.read()
            if meta:
                yield store, meta


async def find_crawl(connection: Connection, prefix: str, *, upgrade: bool = True) -> FoundCrawl:
    """The crawl with this name, or the only one whose name starts with it."""
    matches = []
    if prefix:
        async for store, _ in list_crawls(connection, prefix):
            matches.append(store)
            if store.name == prefix:  # which sorts before every longer name
                break
    if len(matches) > 1:
        names = ", ".join(store.name for store in matches)
        raise UsageError(f"{prefix!r} matches several crawls: {names}")
    if not matches or (meta := await matches[0].read_meta(upgrade=upgrade)) is None:
        raise UsageError(f"there is no crawl {prefix!r} in {connection.place}")
    return matches[0], meta
