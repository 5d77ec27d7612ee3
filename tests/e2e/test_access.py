"""Proxies, credentials, cookies and certificates."""

import select
import socket
from base64 import b64encode

import pytest

from tests.support.certificates import context_for_secure_test
from tests.support.servers import HANG_UP, Reply, gaps, html


def basic(login):
    return f"Basic {b64encode(login.encode()).decode()}"


def everything_stored(crawl):
    return str([list(crawl.db[name].find()) for name in crawl.db.list_collection_names()])


@pytest.fixture
def tls(tmp_path):
    return context_for_secure_test(tmp_path / "ca.pem")


@pytest.mark.parametrize("source", ["setting", "seed"])
def test_credentials_reach_the_seeds_origin_only(crawl, serve, source):
    other = serve({"/": html()})
    home = serve({"/": html("/a", other.url)})
    crawl.env.update(CRAWL_HEADERS="X-Token: hunter2", CRAWL_COOKIES="session=hunter2")
    crawl.env.update({"CRAWL_AUTH": "ann:hunter2"} if source == "setting" else {})
    seed = home.url if source == "setting" else home.url.replace("//", "//ann:hunter2@")
    crawl(seed, scope="web", extra=["-L", "DEBUG"])
    sent = {
        (hit.headers["authorization"], hit.headers["x-token"], hit.headers["cookie"])
        for hit in home.hits
    }
    assert sent == {(basic("ann:hunter2"), "hunter2", "session=hunter2")}
    assert other.paths and not any(
        hit.headers.keys() & {"authorization", "x-token", "cookie"} for hit in other.hits
    )
    assert "hunter2" not in crawl.err + everything_stored(crawl)


def test_cookie_jars_are_per_host_and_bounded(crawl, serve, dns):
    dns.records.update({"a.test": ["127.0.0.1"], "b.test": ["127.0.0.1"]})

    def answer(hit):
        number = int(hit.path[1:]) if hit.path[1:].isdigit() else 0
        cookies = [f"{hit.host[0]}{number}x{n}=1; Path=/" for n in range(40)]
        return Reply(html(f"/{min(number + 1, 4)}"), headers={"Set-Cookie": cookies})

    server = serve(answer)
    crawl(f"{server.named('a.test')} {server.named('b.test')}")
    for hit in server.hits_of("/4"):
        assert [cookie[0] for cookie in hit.headers["cookie"].split("; ")] == [hit.host[0]] * 50


def test_the_user_agent_is_honest(crawl, serve):
    server = serve({"/": html()})
    crawl(server.url)
    assert {hit.headers["user-agent"].partition("/")[0] for hit in server.hits} == {"crawlproj"}


def test_certificates_are_verified_against_the_name(crawl, serve, tls):
    server = serve({"/": html()}, tls=tls)
    mapped = {"CRAWL_RESOLVE": "secure.test=127.0.0.1,wrong.test=127.0.0.1"}
    trusted = {**mapped, "CRAWL_CA_FILE": "ca.pem"}
    assert (
        "certificate not trusted"
        in crawl(server.named("secure.test"), settings=mapped, status=1).err
    )
    assert "mismatch" in crawl(server.named("wrong.test"), settings=trusted, status=1).err
    assert not server.hits
    crawl(server.named("secure.test"), settings=trusted)
    assert server.hits_of("/")[0].host == f"secure.test:{server.port}"


def test_a_proxy_carries_requests_and_the_gate_goes_by_their_targets(crawl, serve, dns, tls):
    secure = serve({"/": html()}, tls=tls)
    dns.records["inner.test"] = ["127.0.0.9"]

    def relay(hit):
        if hit.headers.get("proxy-authorization") != basic("ann:p@ss"):
            return Reply(status=407)
        if hit.method != "CONNECT":
            return {
                "http://far.test/": html("/a", "http://inner.test/", "https://secure.test/")
            }.get(hit.path)
        hit.connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with socket.create_connection((secure.address, secure.port)) as upstream:
            ends = {hit.connection: upstream, upstream: hit.connection}
            while data := (source := select.select(list(ends), [], [])[0][0]).recv(65536):
                ends[source].sendall(data)
        return HANG_UP

    proxy = serve(relay)
    crawl.env["CRAWL_PROXY"] = proxy.url.replace("//", "//ann:p%40ss@")
    pages = crawl(
        "http://far.test/", scope="web", delay=0.1, settings={"CRAWL_CA_FILE": "ca.pem"}
    ).pages()
    assert {url: page["status"] or page["skipped"] for url, page in pages.items()} == {
        "http://far.test/": 200,
        "http://far.test/a": 404,
        "http://inner.test/": "private",
        "https://secure.test/": 200,
    }
    assert min(gaps([hit for hit in proxy.hits if hit.host == "far.test"])) >= 0.095
    assert not any("proxy-authorization" in hit.headers for hit in secure.hits)


def test_proxy_variables_of_the_environment_are_not_used(crawl, serve):
    proxy, server = serve({}), serve({"/": html()})
    crawl.env["http_proxy"] = proxy.url
    crawl(server.url)
    assert server.paths and not proxy.hits
