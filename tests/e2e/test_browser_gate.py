"""Whatever a page or a click does, the servers see only what the gate allows."""

import json
import struct
import time
from base64 import b64encode
from hashlib import sha1

import pytest

from tests.support.apps import data, edges, export_tests, page, replay, script, texts
from tests.support.servers import HANG_UP, Reply, gaps, html, most_at_once, redirect

EVERY_ROUTE = """
function reach(url) {
  const attempts = [
    () => fetch(url + '/fetch', {mode: 'no-cors'}), () => fetch(url + '/keepalive', {keepalive: true}),
    () => fetch('/hop?' + url + '/redirected'), () => navigator.sendBeacon(url + '/beacon'),
    () => new WebSocket(url.replace('http', 'ws') + '/socket'), () => new EventSource(url + '/events'),
    () => open(url + '/popup'), () => import(url + '/module.js'), () => (new Image().src = url + '/image'),
    () => new Worker(URL.createObjectURL(new Blob([`fetch('${url}/worker'); new WebSocket('${url.replace('http', 'ws')}/worker')`]))),
    () => navigator.serviceWorker.register(url + '/service.js'),
    () => document.body.insertAdjacentHTML('beforeend', `<span hidden><iframe src=${url}/frame></iframe><iframe src=/hop?${url}/frame></iframe>
      <link rel=prefetch href=${url}/prefetch><link rel=preconnect href=${url}><link rel=stylesheet href=${url}/style>
      <object data=${url}/object></object><video src=${url}/video></video></span>`),
    () => Object.assign(document.createElement('a'), {href: url + '/tab', target: '_blank'}).click(),
    () => document.head.append(Object.assign(document.createElement('script'),
      {type: 'speculationrules', text: JSON.stringify({prefetch: [{urls: [url + '/speculation']}]})})),
    () => setTimeout(() => (location = '/hop?' + url + '/navigation'), 500),
  ];
  for (const attempt of attempts) Promise.try(attempt).catch(() => {});
}"""


@pytest.mark.parametrize("spider", ["links", "states"])
def test_no_route_reaches_a_forbidden_address_or_path(crawl, serve, spider):
    inner = serve({}, "127.0.0.2")
    calls = f"reach('{inner.url}'); reach(origin + '/private')"
    start = page(f'<button onclick="{calls}">Go</button>', EVERY_ROUTE + calls)

    def answer(hit):
        if hit.path.startswith("/hop?"):
            return redirect(hit.path[5:])
        return {"/": start, "/robots.txt": "User-agent: *\nDisallow: /private"}.get(hit.path)

    server = serve(answer)
    crawl(
        server.url,
        spider=spider,
        scope="web",
        **({"render": "always"} if spider == "links" else {}),
    )
    assert any(path.startswith("/hop") for path in server.paths)
    assert not inner.connections
    assert not [path for path in server.paths if path.startswith("/private")]
    assert {hit.headers["user-agent"].partition("/")[0] for hit in server.hits} == {"crawlproj"}


def socket_server(received):
    def converse(hit):
        accept = b64encode(
            sha1(
                hit.headers["sec-websocket-key"].encode() + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
            ).digest()
        )
        hit.connection.sendall(
            b"HTTP/1.1 101 X\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: "
            + accept
            + b"\r\n\r\n"
        )
        frames = hit.connection.makefile("rb")
        while len(head := frames.read(6)) == 6 and head[0] == 0x81:
            text = bytes(
                byte ^ head[2 + n % 4] for n, byte in enumerate(frames.read(head[1] & 127))
            )
            received.append(text.decode())
            hit.connection.sendall(struct.pack("BB", 0x81, len(text)) + text)
        return HANG_UP

    return converse


WRITES = {
    "post": "fetch('/post', {method: 'POST'})",
    "put": "{ const x = new XMLHttpRequest(); x.open('PUT', '/put'); x.send() }",
    "delete": "confirm('Sure?'); fetch('/items/1', {method: 'DELETE'})",
    "later": "setTimeout(() => fetch('/later', {method: 'PATCH'}), 300)",
    "worker": "new Worker('/worker.js'); setTimeout(() => 0, 500)",
    "beacon": "navigator.sendBeacon('/ping'); setTimeout(() => 0, 200)",
    "socket": "socket.send('write')",
    "mutation": "graphql('mutation { like }')",
    "get": "fetch('/cart/add?id=1')",
}


