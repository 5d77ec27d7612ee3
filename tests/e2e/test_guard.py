"""The private-address guard, and names."""

import socket

import pytest

from tests.support.processes import wait_until
from tests.support.servers import html, redirect


def test_no_route_leads_to_another_private_address(crawl, serve, dns):
    inner = serve({"/": html()}, "127.0.0.2")
    dns.records["inner.test"] = ["127.0.0.2"]
    disguises = [inner.named(name) for name in ("inner.test", "2130706434", "[::ffff:127.0.0.2]")]
    server = serve(
        {
            "/": html(f"{inner.url}/link", "/hop", *disguises, "file:///etc/passwd"),
            "/hop": redirect(f"{inner.url}/redirected"),
            "/robots.txt": f"Sitemap: {inner.url}/map.xml",
        }
    )
    skipped = crawl(server.url, scope="web").field("skipped")
    assert list(skipped.values()).count("private") == 5
    assert not inner.hits
    assert "-a private=CIDR" in crawl.err


def test_robots_txt_cannot_redirect_to_a_private_address(crawl, serve):
    inner = serve({}, "127.0.0.2")
    server = serve({"/": html(), "/robots.txt": redirect(f"{inner.url}/robots.txt")})
    assert "private" in crawl(server.url, status=1).err
    assert not inner.hits and not server.paths


def test_private_opens_a_network(crawl, serve):
    inside, outside = serve({"/": html()}, "127.0.0.2"), serve({"/": html()}, "127.0.1.2")
    crawl(serve({"/": html(inside.url, outside.url)}).url, scope="web", private="127.0.0.0/24")
    assert inside.paths and not outside.hits


def test_a_seed_opens_its_address_only_to_its_own_pages(crawl, serve):
    inner = serve({"/": html("/next"), "/next": html("/both")}, "127.0.0.2")
    outer = serve({"/": html(f"{inner.url}/secret", f"{inner.url}/both")})
    crawl(f"{outer.url} {inner.url}", delay=0.2)
    assert inner.paths.keys() == {"/", "/next", "/both"}
    assert crawl.field("skipped")[f"{inner.url}/both"] is None


def test_a_name_in_a_seed_file_opens_nothing(crawl, serve, dns):
    dns.records["named.test"] = ["127.0.0.2"]
    named, literal = serve({"/": html()}, "127.0.0.2"), serve({"/": html()})
    (crawl.folder / "seeds.txt").write_text(f"{named.named('named.test')}\n{literal.url}\n")
    assert crawl("seeds.txt").field("skipped") == {
        named.named("named.test") + "/": "private",
        f"{literal.url}/": None,
    }
    assert not named.hits


def test_a_name_that_moves_is_checked_again(crawl, serve, dns):
    dns.records["moving.test"] = ["127.0.0.1"]
    routes = {f"/{n or ''}": html(f"/{n + 1}") for n in range(200)}
    before = serve(routes)
    after = serve(routes, "127.0.0.2", port=before.port)
    process = crawl.start(before.named("moving.test"), delay=0.1)
    wait_until(lambda: before.paths)
    dns.records["moving.test"] = ["127.0.0.2"]
    assert "private" in crawl.finish(process).field("skipped").values()
    assert not after.hits


def test_a_host_is_bound_to_an_address_that_answers(crawl, serve, dns):
    dns.records["many.test"] = [f"127.0.0.{n}" for n in range(1, 6)]
    server = serve({"/": html("/a"), "/a": html()}, "127.0.0.5")
    assert set(crawl(server.named("many.test")).field("ip").values()) == {"127.0.0.5"}


def test_ipv6(crawl, serve, dns):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    dns.records["six.test"] = ["::1"]
    server = serve({"/": html("/a"), "/a": html()}, "::1")
    pages = crawl(f"{server.url} {server.named('six.test')}").pages()
    assert [(page["ip"], page["status"]) for page in pages.values()] == [("::1", 200)] * 4
