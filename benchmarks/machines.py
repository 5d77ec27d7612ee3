"""One embedded MongoDB under the limits of a laptop."""

import asyncio
import json
import os
import subprocess
import sys
import time

import psutil
from scrapy.settings import Settings

from benchmarks.harness import SCRAPY, crawl_command, nginx, require, wait_until_stopped
from crawlproj.config.settings import Config
from crawlproj.store.connection import Connection
from crawlproj.store.crashes import read_crashes
from crawlproj.store.crawl import CrawlStore

CRAWLS = 200


def many_crawls(folder):
    """200 crawls, two at a time, on one embedded server that may open 1,024 files."""
    (folder / "site").mkdir()
    (folder / "site/index.html").write_text("<title>Home</title><a href=/missing>link</a>")
    data, limited = folder / "data", ["prlimit", "--nofile=1024:1024", SCRAPY]
    how = {"env": {**os.environ, "CRAWL_DATA_DIR": str(data)}, "stderr": subprocess.DEVNULL}
    holder = subprocess.Popen([*limited, "db"], stdout=subprocess.PIPE, **how)
    try:
        holder.stdout.readline()
        mongod = psutil.Process(int((data / "db/mongod.lock").read_text()))
        began, most = time.monotonic(), 0
        with nginx(folder / "site") as (port, _):
            arguments = {"seeds": f"http://127.0.0.1:{port}/", "delay": 0}
            for first in range(0, CRAWLS, 2):
                pair = [
                    subprocess.Popen(
                        crawl_command(program=(*limited, "crawl"), crawl=f"c{n}", **arguments),
                        **how,
                    )
                    for n in (first, first + 1)
                ]
                while None in [process.poll() for process in pair]:
                    most = max(most, mongod.num_fds())
                    time.sleep(0.05)
                require(not any(process.returncode for process in pair), f"crawl {first} failed")
        crawled = time.monotonic()
        listed = json.loads(subprocess.check_output([*limited, "status", "--json"], **how))
        require([crawl["pages"] for crawl in listed] == [2] * CRAWLS, "a crawl is missing")
        require(mongod.is_running() and not read_crashes(data), "mongod was restarted")
        files, listing = len(os.listdir(data / "db")), time.monotonic() - crawled
        print(
            f"  {crawled - began:.0f} s, at most {most} files open of "
            f"{files:,}, no restart; status {listing:.1f} s"
        )
    finally:
        holder.terminate()
        holder.communicate()
        wait_until_stopped(data)


async def _add_empty_crawls(count):
    connection = Connection(Config.read(Settings()))
    await connection.open()
    for number in range(count):
        store = CrawlStore(connection, f"empty{number}")
        await store.create("links", {})
        await store.prepare()
    await connection.close()


CASES = [many_crawls]

if __name__ == "__main__":  # the quick form, for a test: the collections without the crawling
    asyncio.run(_add_empty_crawls(int(sys.argv[1])))
