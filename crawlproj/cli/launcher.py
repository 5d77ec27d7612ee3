"""Runs several workers of one crawl on this machine."""

import asyncio
import json
import os
import signal
import subprocess
from time import monotonic

from crawlproj.config.options import Options
from crawlproj.config.settings import Config
from crawlproj.display.progress import announcement, show_progress
from crawlproj.display.summary import summary, verdict
from crawlproj.display.terminal import say
from crawlproj.errors import CrawlError
from crawlproj.runtime.children import start_module
from crawlproj.runtime.periodic import Periodic
from crawlproj.store.connection import Connection, Document
from crawlproj.store.crawl import CrawlStore
from crawlproj.store.meta import RUNNING
from crawlproj.workers.membership import Membership
from crawlproj.workers.passes import open_crawl, open_pass, read_outcome

_POLL_SECONDS = 0.02


async def launch_workers(
    connection: Connection, config: Config, options: Options, size: int, passed_on: list[str]
) -> None:
    """Open the pass here, so that every worker only joins it and none can begin another."""
    started = monotonic()
    store = await open_crawl(connection, config, options)
    meta = await _open_pass(store, config, options)
    say(announcement(store.name, meta))
    if meta["state"] != RUNNING:
        return
    workers = [_start_worker(config, options, passed_on) for _ in range(size)]
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, _stop, workers)
    display = asyncio.create_task(show_progress(store, say))
    while None in [worker.poll() for worker in workers]:
        await asyncio.sleep(_POLL_SECONDS)
    display.cancel()
    await asyncio.gather(display, return_exceptions=True)
    await connection.expect_answer(config.lease_seconds)
    meta = await read_outcome(store)
    for line in summary(store.name, connection.place, meta, monotonic() - started, "shutdown"):
        say(line)
    if failure := verdict(meta, meta.get("failed_seed")):
        raise failure
    # The others make up for a worker that was killed, but not for one that could not store.
    statuses = [worker.returncode for worker in workers]
    if max(statuses) > 0 or (min(statuses) < 0 and meta["state"] == RUNNING):
        raise CrawlError(f"{sum(map(bool, statuses))} of {size} workers failed")


async def _open_pass(store: CrawlStore, config: Config, options: Options) -> Document:
    membership = Membership(store.workers, config.lease_seconds)
    await membership.beat()
    heart = Periodic(membership.beat, lambda: membership.beat_seconds)
    beating = asyncio.create_task(heart.run())
    try:
        return await open_pass(store, options, membership)
    finally:
        heart.stop()
        await beating
        await membership.leave()


def _start_worker(
    config: Config, options: Options, passed_on: list[str]
) -> subprocess.Popen[bytes]:
    arguments = {**options.given, "crawl": options.crawl, "seeds": ""}
    logins = {**(config.logins or {}), **(options.seeds.credentials if options.seeds else {})}
    tokens = " ".join([*(options.seeds.tokens.urls if options.seeds else ()), *config.seed_tokens])
    return start_module(
        "scrapy",
        "crawl",
        options.spider,
        *(f"-a{name}={value}" for name, value in arguments.items()),
        *passed_on,
        "-sCRAWL_LAUNCHED=1",
        env={**os.environ, "CRAWL_LOGINS": json.dumps(logins), "CRAWL_SEED_TOKENS": tokens},
        stdin=subprocess.PIPE,
        stderr=None,
    )


def _stop(workers: list[subprocess.Popen[bytes]]) -> None:
    """A worker stops when its input ends, as it also does if this process is killed."""
    for worker in workers:
        assert worker.stdin is not None
        worker.stdin.close()
