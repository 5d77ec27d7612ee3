"""The per-IP clock, as the servers see it."""

import time
from email.utils import formatdate

import pytest

from tests.support.processes import wait_until
from tests.support.servers import (
    HANG_UP,
    JITTER,
    Reply,
    gaps,
    html,
    in_turn,
    most_at_once,
    redirect,
)


def fan(pages, answer=html()):  # noqa: B008
    return {"/": html(*(f"/{n}" for n in range(pages))), **{f"/{n}": answer for n in range(pages)}}


def slowly(seconds):
    return lambda hit: time.sleep(seconds) or html()


def test_names_and_ports_on_an_address_share_its_delay(crawl, serve, dns):
    dns.records.update({f"{name}.test": ["127.0.0.1"] for name in "abc"})
    awkward = {
        "/0": redirect("/1"),
        "/2": in_turn(Reply(status=500), html()),
        "/3": in_turn(HANG_UP, html()),
    }
    shared = [serve(fan(5) | awkward), serve(fan(5))]
    others = [serve(fan(5), f"127.0.1.{n}") for n in range(1, 51)]
    seeds = [server.named(f"{name}.test") for server in shared for name in "abc"]
    crawl(" ".join(seeds + [server.url for server in others]), delay=0.08)
    assert len(crawl.pages()) == 56 * 6
    for hits in [shared[0].hits + shared[1].hits, *(server.hits for server in others)]:
        assert min(gaps(hits)) >= 0.08 - JITTER


def test_the_delay_holds_across_a_kill(crawl, serve):
    server = serve(fan(2))
    process = crawl.start(server.url, delay=2, sitemaps="false")
    wait_until(lambda: server.paths)
    process.kill()
    crawl(server.url, delay=2, sitemaps="false", pages=1)
    assert min(gaps(server.hits)) >= 2 - JITTER


@pytest.mark.parametrize("connections", [1, 3])
def test_connections_bounds_the_open_requests(crawl, serve, connections):
    servers = [serve(fan(8, slowly(0.15))) for _ in range(2)]
    crawl(" ".join(server.url for server in servers), connections=connections)
    assert 0 < most_at_once(servers[0].hits + servers[1].hits) <= connections


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.2"])
def test_a_stalled_host_holds_no_other_back(crawl, serve, address):
    stalled = serve({}, address)
    stalled.routes.update(fan(20, stalled.stall))
    healthy = serve({f"/{n or ''}": html(f"/{n + 1}") for n in range(40)})
    crawl.start(f"{stalled.url} {healthy.url}", delay=0.01, settings={"DOWNLOAD_TIMEOUT": 1000})
    assert wait_until(lambda: "/40" in healthy.paths)


def test_crawl_delay_belongs_to_its_host(crawl, serve):
    slow = serve(fan(2) | {"/robots.txt": "User-agent: *\nCrawl-delay: 1.5"})
    quick = serve(fan(20))
    crawl(f"{slow.url} {quick.url}", delay=0.01)
    assert min(gaps(slow.hits)) >= 1.5 - JITTER
    assert quick.hits[-1].time < slow.hits[-1].time


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_pauses_the_host_alone(crawl, serve, status, form):
    def push_back(hit):
        now = time.time() - 5000  # a server whose clock is wrong
        dates = {
            "Date": formatdate(now, usegmt=True),
            "Retry-After": formatdate(now + 3, usegmt=True),
        }
        return Reply(status=status, headers=dates if form == "date" else {"Retry-After": 3})

    pushing, neighbour = serve(fan(3) | {"/0": in_turn(push_back, html())}), serve(fan(30))
    crawl(f"{pushing.url} {neighbour.url}", delay=0.05, connections=1)
    refused_at = pushing.hits_of("/0")[0].time
    assert not [hit for hit in pushing.hits if refused_at < hit.time < refused_at + 3]
    assert [hit for hit in neighbour.hits if refused_at + 0.2 < hit.time < refused_at + 3]
    assert set(crawl.field("status").values()) == {200}


def test_retry_after_is_capped(crawl, serve):
    server = serve({"/": in_turn(Reply(status=429, headers={"Retry-After": 10**9}), html())})
    crawl(server.url, settings={"CRAWL_MAX_PAUSE_SECONDS": 0.5})
    assert gaps(server.hits_of("/"))[0] >= 0.5


def test_several_hosts_pushing_back_pause_their_address(crawl, serve):
    busy = Reply(status=503, headers={"Retry-After": 3})
    pushing = [serve({"/": in_turn(busy, html())}) for _ in range(2)]
    bystander = serve(fan(30))
    crawl(" ".join(server.url for server in [*pushing, bystander]), delay=0.05, connections=1)
    first, second = sorted(server.hits_of("/")[0].time for server in pushing)
    assert not [hit for hit in bystander.hits if second + 0.2 < hit.time < first + 3]


def test_the_gap_grows_as_a_server_slows(crawl, serve):
    server = serve(lambda hit: fan(60, slowly(1 if len(server.hits) > 48 else 0)).get(hit.path))
    crawl(server.url, delay=0.01)
    assert max(gaps(server.hits[-4:])) > 0.3 and min(gaps(server.hits[-3:])) > 0.2
