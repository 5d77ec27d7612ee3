"""libcurl's connections, and how a request is put on one at the time that its turn allows."""

import asyncio
import ssl
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, TYPE_CHECKING, NamedTuple

import certifi
import pycurl

from crawlproj.runtime.refusals import FetchError, Trouble
from crawlproj.web.urls import origin_of

if TYPE_CHECKING:
    from crawlproj.politeness.clock import Turn

CONNECT_SECONDS = 10.0
_IDLE_SECONDS = 4  # under the five after which many servers close a connection
# How long others on a request's clocks wait for it to connect, before they go first.
_RIGHT_OF_WAY_SECONDS = 1.0
_REPEATABLE_METHODS = ("GET", "HEAD", "OPTIONS")


class Outgoing(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes
    ip: str  # the only address to connect to, unless there is a proxy
    proxy: str | None
    seconds: float


class Client:
    """Connections are pooled by scheme, name, port and address, and never shared between names."""

    def __init__(self, ca_file: Path | None, most_connections: int) -> None:
        self._multi = pycurl.AsyncCurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, most_connections)
        self._bundle: IO[bytes] | None = None
        self._template = template = pycurl.Curl()
        # One file and no folder, or libcurl would read the authorities for every connection.
        template.setopt(pycurl.CAINFO, self._authorities(ca_file))
        template.unsetopt(pycurl.CAPATH)
        template.setopt(pycurl.PROXY, "")  # neither this nor the next comes from the environment
        template.setopt(pycurl.NOPROXY, "")
        template.setopt(pycurl.USERAGENT, "")  # or pycurl sends its own when a request has none
        template.setopt(pycurl.MAXAGE_CONN, _IDLE_SECONDS)
        template.setopt(pycurl.CONNECTTIMEOUT_MS, int(CONNECT_SECONDS * 1000))
        template.setopt(pycurl.BUFFERSIZE, 64 * 1024)

    def _authorities(self, ca_file: Path | None) -> str:
        system = ssl.get_default_verify_paths().cafile or certifi.where()
        if ca_file is None:
            return system
        self._bundle = NamedTemporaryFile(suffix=".pem")  # noqa: SIM115
        self._bundle.write(Path(system).read_bytes() + b"\n" + ca_file.read_bytes())
        self._bundle.flush()
        return self._bundle.name

    def prepare(self, request: Outgoing) -> pycurl.Curl:
        """A handle for the request. The caller adds its callbacks, and closes it."""
        url, headers = request.url, request.headers
        origin, is_secure = origin_of(url), url.startswith("https")
        login = headers.pop("Proxy-Authorization", None)
        lines = _lines(headers)
        curl = self._template.duphandle()
        curl.setopt(pycurl.URL, origin.encode())
        curl.setopt(pycurl.TIMEOUT_MS, max(1, int(request.seconds * 1000)))
        # Given apart from the URL, which libcurl would respell.
        target = url if request.proxy and not is_secure else url[len(origin) :]
        curl.setopt(pycurl.REQUEST_TARGET, target.encode().replace(b" ", b"%20"))
        if is_secure:
            curl.setopt(pycurl.PIPEWAIT, True)  # one HTTP/2 connection, not one for each request
        if login:
            curl.setopt(pycurl.PROXYHEADER, _lines({"Proxy-Authorization": login}))
        if request.proxy:
            curl.setopt(pycurl.PROXY, request.proxy)
        else:
            ip = request.ip
            curl.setopt(pycurl.CONNECT_TO, [f"::[{ip}]:" if ":" in ip else f"::{ip}:"])
        if request.method == "HEAD":
            curl.setopt(pycurl.NOBODY, True)
        elif request.method != "GET" or request.body:
            curl.setopt(pycurl.CUSTOMREQUEST, request.method)
            if request.body or request.method in ("POST", "PUT", "PATCH"):
                curl.setopt(pycurl.POSTFIELDS, request.body)
                lines += [b"Expect:", b"Content-Type:"]  # or libcurl adds its own
        curl.setopt(pycurl.HTTPHEADER, lines)
        return curl

    async def perform(self, curl: pycurl.Curl, method: str, turn: Turn, head: list[bytes]) -> None:
        """Send the request in its turn, and return when its response has ended.

        libcurl asks leave on the open connection before every send, its silent repeats on a
        connection gone stale included. It cannot wait there, so a request sets out only when it
        is due, and sets out again if it is refused.
        """
        sends, is_refused = 0, False

        def ask_leave(*_: object) -> int:
            nonlocal sends, is_refused
            is_refused = (sends > 0 and method not in _REPEATABLE_METHODS) or not turn.claim()
            sends += not is_refused
            head.clear()  # so far it holds only a proxy's answer to CONNECT
            return int(pycurl.PREREQFUNC_ABORT if is_refused else pycurl.PREREQFUNC_OK)

        curl.setopt(pycurl.PREREQFUNCTION, ask_leave)
        right_of_way = _RIGHT_OF_WAY_SECONDS
        while True:
            await turn.set_out(right_of_way)
            is_refused, transfer = False, self._multi.add_handle(curl)
            try:
                await transfer
                return
            except pycurl.error:
                if not is_refused:
                    raise
                if sends > 0 and method not in _REPEATABLE_METHODS:
                    raise pycurl.error(pycurl.E_GOT_NOTHING, "") from None
            except asyncio.CancelledError:
                self._withdraw(curl)
                raise
            finally:
                turn.yield_way()
                del transfer  # it holds the error, whose traceback holds this frame
            right_of_way = CONNECT_SECONDS

    def _withdraw(self, curl: pycurl.Curl) -> None:
        """At once, since the caller is about to close the handle."""
        with suppress(RuntimeError):  # it has ended already
            self._multi.remove_handle(curl)

    async def close(self) -> None:
        await self._multi.aclose()
        if self._bundle:
            self._bundle.close()


def _lines(headers: dict[str, str]) -> list[bytes]:
    lines = [f"{name}: {value}" if value else f"{name};" for name, value in headers.items()]
    joined = "".join(lines)
    if "\n" in joined or "\r" in joined or "\0" in joined:
        raise FetchError("a header of the request holds a line break", Trouble.FINAL)
    return [line.encode(errors="surrogateescape") for line in lines]
