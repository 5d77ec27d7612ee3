"""Failing servers: retries, giving up, challenges and exit statuses."""

import time

import pytest

from benchmarks.harness import free_port
from tests.support.processes import wait_until
from tests.support.servers import HANG_UP, Reply, gaps, html, in_turn

CHALLENGE = Reply(
    "<title>Just a moment...</title><a href=/solve>go</a>", 403, {"cf-mitigated": "challenge"}
)


def test_passing_failures_are_retried_with_growing_waits(crawl, serve):
    server = serve(
        {
            "/": html("/flaky", "/broken", "/silent", "/missing", "/garbage"),
            "/flaky": in_turn(Reply(status=502), HANG_UP, html()),
            "/broken": Reply(status=500),
            "/silent": HANG_UP,
            "/garbage": lambda hit: hit.connection.sendall(b"\x00nonsense\r\n\r\n") or HANG_UP,
        }
    )
    pages = crawl(server.url, settings={"CRAWL_BACKOFF_SECONDS": 0.3}).pages(server.url)
    assert {path: (page["status"], page["error"]) for path, page in pages.items()} == {
        "/": (200, None),
        "/flaky": (200, None),
        "/broken": (500, None),
        "/silent": (None, "connection closed without a response"),
        "/missing": (404, None),
        "/garbage": (None, "malformed response"),
    }
    first, second, *_ = gaps(server.hits_of("/broken"))  # more, since /flaky has recovered
    assert (first >= 0.3, second >= 0.6, server.paths["/missing"]) == (True, True, 1)


def test_one_url_that_always_answers_503_does_not_cost_the_host(crawl, serve):
    server = serve({"/": html("/down", *(f"/{n}" for n in range(30))), "/down": Reply(status=503)})
    statuses = crawl(server.url).field("status", server.url)
    assert statuses.pop("/down") == 503
    assert set(statuses.values()) == {200, 404}


def test_a_dead_host_is_given_up_with_its_urls_recorded(crawl, serve):
    dead = f"http://127.0.0.1:{free_port()}"
    server = serve({"/": html(*(f"{dead}/{n}" for n in range(200)), "http://nowhere.test/")})
    errors = crawl(server.url, scope="web").field("error")
    assert errors.pop(f"{server.url}/") is None
    assert errors.pop("http://nowhere.test/") == "name not resolved"
    assert list(errors.values()) == ["connection refused"] * 200


def test_a_short_outage_of_the_site_loses_nothing(crawl, serve):
    routes = {"/": html(*(f"/{n}" for n in range(40))), **{f"/{n}": html() for n in range(40)}}
    server = serve(routes)
    process = crawl.start(server.url, delay=0.02, settings={"CRAWL_BACKOFF_SECONDS": 0.3})
    wait_until(lambda: len(server.hits) > 10)
    server.close()
    time.sleep(1)
    serve(routes, port=server.port)
    assert list(crawl.finish(process).field("status").values()) == [200] * 41


def test_a_challenge_is_recorded_and_not_worked_around(crawl, serve):
    server = serve({"/": html("/guarded", "/open"), "/guarded": CHALLENGE, "/open": html()})
    page = crawl(server.url).pages(server.url)["/guarded"]
    assert (page["skipped"], page["status"], page["links"]) == ("challenged", 403, [])
    assert server.paths == {"/": 1, "/guarded": 1, "/open": 1}
    assert "0 broken" in crawl.err


def test_mostly_challenges_exit_1(crawl, serve):
    server = serve({"/": html("/a", "/b"), "/a": CHALLENGE, "/b": CHALLENGE})
    assert "bot challenge" in crawl(server.url, status=1).err


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        ({}, "status 404"),
        (
            {"/robots.txt": "User-agent: *\nDisallow: /"},
            "disallowed by robots.txt (-a robots=ignore",
        ),
    ],
)
def test_no_seed_fetched_exits_1_and_says_why(crawl, serve, routes, cause):
    server = serve(routes)
    assert f"no seed could be fetched: {server.url}/: {cause}" in crawl(server.url, status=1).err
