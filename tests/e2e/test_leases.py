"""What a hand-over of leases rests on: the shared clock, and the fair share."""

import asyncio
from contextlib import asynccontextmanager
from time import monotonic
from types import SimpleNamespace

from scrapy.settings import Settings
from scrapy.utils.defer import deferred_f_from_coro_f

from crawlproj.config.settings import Config
from crawlproj.politeness.clock import Address
from crawlproj.store.connection import Connection
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.leases import WorkersTable
from crawlproj.workers.leases import Leases
from crawlproj.workers.membership import Membership
from tests.support.servers import html


@asynccontextmanager
async def store_of(crawl):
    connection = Connection(Config.read(Settings({"MONGO_URI": crawl.env["MONGO_URI"]})))
    await connection.open()
    try:
        yield CrawlStore(connection, crawl.name)
    finally:
        await connection.close()


class LateAnswers(WorkersTable):
    async def beat(self, *arguments, **how):
        now = await super().beat(*arguments, **how)
        await asyncio.sleep(0.2)
        return now


@deferred_f_from_coro_f
async def test_a_late_answer_shortens_no_stored_pause(crawl):
    async with store_of(crawl) as store:
        pair = [Membership(LateAnswers(store.table("workers")), 20), Membership(store.workers, 20)]
        for member in pair:
            await member.beat()
        until = monotonic() + 8
        for writer, reader in (pair, reversed(pair)):
            assert reader.local_time(writer.server_time(until)) >= until
        for member in pair:
            await member.leave()


@deferred_f_from_coro_f
async def test_leases_on_their_way_to_a_newcomer_are_not_shed_twice(crawl, serve):
    crawl(serve({"/": html()}).url)
    async with store_of(crawl) as store:
        first, newcomer = Membership(store.workers, 600), Membership(store.workers, 600)
        first.beat_seconds = 60
        leases = Leases(store, first, SimpleNamespace(address=lambda ip: Address(ip, 0, 1)))
        await first.beat()
        await leases.claim(f"127.0.3.{number}" for number in range(10))
        await newcomer.beat()
        await first.beat()
        assert leases.surplus() == 5
        await leases.release(list(leases.held)[:5])
        assert leases.surplus() == 0
        for member in (first, newcomer):
            await member.leave()