@pytest.fixture
def application(serve):
    buttons = "".join(f'<button onclick="{code}">{name}</button>' for name, code in WRITES.items())
    body = f"""<h1 id=h>Home</h1>{buttons}<button onclick="graphql('{{ title }}').then(() => $('h').textContent = 'Read')">query</button>
    <form method=post action=/form><button>form</button></form><a href=/logout>Bye</a><a href=/session/9>Log out</a>
    <a href=/file.zip>Download</a><p id=echo></p>"""
    source = """const graphql = query => fetch('/graphql', {method: 'POST', body: JSON.stringify({query})});
    const socket = new WebSocket(`ws://${location.host}/socket`); socket.onopen = () => socket.send('hello');
    socket.onmessage = event => $('echo').textContent = event.data;
    fetch('/boot', {method: 'POST'}); fetch('/matomo.php'); navigator.sendBeacon('/seen');
    onpagehide = () => fetch('/leaving', {method: 'POST', keepalive: true});"""
    received = []
    server = serve(
        {
            "/": page(body, source),
            "/socket": socket_server(received),
            "/graphql": data({}),
            "/boot": data({}),
            "/post": data({}),
            "/worker.js": script("fetch('/from-worker', {method: 'POST'})"),
            "/file.zip": Reply(bytes(100), type="application/zip"),
        }
    )
    server.received = received
    return server


def test_links_that_come_over_a_websocket_are_found(crawl, serve):
    source = """const socket = new WebSocket(`ws://${location.host}/socket`); socket.onopen = () => socket.send('/pushed');
    socket.onmessage = event => document.body.innerHTML = `<a href=${event.data}>link</a>`;"""
    server = serve({"/": page("", source), "/socket": socket_server([]), "/pushed": html()})
    assert crawl(server.url).field("status", server.url) == {"/": 200, "/pushed": 200}


def test_our_events_change_nothing(crawl, application):
    crawl(application.url, spider="states")
    sent = {(hit.method, hit.path, hit.body) for hit in application.hits if hit.method != "GET"}
    assert sent == {("POST", "/boot", b""), ("POST", "/graphql", b'{"query":"{ title }"}')}
    assert set(application.received) == {"hello"}
    assert not application.paths.keys() & {"/logout", "/session/9", "/cart/add?id=1", "/matomo.php"}
    blocked = {
        t["element"]["text"]: t["blocked"] for t in crawl.db.transitions.find() if t["blocked"]
    }
    assert blocked.keys() == {*WRITES, "form", "Bye", "Log out"}
    assert blocked["delete"] == [{"method": "DELETE", "url": f"{application.url}/items/1"}]
    assert ("Home", "query", "Read") in edges(crawl)
    assert "Writes held back" in crawl.err and f"POST {application.url}/post" in crawl.err


def test_exported_tests_change_nothing(crawl, application):
    crawl(application.url, spider="states", permit="/put$")
    export_tests(crawl)
    application.hits.clear()
    application.received.clear()
    outcomes, out = replay(crawl)
    assert outcomes == {"passed": crawl.meta["coverage"]["tests"]}, out
    assert outcomes["passed"] > len(WRITES)
    sent = {(hit.method, hit.path, hit.body) for hit in application.hits if hit.method != "GET"}
    assert sent == {
        ("POST", "/boot", b""),
        ("POST", "/graphql", b'{"query":"{ title }"}'),
        ("PUT", "/put", b""),
    }
    assert set(application.received) == {"hello"} and "/worker.js" in application.paths
    assert not application.paths.keys() & {"/logout", "/session/9", "/cart/add?id=1", "/matomo.php"}


def test_permit_and_writes_allow(crawl, application):
    crawl(application.url, spider="states", permit="/post$", clicks=4)
    assert "/post" in application.paths and "/put" not in application.paths
    crawl(application.url, spider="states", writes="allow")
    assert "/worker.js" in application.paths and "write" in application.received


def test_only_events_with_requests_take_turns(crawl, serve):
    body = (
        "".join(f"<button onclick=\"fetch('/api/{n}')\">{n}</button>" for n in range(3))
        + "<button>Idle</button>" * 300
    )
    server = serve(lambda hit: page(body) if hit.path == "/" else data(1))
    crawl(
        server.url, spider="states", delay=0.5
    )  # a turn for each would outlast the test's patience
    assert len(server.paths) == 4 and min(gaps(server.hits)) >= 0.495


def test_subrequests_obey_connections_and_move_the_clock_on(crawl, serve):
    shell = page(
        "", "for (let n = 0; n < 6; n++) fetch('/api?' + n); document.write('<a href=/next>x</a>')"
    )
    server = serve(lambda hit: {"/": shell, "/next": html()}.get(hit.path) or time.sleep(0.1))
    crawl(server.url, delay=0.3, connections=2, sitemaps="false")
    calls = [hit for hit in server.hits if hit.path.startswith("/api")]
    assert (len(calls), most_at_once(calls)) == (6, 2)
    assert server.hits_of("/next")[0].time - server.hits_of("/")[0].time >= 7 * 0.3 - 0.005


