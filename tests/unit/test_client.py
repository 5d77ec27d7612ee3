"""libcurl on real connections: when it writes, what it writes, and whose fault a failure is."""

import asyncio
import resource
import time
from base64 import b64encode
from hashlib import sha1

import pycurl
import pytest

from benchmarks.harness import free_port
from crawlproj.fetch.client import Client, Outgoing
from crawlproj.fetch.failures import explain
from crawlproj.fetch.reception import Reception
from crawlproj.fetch.websocket import WebSocket
from crawlproj.politeness.clock import Address, HostClock, Turn
from crawlproj.runtime.refusals import FetchError, Trouble
from tests.support.certificates import context_for_secure_test
from tests.support.loops import run_apart
from tests.support.servers import HANG_UP, JITTER, Reply, gaps, in_turn


class Sender:
    def __init__(self, delay=0.0, ca_file=None):
        self.client = Client(ca_file, most_connections=8)
        self.address, self.host = Address("127.0.0.1", delay, 4), HostClock()

    def prepare(self, url, method="GET", body=b"", proxy=None, **headers):
        outgoing = Outgoing(method, url, headers, body, self.address.ip, proxy, 20)
        return self.client.prepare(outgoing), Turn(self.address, self.host, None, patient=True)

    async def send(self, url, method="GET", **how):
        (curl, turn), reception = self.prepare(url, method, **how), Reception(10_000)
        curl.setopt(pycurl.HEADERFUNCTION, reception.lines.append)
        curl.setopt(pycurl.WRITEFUNCTION, reception.on_body)
        try:
            await self.client.perform(curl, method, turn, reception.lines)
        except pycurl.error as error:
            return explain(error, curl, is_sent=bool(turn.sent_at), by_proxy="proxy" in how)
        return reception.read_head() and reception.status

    def run(self, *steps):
        async def one_by_one():
            results = [await step for step in steps]
            await self.client.close()
            return results

        return run_apart(one_by_one())


@pytest.fixture
def tls(tmp_path):
    return context_for_secure_test(tmp_path / "ca.pem")


def test_a_repeat_on_a_stale_connection_waits_for_the_delay_and_a_write_is_not_repeated(serve):
    server, sender = serve({"/": in_turn("", HANG_UP, ""), "/save": HANG_UP}), Sender(delay=0.2)
    *reads, write = sender.run(
        sender.send(f"{server.url}/"),
        sender.send(f"{server.url}/"),
        sender.send(f"{server.url}/save", "POST", body=b"a=1"),
    )
    assert (reads, write.reason) == ([200, 200], "connection closed without a response")
    assert server.paths == {"/": 3, "/save": 1} and min(gaps(server.hits)) >= 0.2 - JITTER


def test_the_delay_counts_from_the_end_of_a_slow_handshake(serve, tls, tmp_path):
    ended, waits = [], [0.4]
    tls.sni_callback = lambda *_: (
        time.sleep(waits.pop() if waits else 0) or ended.append(time.time())
    )
    server = serve({"/": Reply(headers={"Connection": "close"})}, tls=tls)
    sender = Sender(delay=0.2, ca_file=tmp_path / "ca.pem")

    async def together():
        return await asyncio.gather(*(sender.send(server.named("secure.test") + "/") for _ in "ab"))

    assert sender.run(together()) == [[200, 200]]
    assert len(ended) == 2 and server.hits[1].time >= ended[0] + 0.2 - JITTER


def test_a_request_goes_to_the_pinned_address_exactly_as_it_is_spelt(serve):
    server, sender = serve(lambda hit: ""), Sender()
    paths = ["/a?", "/%7e/%2e%2E/a|b?c=%e9&d={}", "//a;b"]
    sender.run(
        *(sender.send(server.named("unknown.invalid") + path) for path in paths),
        sender.send(f"{server.url}/", "PUT", body=b"\0" * 5000, Empty=""),
    )
    *reads, write = server.hits
    assert [(hit.host, hit.path) for hit in reads] == [
        (f"unknown.invalid:{server.port}", path) for path in paths
    ]
    assert (write.method, write.body, write.headers["empty"]) == ("PUT", b"\0" * 5000, "")
    assert not write.headers.keys() & {"content-type", "expect", "user-agent"}
    with pytest.raises(FetchError, match="line break"):
        sender.prepare(f"{server.url}/", Name="a\r\nInjected: b")


def test_our_failures_are_told_from_the_sites(serve):
    sender, closed = Sender(), f"http://127.0.0.1:{free_port()}"
    refusing = serve(lambda hit: Reply(status=403))

    async def without_files():
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        try:
            return await sender.send(f"{closed}/")
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    errors = sender.run(
        sender.send(f"{closed}/"),
        sender.send("http://site.test/", proxy=closed.replace("//", "//ann:secret@")),
        sender.send("https://site.test/", proxy=refusing.url),
        without_files(),
    )
    assert [(error.reason, error.trouble, error.inconclusive) for error in errors] == [
        ("connection refused", Trouble.UNREACHABLE, False),
        ("proxy: connection refused", Trouble.OURS, True),
        ("the proxy answered 403", Trouble.UNREACHABLE, True),
        ("too many open files", Trouble.OURS, True),
    ]


def test_a_websocket_over_tls_joins_fragments_and_holds_only_so_much(serve, tls, tmp_path):
    def converse(hit):
        key = hit.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = b64encode(sha1(key.encode()).digest()).decode()
        headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept}
        hit.connection.sendall(Reply(status=101, headers=headers).encode())
        hit.connection.sendall(b"\x01\x02h\xc3" + b"\x80\x01\xa9" + b"\x82\x01\xff")
        frame = hit.connection.recv(100)
        hit.body = bytes(byte ^ frame[2 + n % 4] for n, byte in enumerate(frame[6:]))
        hit.connection.sendall(b"\x82\x7e\x07\xd0" + bytes(2000))
        return server.stall(hit)

    server, sender = serve(converse, tls=tls), Sender(ca_file=tmp_path / "ca.pem")

    async def talk():
        curl, turn = sender.prepare(f"{(origin := server.named('secure.test'))}/live?a")
        socket = WebSocket(curl, origin, limit=1000)
        await socket.open(lambda: sender.client.perform(curl, "GET", turn, socket.head.lines), 20)
        first = [await socket.receive(), await socket.receive()]
        await socket.send("hello")
        return [*first, await socket.receive()]

    assert sender.run(talk()) == [["hé", b"\xff", None]]
    assert [(hit.path, hit.body) for hit in server.hits] == [("/live?a", b"hello")]
