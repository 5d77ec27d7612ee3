"""Large frontiers and several workers."""

import asyncio
import os
import signal
import subprocess
import time
from collections import defaultdict
from itertools import islice

import psutil

from benchmarks.clusters import scrapyd_nodes
from benchmarks.harness import (
    ROOT,
    SCRAPY,
    crawl_command,
    database,
    loopback_addresses,
    measure,
    median,
    nginx,
    report,
    requests_in,
    require,
    stored_graph,
    wait_until_stopped,
)
from benchmarks.sites import Site
from tests.support.processes import wait_until
from tests.support.servers import NameServer, Server, gaps, routes_of

MEASURED_PAGES = 30_000


async def _queue(uri, urls):
    """Put URLs at the back of a crawl's frontier, as links found earlier would be."""
    from crawlproj.config.settings import Config
    from crawlproj.frontier.intake import new_entry
    from crawlproj.store.connection import Connection
    from crawlproj.store.crawl import CrawlStore
    from crawlproj.store.entries import FOLLOWED, Lead

    connection, lead = Connection(Config(mongo_uri=uri)), Lead(50, frozenset({FOLLOWED}))
    await connection.open()
    frontier, writing = CrawlStore(connection, "c").frontier(1), None
    while batch := [new_entry(url, lead, "breadth") for url in islice(urls, 20_000)]:
        previous, writing = writing, asyncio.ensure_future(frontier.add(batch, []))
        await (previous or asyncio.sleep(0))
        await asyncio.sleep(0.01)
    await (writing or asyncio.sleep(0))
    await connection.close()


def resumed(data, log, seeds, padding, settings=()):
    """Kill a crawl with this much more in its frontier, and measure its resumption."""
    settings = {"CRAWL_DATA_DIR": data, **dict(settings)}
    arguments = {"seeds": seeds, "delay": 0, "connections": 32, "private": "127.0.0.0/8"}
    command = crawl_command(settings=settings, crawl="c", sitemaps="false", **arguments)
    with database(data) as (client, uri):
        measure([*command, "-a", "time_limit=0"])
        asyncio.run(_queue(uri, padding))
        client.admin.command("fsync")
        log.write_text("")
        first = subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL)
        wait_until(lambda: log.stat().st_size > 100_000)
        first.kill()
        first.wait()
        size = client.c.frontier.estimated_document_count()
    wait_until_stopped(data)
    log.write_text("")
    began = time.time()
    run = measure([*command, "-a", f"pages={MEASURED_PAGES}"])
    times = [at for at, _, path in requests_in(log) if at > began and path != "/robots.txt"]
    require(len(times) > 0.9 * MEASURED_PAGES, "pages are missing")
    rate = len(times) / (times[-1] - times[0])
    print(
        f"  {size:>9,} URLs: {rate:,.0f} pages/s, {run.megabytes:.0f} MB, "
        f"first page after {times[0] - began:.1f} s",
        flush=True,
    )
    wait_until_stopped(data)
    return rate


def large_frontier(folder):
    """30,000 pages of one site, after `kill -9`, with and without 5 million more URLs queued."""
    with nginx(Site(50_000, seed=15).write(folder / "site")) as (port, log):
        origin = f"http://127.0.0.1:{port}"
        small, large = (
            resumed(folder / str(n), log, origin, (f"{origin}/later/{k}" for k in range(n)))
            for n in (0, 5_000_000)
        )
    print(f"  {large / small:.0%} of the throughput")


def skewed_hosts(folder):
    """The same on 20,000 hosts at 2,000 addresses. Host k has a share of 1/k of the queue."""
    addresses, hosts = loopback_addresses(2000), range(1, 20_001)
    names = NameServer({f"h{k}.test": [addresses[k % 2000]] for k in hosts}, ttl=3600)
    site, weight = Site(200, seed=16).write(folder / "site"), sum(1 / k for k in hosts)
    with nginx(site, addresses) as (port, log):
        (folder / "seeds.txt").write_text("".join(f"http://h{k}.test:{port}/\n" for k in hosts))
        small, large = (
            resumed(
                folder / str(n),
                log,
                folder / "seeds.txt",
                (
                    f"http://h{k}.test:{port}/later/{page}"
                    for k in hosts
                    for page in range(round(n / weight / k))
                ),
                {"CRAWL_DNS_SERVERS": names.setting},
            )
            for n in (30_000, 5_000_000)
        )
    print(f"  {large / small:.0%} of the throughput")