def test_credentials_do_not_follow_a_page_to_other_origins(crawl, serve):
    other = serve({"/lib.js": script("document.write('<a href=/found>x</a>')")})
    home = serve(
        {
            "/": page(
                f"<script src={other.url}/lib.js></script><iframe src={other.url}/frame></iframe>",
                "fetch('/api')",
            )
        }
    )
    crawl(home.url, render="always", settings={"CRAWL_AUTH": "ann:secret"})
    assert "/found" in home.paths and all("authorization" in hit.headers for hit in home.hits)
    assert not any("authorization" in hit.headers for hit in other.hits)


@pytest.fixture
def members(crawl, serve):
    def answer(hit):
        if hit.path in ("/login", "/password"):
            return page("<h1>Password</h1><input type=password>")
        if hit.path == server.expires_at:
            server.token = "expired"
        if hit.headers.get("cookie") != f"session={server.token}":
            return redirect("/login") if hit.path != "/robots.txt" else None
        after = {"/": "/password /a", "/a": "/b", "/b": "/"}.get(hit.path)
        anchors = "".join(f"<a href={link}>{link}</a>" for link in (after or "").split())
        return after and page(
            f"<h1>{hit.path}</h1><p id=p></p>{anchors}", "$('p').textContent = localStorage.user"
        )

    def log_in(token):
        server.token = token
        cookie = {
            "name": "session",
            "value": token,
            "domain": "127.0.0.1",
            "path": "/",
            "expires": -1,
            "httpOnly": True,
            "secure": False,
            "sameSite": "Lax",
        }
        stored = {"origin": server.url, "localStorage": [{"name": "user", "value": "Ann"}]}
        (crawl.folder / "login.json").write_text(
            json.dumps({"cookies": [cookie], "origins": [stored]})
        )

    server = serve(answer)
    server.log_in, server.expires_at = log_in, "/b"
    return server


@pytest.mark.parametrize("spider", ["links", "states"])
def test_a_lost_login_stops_the_crawl_resumably(crawl, members, spider):
    crawl.env["CRAWL_TABS"] = "1"  # so that checking the login finds every tab taken
    members.log_in("secret-1")
    assert (
        "login in storage_state"
        in crawl(members.url, spider=spider, storage_state="login.json", status=1).err
    )
    members.log_in("secret-2")
    members.expires_at = None
    statuses = crawl(members.url, spider=spider, storage_state="login.json").field(
        "status", members.url
    )
    assert (statuses["/b"], "/login" in statuses, crawl.meta["pass"]) == (200, False, 1)
    assert spider == "links" or "/b\nAnn\n/" in texts(crawl)
    assert "secret-" not in str(
        [list(crawl.db[name].find()) for name in crawl.db.list_collection_names()]
    )


def test_a_hidden_login_form_is_no_lost_login(crawl, members):
    members.log_in("secret")
    members.routes = {"/": "<form hidden><input type=password></form><a href=/bye>Log out</a>"}
    crawl(members.url, storage_state="login.json")
    assert crawl.field("skipped", members.url) == {"/": None, "/bye": "action"}


def test_a_hidden_log_out_link_does_not_mask_a_lost_login(crawl, members):
    def answer(hit):
        if hit.path == members.expires_at:
            members.token = "expired"
        who = "member" if hit.headers.get("cookie") == f"session={members.token}" else "guest"
        if not (number := hit.path[1:] or "10").isdigit():
            return None
        return f"""<!doctype html><title>{who}</title>
        <style>.member form, .guest .out {{ display: none }}</style><body class="{who} post-{number}">
        <form><input type=password></form><a class=out href=/bye>Log out</a>
        <a href=/{min(int(number) + 1, 15)}>next</a><script>fetch('/rendered')</script>"""

    members.routes, members.expires_at = answer, "/13"
    members.log_in("secret-1")
    assert "login in storage_state" in crawl(members.url, storage_state="login.json", status=1).err
    assert "guest" not in crawl.field("title").values()
    members.log_in("secret-2")
    members.expires_at = None
    members.hits.clear()
    titles = crawl(members.url, storage_state="login.json").field("title", members.url)
    assert titles == {"/bye": None} | dict.fromkeys(
        ["/", "/11", "/12", "/13", "/14", "/15"], "member"
    )
    assert members.paths["/rendered"] <= 2  # the template's one look, and a sample
