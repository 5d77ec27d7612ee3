"""A connection to MongoDB whose operations wait out an outage."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any

from pymongo import AsyncMongoClient, ReadPreference, UpdateMany, UpdateOne, WriteConcern
from pymongo.asynchronous.collection import AsyncCollection
from pymongo.asynchronous.database import AsyncDatabase
from pymongo.errors import (
    BulkWriteError,
    ConfigurationError,
    ConnectionFailure,
    OperationFailure,
    PyMongoError,
    WriteConcernError,
)

from crawlproj.config.settings import Config
from crawlproj.errors import StoreError, UsageError
from crawlproj.runtime.machine import database_connections_allowed
from crawlproj.store.denials import denial
from crawlproj.store.embedded import EmbeddedServer

Document = dict[str, Any]

DUPLICATE_KEY = 11000
# Server codes for shutdowns, elections and shards that cannot be reached for now.
_PASSING_CODES = frozenset(
    {6, 7, 43, 64, 89, 91, 133, 134, 175, 189, 262, 9001, 10107, 11600, 11601, 11602, 13435, 13436}
)
_RETRY_SECONDS = 0.25
_REPORT_SECONDS = 1
_AUTHENTICATION_FAILED = (18, 8000)


class Connection:
    """Unless it `adds_data`, it also opens on a full disk.

    An embedded server that has no folder yet gets one only with the first operation, so that
    a command that is refused, or that only looks, leaves nothing behind.
    """

    def __init__(self, config: Config, *, adds_data: bool = True) -> None:
        self._config = config
        self._adds_data = adds_data
        self._next_report = 0.0
        self.down_since: float | None = None
        self.embedded = None if config.mongo_uri else EmbeddedServer(config.data_dir)
        self.uri = self.embedded.uri if self.embedded else str(config.mongo_uri)
        self.is_sharded = False
        self.is_blank = bool(self.embedded and not self.embedded.is_started)

    async def open(self) -> None:
        try:
            self.client: AsyncMongoClient[Document] = AsyncMongoClient(
                self.uri,
                appname="crawlproj",
                tz_aware=True,
                serverSelectionTimeoutMS=5000,
                socketTimeoutMS=None,
                **_pool_limit(self.uri),
            )
        except (ConfigurationError, ValueError) as error:
            # The parser's message may quote a part of the password.
            reason = "check its form and percent-encode the password" if "@" in self.uri else error
            raise UsageError(f"MONGO_URI is not usable: {reason}") from None
        if not self.is_blank:
            await self.connect()

    async def connect(self) -> None:
        if self.embedded:
            self.embedded.start()
            await self.embedded.wait_until_ready()
            self._check_space()
        try:
            hello = await self.client.admin.command("hello")
        except PyMongoError as error:
            if isinstance(error, OperationFailure) and error.code in _AUTHENTICATION_FAILED:
                raise StoreError(
                    f"MongoDB at {self.place} refuses the login: check the user, the password "
                    "and the authSource in MONGO_URI"
                ) from None
            raise StoreError(f"cannot reach MongoDB at {self.place}: {_reason(error)}") from None
        self.is_sharded = hello.get("msg") == "isdbgrid"
        self.is_blank = False

    def _check_space(self) -> None:
        if self.embedded and self._adds_data:
            self.embedded.check_space()

    @property
    def place(self) -> str:
        """Where the data is, without credentials."""
        if self.embedded:
            return str(self.embedded.folder)
        scheme, _, rest = self.uri.partition("://")
        return f"{scheme}://{rest.rpartition('@')[2].partition('/')[0].partition('?')[0]}"

    def database(self, name: str) -> AsyncDatabase[Document]:
        # On a single server, a majority is that server.
        return self.client.get_database(
            name,
            write_concern=WriteConcern("majority", j=True),
            read_preference=ReadPreference.PRIMARY,
        )

    async def run[T](self, operation: Callable[[], Awaitable[T]], database: str | None = None) -> T:
        """Run an operation that is safe to repeat, again and again while MongoDB is away."""
        if self.is_blank:
            await self.connect()
        while True:
            try:
                result = await operation()
            except PyMongoError as error:
                self._check_space()
                if denied := _denial_in(error, database):
                    raise denied from error
                if not _is_passing(error):
                    raise StoreError(f"MongoDB refused an operation: {_reason(error)}") from error
                self.down_since = self.down_since or time.monotonic()
                if time.monotonic() - self.down_since >= self._config.outage_seconds:
                    raise StoreError(f"lost MongoDB at {self.place}: {_reason(error)}") from error
                await asyncio.sleep(_RETRY_SECONDS)
                if self.embedded:
                    await self.embedded.wait_until_ready()
            else:
                self.down_since = None
                if self.embedded and time.monotonic() > self._next_report:
                    self._next_report = time.monotonic() + _REPORT_SECONDS
                    self.embedded.report_crashes()
                return result

    async def expect_answer(self, seconds: float) -> None:
        """Tell a slow MongoDB from an absent one, for a run that cannot wait for it to return."""
        try:
            await asyncio.wait_for(self.client.admin.command("ping"), seconds)
        except PyMongoError, TimeoutError:
            self.down_since = time.monotonic()
            raise StoreError(
                f"lost MongoDB at {self.place}; a resume fetches the unstored pages again"
            ) from None

    async def close(self) -> None:
        try:
            if hasattr(self, "client") and self.down_since is None:
                await self.client.close()
        finally:
            if self.embedded:
                self.embedded.release()


class Table:
    """A collection, with the few operations that a crawl needs, each waiting out an outage."""

    def __init__(self, connection: Connection, database: str, name: str) -> None:
        self.collection: AsyncCollection[Document] = connection.database(database)[name]
        self._connection, self._database = connection, database
        self.is_sharded = connection.is_sharded

    async def run[T](self, operation: Callable[[], Awaitable[T]]) -> T:
        return await self._connection.run(operation, self._database)

    async def find(
        self, query: Document, fields: Iterable[str] | None = None, **how: Any
    ) -> list[Document]:
        projection = None if fields is None else dict.fromkeys(fields, True)
        return await self.run(
            lambda: self.collection.find(query, projection, batch_size=100_000, **how).to_list()
        )

    async def count(self, query: Document) -> int:
        return await self.run(lambda: self.collection.count_documents(query))

    async def aggregate(self, pipeline: list[Document]) -> list[Document]:
        async def read() -> list[Document]:
            return await (await self.collection.aggregate(pipeline)).to_list()

        return await self.run(read)

    async def update(self, query: Document, change: Document | list[Document]) -> int:
        """Change all that match, and say how many did."""
        return (await self.run(lambda: self.collection.update_many(query, change))).matched_count

    async def estimate(self, query: Document, change: Document) -> None:
        """Make a change whose loss would not matter, without waiting for the journal."""
        hasty = self.collection.with_options(write_concern=WriteConcern(1))
        await self.run(lambda: hasty.update_one(query, change))

    async def change_one(
        self, query: Document, change: Document | list[Document], **how: Any
    ) -> Document | None:
        """Change one document atomically, and return it as it is afterwards."""
        how.setdefault("return_document", True)
        return await self.run(lambda: self.collection.find_one_and_update(query, change, **how))

    async def delete(self, query: Document) -> int:
        return (await self.run(lambda: self.collection.delete_many(query))).deleted_count

    async def insert(self, documents: Sequence[Mapping[str, Any]]) -> dict[int, Document]:
        """Insert what is not there yet. Returns the errors, duplicates included, by position."""
        if not documents:
            return {}
        return await self._unordered(lambda: self.collection.insert_many(documents, ordered=False))  # type: ignore[arg-type]

    async def write(self, changes: Sequence[UpdateOne | UpdateMany]) -> dict[int, Document]:
        """Apply changes in any order. Returns the errors by position."""
        if not changes:
            return {}
        return await self._unordered(lambda: self.collection.bulk_write(changes, ordered=False))

    async def _unordered(self, write: Callable[[], Awaitable[object]]) -> dict[int, Document]:
        async def attempt() -> dict[int, Document]:
            try:
                await write()
            except BulkWriteError as error:
                if _is_passing(error) or _denial_in(error, self._database):
                    raise
                return {failure["index"]: failure for failure in error.details["writeErrors"]}
            return {}

        return await self.run(attempt)


def duplicates(errors: dict[int, Document]) -> list[int]:
    """The positions that failed as duplicates. Any other failure ends the run."""
    for error in errors.values():
        if error["code"] != DUPLICATE_KEY:
            raise StoreError(f"MongoDB refused a write: {error['errmsg'][:200]}")
    return list(errors)


def _pool_limit(uri: str) -> dict[str, Any]:
    return {} if "poolsize=" in uri.lower() else {"maxPoolSize": database_connections_allowed()}


def _denial_in(error: PyMongoError, database: str | None) -> Exception | None:
    if not isinstance(error, OperationFailure):
        return None
    details = error.details or {}
    first = (details.get("writeErrors") or [details])[0]
    return denial(first.get("code"), first.get("errmsg", ""), database)


def _is_passing(error: PyMongoError) -> bool:
    if isinstance(error, BulkWriteError):
        codes = (failure["code"] for failure in error.details["writeErrors"])
        return bool(error.details["writeConcernErrors"]) or not _PASSING_CODES.isdisjoint(codes)
    if isinstance(error, ConnectionFailure | WriteConcernError):
        return True
    return isinstance(error, OperationFailure) and error.code in _PASSING_CODES


def _reason(error: PyMongoError) -> str:
    return str(error).partition(", full error")[0].partition(" (configured timeouts")[0][:200]