def two_workers(folder):
    """200 addresses of 150 pages, with MongoDB and nginx on the same cores. Median of three."""
    site, addresses, runs = Site(150, seed=17), loopback_addresses(200), defaultdict(list)
    ways = {
        "one worker": (SCRAPY, "crawl"),
        "two workers": (SCRAPY, "workers", 2),
    }
    with nginx(site.write(folder / "site"), addresses) as (port, _):
        origins = [f"http://{address}:{port}" for address in addresses]
        graph = {url: links for origin in origins for url, links in site.graph(origin).items()}
        for number, (way, program) in enumerate([*ways.items()] * 3):
            with database(folder / str(number)) as (client, uri):
                arguments = {"seeds": " ".join(origins), "crawl": "c", "delay": 0}
                command = crawl_command("links", {"MONGO_URI": uri}, program, **arguments)
                runs[way].append(measure(command))
                require(stored_graph(client.c.pages) == graph, "the graph")
            wait_until_stopped(folder / str(number))
    one, two = medians = [median(rounds) for rounds in runs.values()]
    report(dict(zip(runs, medians, strict=True)))
    print(f"  two use {two.cpu_seconds / one.cpu_seconds:.2f} times the CPU of one")


def scrapyd_failover(folder):
    """Three jobs on two servers and 200 addresses. One is killed, one frozen past its lease."""
    servers = [Server({}, address) for address in loopback_addresses(200)]
    site = Site(100, own_links=5, page_bytes=2000, mirrors=tuple(server.url for server in servers))
    for server in servers:
        server.routes = routes_of(site)
    with (
        database(folder / "data") as (client, uri),
        scrapyd_nodes(folder, 2, os.environ | {"MONGO_URI": uri}) as (one, two),
    ):

        def holders():
            return {row["pid"] for row in client.c.workers.find({"leases": {"$gt": 0}})}

        jobs = [(one, one.schedule(seeds=" ".join(site.mirrors), crawl="c", delay=0.5))]
        wait_until(holders)
        jobs += [(node, node.schedule(crawl="c")) for node in (one, two)]
        wait_until(lambda: len(holders()) == 3)
        time.sleep(5)
        killed, survivor, frozen = (node.pid_of(job) for node, job in jobs)
        os.kill(killed, signal.SIGKILL)
        os.kill(frozen, signal.SIGSTOP)
        wait_until(lambda: holders() == {survivor})
        time.sleep(3)
        os.kill(frozen, signal.SIGCONT)
        for node, job in jobs:
            node.wait(job)
        require(stored_graph(client.c.pages) == site.graph_of_mirrors(), "the graph")
    pauses = [gap for server in servers for gap in gaps(server.hits)]
    print(
        f"  exact graph; gaps at one address from {min(pauses) * 1000:.1f} ms of 500 "
        f"to {max(pauses):.1f} s"
    )


def cost_of_a_page(folder):
    """What MongoDB stores and does for each page, of a generated site and of a real one."""
    sites = {
        "generated": (Site(20_000, seed=18).write(folder / "site"), ""),
        "postgresql-doc-15": ("/usr/share/doc/postgresql-doc-15/html", "index.html"),
    }
    for name, (root, start) in sites.items():
        with nginx(root) as (port, _), database(folder / name) as (client, uri):
            mongod = psutil.Process(int((folder / name / "db/mongod.lock").read_text()))
            idle = sum(mongod.cpu_times()[:2])
            arguments = {"seeds": f"http://127.0.0.1:{port}/{start}", "delay": 0, "connections": 32}
            run = measure(crawl_command(settings={"MONGO_URI": uri}, crawl="c", **arguments))
            client.admin.command("fsync")
            seconds = sum(mongod.cpu_times()[:2]) - idle
            status, pages = client.admin.command("serverStatus"), client.c.pages.count_documents({})
            links = client.c.meta.find_one()["counters"]["links"]
            print(f"  {name}, {pages:,} pages; for each, with {links / pages:.0f} links:")
            for table in ("pages", "frontier"):
                stats = client.c.command("collStats", table)
                stored = stats["storageSize"] - stats["freeStorageSize"]
                print(
                    f"    {table}: {stats['size'] / pages:,.0f} B, {stored / pages:,.0f} on disk, "
                    f"{stats['indexSizes']['_id_'] / pages:,.0f} B of id index"
                )
            documents = status["metrics"]["document"]
            print(
                f"    {documents['inserted'] / pages:.1f} inserts, "
                f"{documents['updated'] / pages:.1f} updates, "
                f"{status['network']['numRequests'] / pages:.2f} round trips; "
                f"{seconds / pages * 1e6:.0f} us of MongoDB's CPU, "
                f"{run.cpu_seconds / pages * 1e6:.0f} us of the worker's"
            )


CASES = [large_frontier, skewed_hosts, two_workers, scrapyd_failover, cost_of_a_page]
