"""HTTP and HTTPS through aiohttp, to the address that the gate checked and at the time it set."""

from __future__ import annotations

import asyncio
import errno
import os
import ssl
from math import inf
from sys import maxsize
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

import aiohttp
from scrapy import Request
from scrapy.http import Headers, HtmlResponse, Response
from yarl import URL

from crawlproj.fetch.access import Access
from crawlproj.fetch.dns import real_ip
from crawlproj.fetch.stock import as_in_stock_scrapy
from crawlproj.fetch.tickets import Purpose, ticket_of, turn_of
from crawlproj.runtime.components import Shared
from crawlproj.runtime.refusals import FetchError, Trouble
from crawlproj.runtime.run import Run
from crawlproj.web.networks import parse_address
from crawlproj.web.responses import SNIFFED_BYTES, is_html, media_type
from crawlproj.web.urls import host_of, hostname_of, origin_of

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from crawlproj.politeness.clock import Turn

# Response flags: why the body is not all that the server would have sent.
UNREAD = "unread"
TOO_LARGE = "too large"
TRUNCATED = "truncated"
TIMED_OUT = "timed out"
_INCOMPLETE = {TOO_LARGE: Trouble.FINAL, TIMED_OUT: Trouble.TIMEOUT, TRUNCATED: Trouble.BROKEN}

# These describe the transfer, not the decoded body that a response holds.
TRANSPORT_HEADERS = (b"Content-Encoding", b"Transfer-Encoding", b"Content-Length")

CONNECT_SECONDS = 10.0
# Reading this little of an unwanted body is cheaper than a new connection.
_DRAINED_BYTES = 64 * 1024
_MAX_HEADER_BYTES = 64 * 1024


class _Sending(NamedTuple):
    turn: Turn
    deadline: asyncio.Timeout
    seconds: float
    socket_url: URL | None


# Not a context variable: the task's own would tie it, and so its response, into a cycle.
_sending: dict[asyncio.Task[Any] | None, _Sending] = {}


class _Connector(aiohttp.TCPConnector):
    async def connect(self, *args: Any, **kwargs: Any) -> aiohttp.connector.Connection:
        """Every send passes here, even aiohttp's silent repeat on a connection gone stale."""
        turn, deadline, seconds, socket_url = _sending[asyncio.current_task()]
        if socket_url and args[0].url != socket_url:  # aiohttp would follow it, past the gate
            raise FetchError("a WebSocket may not be redirected", Trouble.FINAL)
        connection = await super().connect(*args, **kwargs)
        try:
            deadline.reschedule(None)
            await turn.wait_to_send()
        except BaseException:
            connection.release()
            raise
        deadline.reschedule(asyncio.get_running_loop().time() + seconds)
        return connection


