"""The child process that parses crawled content."""

import asyncio
import os
import select
import time

import pytest
from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_f_from_coro_f

from crawlproj.reading import parsers
from crawlproj.reading.sandbox import Sandbox, TooCostly


@deferred_f_from_coro_f
async def test_a_call_that_overruns_costs_no_other_call():
    sandbox = Sandbox(512 << 20)
    calls = [
        sandbox.call(5, abs, -1),
        sandbox.call(0.1, pow, 9, 9**9),
        sandbox.call(5, bytearray, 1 << 30),
        sandbox.call(5, abs, -2),
    ]
    results = await asyncio.gather(*calls, return_exceptions=True)
    sandbox.close()
    assert [type(r) if isinstance(r, Exception) else r for r in results] == [
        1,
        TooCostly,
        TooCostly,
        2,
    ]


@deferred_f_from_coro_f
async def test_an_answer_on_its_way_at_closing_is_dropped(caplog):
    sandbox = Sandbox(512 << 20)
    await sandbox.call(5, abs, -1)
    connection = sandbox._transport.get_extra_info("socket")
    unread = sandbox.call(5, abs, -2)
    await asyncio.sleep(0)  # calls are sent at the end of the loop's turn
    assert select.select([connection], [], [], 60)[0]
    sandbox.close()
    while connection.fileno() != -1:
        await asyncio.sleep(0)
    assert unread.cancelled() and not caplog.text


@deferred_f_from_coro_f
async def test_a_closed_sandbox_starts_no_other_process():
    sandbox = Sandbox(512 << 20)
    sandbox.close()
    assert sandbox.call(5, abs, -1).cancelled()


def parse_slowly(body):
    time.sleep(0.02)
    return os.getpid()


@pytest.mark.parametrize("cores", [1, 2])
@deferred_f_from_coro_f
async def test_a_lasting_backlog_gets_a_parser_for_each_core(cores, monkeypatch):
    monkeypatch.setattr(parsers, "usable_cores", lambda: cores)
    monkeypatch.setattr(parsers, "_REVIEW_SECONDS", 0.05)
    pool, pids = parsers.Parsers(Crawler(type("Own", (Spider,), {"name": "own"}))), []

    async def feed():
        while len(pids) < 20 or len(set(pids)) < cores:
            pids.append(await pool.call(5, parse_slowly, bytes(300_000)))

    await asyncio.wait_for(asyncio.gather(*(feed() for _ in range(4))), 60)
    pool._close()
    assert len(set(pids)) == cores
