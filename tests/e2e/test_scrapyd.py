"""The deployed egg on real Scrapyd servers."""

import json
import os
import signal

import pytest

from benchmarks.clusters import scrapyd_nodes
from tests.support.apps import page
from tests.support.processes import wait_until
from tests.support.servers import JITTER, Reply, gaps, html


def test_three_jobs_on_two_servers_outlast_a_kill_and_a_freeze(crawl, mirrors, tmp_path):
    site, servers = mirrors(24, 60)

    def holders():
        return {row["pid"] for row in crawl.db.workers.find({"leases": {"$gt": 0}})}

    with scrapyd_nodes(tmp_path, 2, {**crawl.env, "CRAWL_LEASE_SECONDS": "3"}) as (one, two):
        jobs = [(one, one.schedule(seeds=" ".join(site.mirrors), crawl=crawl.name, delay=0.4))]
        wait_until(holders)
        jobs += [(node, node.schedule(crawl=crawl.name)) for node in (one, two)]
        wait_until(lambda: len(holders()) == 3)
        killed, survivor, frozen = (node.pid_of(job) for node, job in jobs)
        os.kill(killed, signal.SIGKILL)
        os.kill(frozen, signal.SIGSTOP)
        wait_until(lambda: holders() == {survivor})
        os.kill(frozen, signal.SIGCONT)
        logs = [node.wait(job) for node, job in jobs]
    assert crawl.graph() == site.graph_of_mirrors()
    assert all(min(gaps(server.hits)) >= 0.4 - JITTER for server in servers)
    assert all("pass 1 finished" in log and "ERROR" not in log for log in logs[1:])


def test_every_spider_runs_from_the_egg_on_the_embedded_database(embedded, serve, tmp_path):
    program = "for $book in //book where $book/price > 30 return $book/title"
    server = serve(
        {
            "/": page("<div id=d></div>", "$('d').innerHTML = '<a href=/a.xq>a</a>'"),
            "/app": page("<button onclick=\"this.textContent='on'\">off</button>"),
            "/a.xq": Reply(program, type="text/plain"),
        }
    )
    with scrapyd_nodes(tmp_path, 1, embedded.env) as (node,):
        version = node.call("listversions")["versions"][0]
        common = {"delay": 0, "_version": version}
        jobs = [
            node.schedule("links", seeds=server.url, **common),
            node.schedule("states", seeds=f"{server.url}/app", **common),
            node.schedule("harvest", seeds=server.url, profile="xquery", **common),
            node.schedule("links", seeds=server.url, dealy=1),
        ]
        logs = [node.wait(job) for job in jobs]
    counters = {
        c["spider"]: c["counters"] for c in json.loads(embedded.command("status", "--json"))
    }
    assert counters["links"]["ok"] == counters["states"]["states"] == 2, logs
    assert counters["harvest"]["documents"] == 1
    assert "did you mean delay?" in logs[3]


@pytest.mark.parametrize("bound", [True, False])
def test_cancel_flushes_and_credentials_stay_on_the_server(crawl, serve, tmp_path, bound):
    server = serve({f"/{n or ''}": html(f"/{n + 1}") for n in range(30)})
    env = {**crawl.env, "CRAWL_AUTH": "ann:secret", "CRAWL_FLUSH_SECONDS": "600"}
    with scrapyd_nodes(tmp_path, 1, env | ({"CRAWL_AUTH_ORIGIN": server.url} if bound else {})) as (node,):  # fmt: skip
        job = node.schedule(seeds=server.url, crawl=crawl.name, setting="LOG_LEVEL=DEBUG")
        if not bound:
            assert "need CRAWL_AUTH_ORIGIN" in node.wait(job) and not server.hits
            return
        wait_until(lambda: len(server.paths) > 3)
        node.call("cancel", post=True, job=job)
        written = node.wait(job)
        assert "Run the same command to resume" in written
        assert len(crawl.pages()) == len(server.paths) < 30
        written += node.wait(node.schedule(crawl=crawl.name, delay=0))
        written += (node.folder / "output").read_text()
    assert list(server.paths.values()) == [1] * 31
    assert all("authorization" in hit.headers for hit in server.hits)
    assert "secret" not in written and "YW5uOnNlY3JldA" not in written