class HttpHandler(Shared):
    lazy = False

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        run, settings = Run.from_crawler(crawler), crawler.settings
        self._config = run.config
        self._access = Access.from_crawler(crawler)
        # Under the add-on, Scrapy's middlewares keep the cookies and would decode bodies again.
        self._is_added_on = not run.has_frontier
        self._keeps_cookies = run.has_frontier and settings.getbool("COOKIES_ENABLED")
        self._own_max_bytes = (
            self._config.max_bytes if run.has_frontier else settings.getint("DOWNLOAD_MAXSIZE")
        )
        headers = {"User-Agent": settings["USER_AGENT"], **settings["DEFAULT_REQUEST_HEADERS"]}
        self._headers = {name: str(value) for name, value in headers.items() if value is not None}
        self._session: aiohttp.ClientSession | None = None
        self._tls: ssl.SSLContext | bool = True

    def _open(self) -> aiohttp.ClientSession:
        if self._config.ca_file:
            self._tls = ssl.create_default_context()
            self._tls.load_verify_locations(self._config.ca_file)
        self._session = aiohttp.ClientSession(
            connector=_Connector(
                limit=0, keepalive_timeout=4, ssl=self._tls, resolver=aiohttp.ThreadedResolver()
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            skip_auto_headers=("User-Agent",),
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
            proxy=self._config.proxy,
        )
        return self._session

    async def download_request(self, request: Request) -> Response:
        is_own = ticket_of(request).purpose is Purpose.OWN
        if is_own:
            request.meta.setdefault("download_maxsize", self._own_max_bytes)
        response = await self._download_in_slot(request, turn_of(request))
        if is_own or self._is_added_on:
            response.headers.pop(b"Content-Encoding", None)
        return as_in_stock_scrapy(response, _INCOMPLETE) if is_own else response

    async def _download_in_slot(self, request: Request, turn: Turn) -> Response:
        async with turn.address.slots:
            turn.address.open_requests += 1
            try:
                return await self._download(request, turn)
            except TimeoutError:
                if turn.sent_at is None:
                    raise FetchError("connection timed out", Trouble.UNREACHABLE) from None
                raise FetchError("timed out", Trouble.TIMEOUT) from None
            except (aiohttp.ClientError, OSError, ValueError) as error:
                raise _explain(error) from None
            finally:
                turn.address.open_requests -= 1

    async def _download(self, request: Request, turn: Turn) -> Response:
        url, meta, ticket = request.url.partition("#")[0], request.meta, ticket_of(request)
        origin, seconds = (
            origin_of(url),
            meta.get("download_timeout", self._config.response_seconds),
        )
        own = dict(request.headers.to_tuple_list()) if request.headers else {}
        uses_jar = self._keeps_cookies and not meta.get("dont_merge_cookies")
        headers = {"Host": host_of(origin), **self._headers, **own}
        headers.update(self._access.headers_for(url, origin, own.get("Cookie"), uses_jar=uses_jar))
        proxy = meta.get("proxy") or self._config.proxy
        in_tunnel = url.startswith("https") or not proxy  # where the site would see this header
        login = headers.pop("Proxy-Authorization", None) if in_tunnel else None
        target, server_name = (_verbatim(url), None) if proxy else _route(url, origin, turn)
        chunks: list[bytes] = []
        reply = watching = None
        task = asyncio.current_task()
        try:
            async with asyncio.timeout(min(CONNECT_SECONDS, seconds)) as deadline:
                socket_url = target if ticket.purpose is Purpose.SOCKET else None
                _sending[task] = _Sending(turn, deadline, seconds, socket_url)
                if socket_url:
                    return await self._open_socket(request, target, headers, server_name)
                reply = await (self._session or self._open()).request(
                    request.method,
                    target,
                    headers=headers,
                    data=request.body or None,
                    allow_redirects=False,
                    server_hostname=server_name,
                    proxy=proxy,
                    proxy_headers={"Proxy-Authorization": login} if login else None,
                )
                request.meta["download_latency"] = monotonic() - (turn.sent_at or 0)
                if watch := ticket.watch_body:
                    watching = watch(lambda: _response(request, reply, b"".join(chunks), None))
                flag = await self._read(reply, request, chunks)
        except (TimeoutError, aiohttp.ClientPayloadError, aiohttp.ClientConnectionError) as error:
            if reply is None:
                raise
            flag = TIMED_OUT if isinstance(error, TimeoutError) else TRUNCATED
        finally:
            del _sending[task]
            if watching:
                watching.cancel()
            if reply is not None:
                reply.release()
        if uses_jar and "Set-Cookie" in reply.headers:
            self._access.take_cookies(url, reply.headers.getall("Set-Cookie"))
        return _response(request, reply, b"".join(chunks), flag)

    async def _open_socket(
        self, request: Request, target: URL, headers: dict[str, str], server_name: str | None
    ) -> Response:
        """Hands the open WebSocket over in the request's ticket."""
        offered = headers.pop("Sec-Websocket-Protocol", "").replace(",", " ").split()
        ticket_of(request).socket = await (self._session or self._open()).ws_connect(
            target,
            headers=headers,
            protocols=offered,
            server_hostname=server_name,
            timeout=aiohttp.ClientWSTimeout(ws_close=1),
        )
        request.meta["socket"] = ticket_of(request).socket
        return Response(request.url, status=101)

    async def _read(
        self, reply: aiohttp.ClientResponse, request: Request, chunks: list[bytes]
    ) -> str | None:
        """Read as much of the body as is wanted into `chunks`, and say why if that is not all."""
        limit = request.meta.get("download_maxsize", self._config.max_bytes) or maxsize
        limit_for = ticket_of(request).body_limit
        content, size = reply.content, 0
        while chunk := await content.readany():
            chunks.append(chunk)
            size += len(chunk)
            if limit_for and size >= SNIFFED_BYTES and (size > limit or not content.at_eof()):
                limit = limit_for(media_type(reply.headers.get("Content-Type")), b"".join(chunks))
                if not limit and (reply.content_length or inf) > _DRAINED_BYTES:
                    return UNREAD
                limit, limit_for = limit or self._config.max_bytes, None
            if size > limit:
                chunks[-1] = chunk[: limit - size]
                return TOO_LARGE
        return None

    async def close(self) -> None:
        if self._session:
            await self._session.close()


def _route(url: str, origin: str, turn: Turn) -> tuple[URL, str | None]:
    """Where to connect, and the name that the certificate must then have."""
    if (ip := real_ip(turn.address.ip)) is None:
        raise FetchError("name not resolved", Trouble.UNREACHABLE)
    name = hostname_of(origin)
    if name == ip:
        return _verbatim(url), None
    direct = url.replace(
        f"//[{name}]" if ":" in name else f"//{name}",
        f"//[{ip}]" if ":" in ip else f"//{ip}",
        1,
    )
    return _verbatim(direct), name if url.startswith("https") else None


def _verbatim(url: str) -> URL:
    # The URL type drops a bare "?" that browsers send, unless it is part of the path.
    if url.endswith("?") and url.count("?") == 1:
        bare = URL(url, encoded=True)
        return bare.with_path(bare.raw_path + "?", encoded=True)
    return URL(url, encoded=True)


def _response(
    request: Request, reply: aiohttp.ClientResponse, body: bytes, flag: str | None
) -> Response:
    html = is_html(media_type(reply.headers.get("Content-Type")), body)
    response = (HtmlResponse if html else Response)(
        request.url, status=reply.status, body=body, flags=[flag] if flag else None
    )
    response.ip_address = parse_address(turn_of(request).address.ip)
    values: dict[bytes, list[bytes]] = {}
    for name, value in reply.raw_headers:
        values.setdefault(name.title(), []).append(value)
    response.headers = headers = Headers()
    dict.update(headers, values)  # already in the form that Headers would slowly bring them to
    return response


def header(response: Response, name: bytes) -> str | None:
    """A header's last value. `name` is in title case."""
    values: list[bytes] | None = dict.get(response.headers, name)
    return values[-1].decode("utf-8", "replace") if values else None


def _explain(error: Exception) -> FetchError:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
        return FetchError(f"certificate not trusted: {reason}", Trouble.FINAL)
    if isinstance(error, aiohttp.ClientConnectorSSLError):
        return FetchError(
            f"TLS failed: {getattr(error.os_error, 'reason', None)}", Trouble.UNREACHABLE
        )
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return FetchError(f"the proxy answered {error.status}", Trouble.UNREACHABLE)
    if isinstance(error, aiohttp.ClientConnectorError):
        code = error.errno if error.errno and error.errno in errno.errorcode else errno.EHOSTUNREACH
        place = "proxy: " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
        return FetchError(place + os.strerror(code).lower(), Trouble.UNREACHABLE)
    if isinstance(error, aiohttp.ClientConnectionError | OSError):
        return FetchError("connection closed without a response", Trouble.BROKEN)
    if isinstance(error, aiohttp.ClientResponseError):
        return FetchError("malformed response", Trouble.BROKEN)
    # Never the error's own text: it may quote a proxy's password or a header.
    return FetchError(f"cannot be requested ({type(error).__name__})", Trouble.FINAL)
