"""Nothing is lost, however a run or its database ends."""

import os
import random
import signal
import subprocess
import time

import pytest

from benchmarks.harness import database, stored_graph
from benchmarks.sites import Site
from tests.support.processes import SMALL_FLUSHES, kill_after, wait_until
from tests.support.servers import html, routes_of


def test_five_kills_repeat_only_unflushed_pages(crawl, serve):
    site, rng = Site(5000, page_bytes=4000), random.Random(5)
    server = serve(routes_of(site))
    for moment in sorted(rng.sample(range(4500), 5)):
        kill_after(crawl.start(server.url, connections=32), server, moment, rng)
        time.sleep(0.3)  # for a write already sent
        done = {entry["url"] for entry in crawl.db.frontier.find({"fetched": 1})}
        server.routes = lambda hit, done=done, inner=server.routes: (
            "fetched again"
            if server.url + hit.path in done and hit.path != "/sitemap.xml"
            else inner(hit)
        )
    assert crawl(server.url, connections=32).graph() == site.graph(server.url)
    assert crawl.field("depth") == site.depths(server.url)
    assert crawl.meta["pass"] == 1


@pytest.mark.parametrize("seed", range(6))
def test_random_kill_points_converge_on_the_true_graph(crawl, serve, seed):
    rng = random.Random(seed)
    site = Site(400, seed, shared_links=1, own_links=rng.randint(2, 5), page_bytes=500)
    server = serve(routes_of(site))
    arguments = {"order": rng.choice(["breadth", "depth"]), "settings": SMALL_FLUSHES}
    starting = crawl.start(server.url, **arguments)
    wait_until(lambda: crawl.meta)
    kill_after(starting, server, 0, rng)
    for moment in sorted(rng.sample(range(350), 3)):
        kill_after(crawl.start(server.url, **arguments), server, moment, rng)
    assert crawl(server.url, **arguments).graph() == site.graph(server.url)
    assert crawl.field("depth") == site.depths(server.url)


def test_the_page_budget_is_exact_after_a_kill(crawl, serve):
    server = serve(routes_of(Site(600, page_bytes=4000)))
    kill_after(
        crawl.start(server.url, pages=300, delay=0.003, settings=SMALL_FLUSHES),
        server,
        100,
        random.Random(1),
    )
    crawl(server.url, pages=300)
    assert crawl.db.frontier.count_documents({"fetched": 1, "sitemap": {"$ne": True}}) == 300


def test_ctrl_c_flushes_and_does_not_wait_for_a_stalled_server(embedded, serve):
    site = Site(300, page_bytes=4000)
    server, stalled = serve(routes_of(site)), serve({}, "127.0.0.2")
    stalled.routes["/"] = stalled.stall
    seeds = f"{server.url} {stalled.url}"
    process = embedded.start(
        seeds, delay=0.02, settings={"CRAWL_FLUSH_SECONDS": 100, "DOWNLOAD_TIMEOUT": 1000}
    )
    wait_until(lambda: len(server.hits) > 50 and stalled.paths)
    os.killpg(process.pid, signal.SIGINT)
    assert "Run the same command to resume" in embedded.finish(process).err
    stalled.routes["/"] = html()
    embedded(seeds)
    with database(embedded.env["CRAWL_DATA_DIR"]) as (client, _):
        assert stored_graph(client[embedded.name].pages) == {
            **site.graph(server.url),
            f"{stalled.url}/": [],
        }
    assert set(server.paths.values()) == {1}


@pytest.mark.parametrize("outage", ["killed", "frozen"])
def test_a_crawl_outlasts_its_database(embedded, serve, tmp_path, outage):
    site = Site(600, own_links=3, page_bytes=2000)
    server = serve(routes_of(site))
    process = embedded.start(
        server.url, delay=0.003, settings={**SMALL_FLUSHES, "CRAWL_LEASE_SECONDS": 2}
    )
    for moment in (100, 350):
        wait_until(lambda moment=moment: len(server.hits) > moment)
        mongod = int((tmp_path / "data/db/mongod.lock").read_text())
        os.kill(mongod, signal.SIGKILL if outage == "killed" else signal.SIGSTOP)
        if outage == "frozen":
            time.sleep(4)
            os.kill(mongod, signal.SIGCONT)
    embedded.finish(process)
    with database(tmp_path / "data") as (client, _):
        assert stored_graph(client[embedded.name].pages) == site.graph(server.url)
    assert set(server.paths.values()) == {1}


@pytest.fixture
def small_disk(tmp_path):
    (tmp_path / "data").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=300m", "tmpfs", tmp_path / "data"]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk")
    yield tmp_path / "data"
    subprocess.run(["umount", "-l", tmp_path / "data"], check=True)


def test_a_full_disk_is_a_clear_error_and_the_crawl_resumes(embedded, serve, small_disk):
    site = Site(500, page_bytes=4000)
    server = serve(routes_of(site))
    process = embedded.start(server.url, delay=0.01, settings=SMALL_FLUSHES)
    wait_until(lambda: len(server.hits) > 100)
    with pytest.raises(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 20))
    assert "is full" in embedded.finish(process, status=1).err
    assert "is full" in embedded(server.url, status=1).err
    (small_disk / "filler").unlink()
    embedded(server.url)
    with database(small_disk) as (client, _):
        assert stored_graph(client[embedded.name].pages) == site.graph(server.url)


def test_one_bad_document_does_not_cost_its_batch(crawl, serve):
    site = Site(30, page_bytes=4000)
    server = serve(routes_of(site))
    crawl(server.url, pages=1)
    crawl.db.command("collMod", "pages", validator={"title": {"$ne": "Page 7"}})
    assert f"could not store {server.url}{site.path(7)}" in crawl(server.url, status=1).err
    assert len(crawl.pages()) == 29
