"""Several workers on one crawl."""

import json
import signal
import time

import psutil
import pytest

from tests.support.apps import page
from tests.support.processes import team, wait_until
from tests.support.servers import JITTER, Reply, gaps, html, in_turn


def requests_to(servers):
    return sum(len(server.hits) for server in servers)


def leases(crawl):
    return {worker["pid"]: worker.get("leases", 0) for worker in crawl.db.workers.find()}


def test_a_team_stores_the_exact_graph_from_one_seed(crawl, mirrors):
    site, servers = mirrors(12, 30)
    crawl.finish(team(crawl, 3, servers[0].url, scope="web", private="127.0.0.0/8", delay=0.1))
    assert crawl.graph() == site.graph_of_mirrors()
    assert all(min(gaps(server.hits)) >= 0.1 - JITTER for server in servers)
    assert {count for server in servers for count in server.paths.values()} == {1}
    assert crawl.err.count("pass 1 finished") == 1
    assert crawl.meta["pass"] == 1


def test_pages_is_one_budget_for_all(crawl, mirrors):
    site, servers = mirrors(8, 40)
    crawl.finish(
        team(crawl, 3, " ".join(site.mirrors), pages=150, delay=0.1, private="127.0.0.0/8")
    )
    assert len(crawl.pages()) == sum(server.paths.total() for server in servers) == 150
    assert "raise -a pages" in crawl.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_leader_stops_all_with_everything_flushed(crawl, mirrors, number):
    site, servers = mirrors(4, 60)
    leader = team(crawl, 2, " ".join(site.mirrors), delay=0.3)
    wait_until(lambda: requests_to(servers) > 30)
    leader.send_signal(number)
    crawl.finish(leader, 0 if number == signal.SIGINT else -number)
    assert not leases(crawl)
    assert 0 < len(crawl.pages()) < 240
    crawl(" ".join(site.mirrors))
    assert crawl.graph() == site.graph_of_mirrors()
    assert {count for server in servers for count in server.paths.values()} == {1}


def test_work_moves_to_a_newcomer_and_status_shows_it(crawl, mirrors):
    site, servers = mirrors(10, 200)
    first = crawl.start(" ".join(site.mirrors), delay=0.2)
    wait_until(lambda: leases(crawl) == {first.pid: 10})
    second = crawl.start()
    wait_until(lambda: leases(crawl) == {first.pid: 5, second.pid: 5})
    status = json.loads(crawl.command("status", crawl.name, "--json"))
    assert [worker["leases"] for worker in status["workers"]] == [5, 5]
    assert {host["host"] for host in status["slowest_hosts"]} <= set(site.mirrors)
    first.send_signal(signal.SIGINT)
    wait_until(lambda: leases(crawl) == {second.pid: 10})
    assert all(min(gaps(server.hits)) >= 0.2 - JITTER for server in servers)


def test_crawl_delay_and_a_pause_outlive_their_worker(crawl, serve):
    pages = {"/": html("/a", "/b"), "/a": html(), "/b": html()}
    slow = serve({**pages, "/robots.txt": "User-agent: *\nCrawl-delay: 2"}, "127.0.0.2")
    busy = serve({"/": in_turn(Reply(status=429, headers={"Retry-After": 8}), html())}, "127.0.0.3")
    first = crawl.start(f"{slow.url} {busy.url}", sitemaps="false")
    wait_until(lambda: slow.paths)
    first.kill()
    crawl()
    assert min(gaps(slow.hits)) >= 2 - JITTER
    assert gaps(busy.hits_of("/"))[0] >= 8


def test_a_frozen_worker_sends_nothing_and_overwrites_nothing(crawl, serve):
    def old_answer(hit):
        frozen.suspend()
        return html("/a", title="old")

    server = serve({"/": in_turn(old_answer, html("/a", title="new")), "/a": html()})
    first = crawl.start(server.url, sitemaps="false", settings={"CRAWL_LEASE_SECONDS": 2})
    frozen = psutil.Process(first.pid)
    wait_until(lambda: server.paths)
    crawl()
    woken = time.time()
    frozen.resume()
    crawl.finish(first)
    assert crawl.field("title", server.url)["/"] == "new"
    assert [hit.path for hit in server.hits if hit.time > woken] == []


def test_a_login_in_a_seed_reaches_every_worker_but_not_their_arguments(crawl, serve):
    lines = []

    def home(hit):
        lines.extend(" ".join(child.cmdline()) for child in psutil.Process(leader.pid).children())
        return html()

    server = serve({"/": home})
    leader = team(crawl, 2, server.url.replace("//", "//ann:secret@"))
    crawl.finish(leader)
    assert server.hits_of("/")[0].headers["authorization"] == "Basic YW5uOnNlY3JldA=="
    assert lines and "secret" not in "".join(lines)


def test_workers_share_a_states_crawl(crawl, serve):
    def app(name):
        return page(
            f"<p id=p>{name}</p><button onclick=\"$('p').textContent='{name} on'\">Go</button>"
        )

    servers = [serve({"/": app(f"app {n}")}, f"127.0.0.{n + 2}") for n in range(3)]
    crawl.finish(team(crawl, 2, " ".join(server.url for server in servers), "states"))
    assert (crawl.db.states.count_documents({}), crawl.meta["counters"]["transitions"]) == (6, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["0", "links"], "N is a number"), (["2", "link"], "name one spider"), (["2", "links", "-a", "x"], "NAME=VALUE"), (["2", "links", "-a", "crawl=none"], "no crawl")],
)  # fmt: skip
def test_bad_arguments_get_one_line(crawl, arguments, message):
    crawl.command("workers", *arguments, status=2)
    assert message in crawl.err and crawl.err.count("\n") == 1


def test_a_team_that_fetches_no_seed_fails_once(crawl, serve):
    crawl.finish(team(crawl, 2, serve({}).url), 1)
    assert crawl.err.count("no seed could be fetched") == 1
