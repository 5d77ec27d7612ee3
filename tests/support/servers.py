"""Real servers on loopback that do what a test tells them and remember what they were asked."""

import socket
import struct
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

JITTER = 0.005  # allowed on a gap between requests
_SO_TIMESTAMPNS = 35
_UNASKED = ("/robots.txt", "/sitemap.xml", "/crawlproj-no-such-page-")


@dataclass
class Hit:
    time: float  # when the kernel received it, so a busy test process adds no jitter
    method: str
    path: str
    headers: dict
    body: bytes
    connection: socket.socket
    ended: float | None = None

    @property
    def host(self):
        return self.headers.get("host", "")


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    type: str | None = "text/html; charset=utf-8"

    def encode(self, *, with_body=True):
        body = self.body.encode() if isinstance(self.body, str) else self.body
        headers = {"Content-Type": self.type, "Content-Length": len(body), **self.headers}
        lines = [f"HTTP/1.1 {self.status} X".encode()]
        for name, values in headers.items():
            for value in values if isinstance(values, list) else [values]:
                if value is not None:
                    lines.append(
                        f"{name}: ".encode()
                        + (value if isinstance(value, bytes) else str(value).encode())
                    )
        return b"\r\n".join(lines) + b"\r\n\r\n" + (body if with_body else b"")


HANG_UP = object()


def html(*links, text="", title="A page"):
    anchors = "".join(f'<a href="{link}">link</a>\n' for link in links)
    return f"<!doctype html><title>{title}</title><p>{text}</p>{anchors}"


def redirect(location, status=302, **headers):
    return Reply(status=status, headers={"Location": location, **headers})


def in_turn(*replies):
    """Gives each reply once, and the last one from then on."""
    remaining = list(replies)

    def answer(hit):
        reply = remaining.pop(0) if len(remaining) > 1 else remaining[0]
        return reply(hit) if callable(reply) else reply

    return answer


def in_pieces(pieces, between):
    """A page that is sent piece by piece, with a call before each but the first."""

    def answer(hit):
        head = Reply(b"".join(pieces), headers={"Connection": "close"}).encode(with_body=False)
        hit.connection.sendall(head + pieces[0])
        for piece in pieces[1:]:
            between()
            hit.connection.sendall(piece)
        return HANG_UP

    return answer


class Server:
    """`routes` maps paths to replies, or is a function of the hit. None stands for a 404."""

    def __init__(self, routes, address="127.0.0.1", port=0, tls=None):
        self.routes = routes
        self.hits = []
        self.closed = threading.Event()
        self._tls = tls
        self.connections = []
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._listener = socket.create_server((address, port), family=family, backlog=512)
        self._listener.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        self.address, self.port = address, self._listener.getsockname()[1]
        self.url = self.named(f"[{address}]" if ":" in address else address)
        threading.Thread(target=self._accept, daemon=True).start()

    def named(self, name):
        return f"{'https' if self._tls else 'http'}://{name}:{self.port}"

    @property
    def paths(self):
        """How often each path was requested, apart from those that every crawl tries."""
        return Counter(hit.path for hit in self.hits if not hit.path.startswith(_UNASKED))

    def hits_of(self, path):
        return [hit for hit in self.hits if hit.path == path]

    def stall(self, hit):
        self.closed.wait()
        return HANG_UP

    def close(self):
        self.closed.set()
        for connection in [self._listener, *self.connections]:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._converse, args=(connection,), daemon=True).start()

    def _converse(self, connection):
        with suppress(OSError):
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_side=True)
            self.connections.append(connection)
            while hit := self._receive(connection):
                self.hits.append(hit)
                reply = self.routes(hit) if callable(self.routes) else self.routes.get(hit.path)
                reply = reply(hit) if callable(reply) else reply
                hit.ended = time.time()
                if reply is HANG_UP:
                    break
                if not isinstance(reply, Reply):
                    reply = Reply("not found", 404) if reply is None else Reply(reply)
                connection.sendall(reply.encode(with_body=hit.method != "HEAD"))
        connection.close()

    def _receive(self, connection):
        if self._tls:
            data, received = connection.recv(65536), time.time()
        else:
            data, stamps, _, _ = connection.recvmsg(65536, 64)
            seconds, nanoseconds = struct.unpack("ll", stamps[0][2]) if stamps else (time.time(), 0)
            received = seconds + nanoseconds / 1e9
        while data and b"\r\n\r\n" not in data:
            more = connection.recv(65536)
            data = more and data + more
        if not data:
            return None
        head, _, body = data.partition(b"\r\n\r\n")
        first, *lines = head.decode("latin-1").split("\r\n")
        headers = {
            name.lower(): value.strip()
            for name, _, value in (line.partition(":") for line in lines)
        }
        while len(body) < int(headers.get("content-length", 0)) and (
            more := connection.recv(65536)
        ):
            body += more
        method, path, _ = first.split(" ")
        return Hit(received, method, path, headers, body, connection)


def gaps(hits):
    return [later - earlier for earlier, later in pairwise(sorted(hit.time for hit in hits))]


def most_at_once(hits):
    events = sorted([(hit.time, 1) for hit in hits] + [(hit.ended, -1) for hit in hits])
    open_now = most = 0
    for _, step in events:
        open_now += step
        most = max(most, open_now)
    return most


def routes_of(site):
    """The routes of a generated site."""
    site.html(0)  # fills its caches, or the thread of each first request would
    pages = {site.path(page): page for page in range(site.pages)}
    return lambda hit: site.html(pages[hit.path]) if hit.path in pages else None


class NameServer:
    """Answers A and AAAA questions from `records`, a dict of names to lists of addresses."""

    def __init__(self, records, ttl=60):
        self.records = records
        self.questions = []
        self.failing = set()  # the names that get SERVFAIL
        self._ttl = ttl
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self.setting = f"127.0.0.1:{self._socket.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with suppress(OSError):
            while True:
                query, client = self._socket.recvfrom(512)
                self._socket.sendto(self._answer(query), client)

    def _answer(self, query):
        labels, position = [], 12
        while length := query[position]:
            labels.append(query[position + 1 : position + 1 + length].decode().lower())
            position += length + 1
        name, (kind,) = ".".join(labels), struct.unpack_from("!H", query, position + 1)
        self.questions.append((name, kind))
        family = socket.AF_INET6 if kind == 28 else socket.AF_INET
        addresses = [
            socket.inet_pton(family, ip)
            for ip in self.records.get(name, [])
            if (":" in ip) == (kind == 28)
        ]
        flags = 0x8180 if name in self.records else 0x8183
        if name in self.failing:
            flags, addresses = 0x8182, []
        answers = (
            struct.pack("!HHHIH", 0xC00C, kind, 1, self._ttl, len(ip)) + ip for ip in addresses
        )
        return (
            query[:2]
            + struct.pack("!5H", flags, 1, len(addresses), 0, 0)
            + query[12 : position + 5]
            + b"".join(answers)
        )

    def close(self):
        self._socket.close()
