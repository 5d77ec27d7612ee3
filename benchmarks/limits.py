"""The claims that are too slow, or too dependent on time, for the tests."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

from benchmarks.harness import (
    ROOT,
    crawl_command,
    database,
    measure,
    nginx,
    require,
    stored_graph,
)
from benchmarks.sites import Site
from tests.support.servers import NameServer, Server, gaps, html, routes_of


def politeness(folder):
    """50 addresses, one of them with three names on two ports, and one stalled host."""
    site, delay = Site(38, own_links=4, shared_links=2, page_bytes=2000), 0.25
    small = Site(5, own_links=4, shared_links=2, page_bytes=2000)
    servers = [Server(routes_of(site), f"127.0.1.{n}") for n in range(1, 50)]
    shared = [Server(routes_of(small), "127.0.1.50") for _ in range(2)]
    stalled = Server({}, "127.0.1.51")
    stalled.routes["/"] = stalled.stall
    seeds = [server.url for server in servers] + [
        s.named(f"{name}.test") for s in shared for name in "abc"
    ]
    settings = {
        "CRAWL_DATA_DIR": folder,
        "CRAWL_RESOLVE": ",".join(f"{name}.test=127.0.1.50" for name in "abc"),
    }
    whole = measure(crawl_command(settings=settings, seeds=" ".join(seeds), delay=delay))
    for with_stalled in (False, True):
        if with_stalled:
            for server in [*servers, *shared]:
                server.hits.clear()
            measure(
                crawl_command(
                    settings=settings,
                    seeds=" ".join([stalled.url, *seeds]),
                    delay=delay,
                    time_limit=14,
                )
            )
        by_address = [shared[0].hits + shared[1].hits, *(server.hits for server in servers)]
        paths = [hit.path for hits in by_address for hit in hits if "no-such-page" not in hit.path]
        require(len(paths) == 49 * 40 + 6 * 7, "requests are missing")
        times = [hit.time for hits in by_address for hit in hits]
        least = (max(map(len, by_address)) - 1) * delay
        print(
            f"  {'with' if with_stalled else 'without'} a stalled host: "
            f"smallest gap {min(min(gaps(hits)) for hits in by_address) * 1000:.1f} ms of 250; "
            f"first to last request {(max(times) - min(times)) / least:.3f}x the least possible"
        )
    print(f"  whole process {whole.seconds:.2f} s, least possible {least:.2f} s")


def million_seeds(folder):
    """A million seeds on as many hosts, until the first request could be made."""
    seeds = folder / "seeds.txt"
    seeds.write_text("".join(f"http://host-{n}.invalid/start\n" for n in range(1_000_000)))
    settings = {"CRAWL_DATA_DIR": folder / "data", "CRAWL_DNS_SERVERS": NameServer({}).setting}
    run = measure(crawl_command(settings=settings, seeds=seeds, crawl="seeds", time_limit=0))
    with database(folder / "data") as (client, _):
        require(client.seeds.frontier.estimated_document_count() == 1_000_000, "seeds are missing")
    print(f"  {run.seconds:.1f} s, {run.megabytes:.0f} MB")


def catalogue(folder):
    """100,000 `?id=N` pages that differ only in their number must not be taken for a trap."""

    def item(hit):
        number = int(hit.path.partition("id=")[2] or 0)
        children = (n for n in range(10 * number + 1, 10 * number + 11) if n < 100_000)
        return html(*(f"/item?id={n}" for n in children), text=f"Item {number}")

    server = Server(item)
    run = measure(crawl_command(settings={"CRAWL_DATA_DIR": folder}, seeds=server.url, delay=0))
    require(len(server.paths) == 100_000, "the catalogue was cut")
    print(f"  whole in {run.seconds:.1f} s, {run.megabytes:.0f} MB")


def _start(folder, server, **arguments):
    command = crawl_command(
        settings={"CRAWL_DATA_DIR": folder}, seeds=server.url, crawl="c", **arguments
    )
    process = subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL)
    while len(server.hits) < 500:
        time.sleep(0.01)
    return process


def outage(folder):
    """MongoDB is unreachable for a minute in mid-crawl, and is then killed."""
    site = Site(3000)
    server = Server(routes_of(site))
    process = _start(folder, server, delay=0.002)
    mongod = int((folder / "db/mongod.lock").read_text())
    os.kill(mongod, signal.SIGSTOP)
    time.sleep(60)
    os.kill(mongod, signal.SIGKILL)
    require(process.wait() == 0, "the crawl failed")
    with database(folder) as (client, _):
        require(stored_graph(client.c.pages) == site.graph(server.url), "the graph")
    print(f"  exact graph, {server.paths.total() - site.pages} repeated requests")


def ctrl_c(folder):
    """From the signal to the exit, at full speed, while some requests never get an answer."""
    routes, rng = routes_of(Site(20_000)), random.Random(1)
    server = Server(
        lambda hit: server.stall if len(server.hits) > 100 and rng.random() < 0.01 else routes(hit)
    )
    process = _start(folder, server, delay=0, connections=32)
    began = time.perf_counter()
    process.send_signal(signal.SIGINT)
    require(process.wait() == 0, "the crawl failed")
    print(f"  {time.perf_counter() - began:.1f} s")


def wget_parity(folder):
    """Debian's postgresql-doc-15, beside `wget -r`."""
    with nginx(Path("/usr/share/doc/postgresql-doc-15/html")) as (port, _):
        origin = f"http://127.0.0.1:{port}"
        subprocess.run(
            ["wget", "-q", "-r", "-l", "inf", "-nH", "-P", folder / "wget", f"{origin}/index.html"],
            check=False,
        )
        measure(
            crawl_command(
                settings={"CRAWL_DATA_DIR": folder / "data"},
                seeds=f"{origin}/index.html",
                crawl="pg",
                delay=0,
            )
        )
    theirs = {f"{origin}/{file.name}" for file in (folder / "wget").glob("*.html")}
    with database(folder / "data") as (client, _):
        require(
            set(client.pg.pages.distinct("url", {"status": 200})) == theirs,
            "other pages than wget's",
        )
    print(f"  the same {len(theirs):,} pages")


CASES = [politeness, million_seeds, catalogue, outage, ctrl_c, wget_parity]
