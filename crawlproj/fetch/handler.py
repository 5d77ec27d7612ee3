"""HTTP and HTTPS through libcurl, to the address that the gate checked and at the time it set."""

from functools import partial
from sys import maxsize
from time import monotonic
from typing import TYPE_CHECKING

import pycurl
from scrapy import Request
from scrapy.http import Headers, HtmlResponse, Response

from crawlproj.fetch.access import Access
from crawlproj.fetch.client import Client, Outgoing
from crawlproj.fetch.decoding import ACCEPTED_ENCODINGS
from crawlproj.fetch.dns import Resolver, real_ip
from crawlproj.fetch.failures import explain, refused_by_proxy
from crawlproj.fetch.reception import TIMED_OUT as TIMED_OUT
from crawlproj.fetch.reception import TOO_LARGE as TOO_LARGE
from crawlproj.fetch.reception import TRUNCATED as TRUNCATED
from crawlproj.fetch.reception import UNREAD as UNREAD
from crawlproj.fetch.reception import Reception
from crawlproj.fetch.stock import as_in_stock_scrapy
from crawlproj.fetch.tickets import Purpose, Ticket, ticket_of, turn_of
from crawlproj.fetch.websocket import WebSocket
from crawlproj.runtime.components import Shared
from crawlproj.runtime.machine import requests_allowed
from crawlproj.runtime.refusals import FetchError, Trouble
from crawlproj.runtime.run import Run
from crawlproj.web.networks import parse_address
from crawlproj.web.responses import REDIRECTS, is_html
from crawlproj.web.urls import hostname_of, origin_of

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

    from crawlproj.politeness.clock import Turn

_INCOMPLETE = {TOO_LARGE: Trouble.FINAL, TIMED_OUT: Trouble.TIMEOUT, TRUNCATED: Trouble.BROKEN}
# These describe the transfer, not the decoded body that a response holds.
TRANSPORT_HEADERS = (b"Content-Encoding", b"Transfer-Encoding", b"Content-Length")


class HttpHandler(Shared):
    lazy = False

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        run, settings = Run.from_crawler(crawler), crawler.settings
        self._config = run.config
        self._access = Access.from_crawler(crawler)
        # Under the add-on, Scrapy's middlewares would decode bodies again.
        self._is_added_on = not run.has_frontier
        self._own_max_bytes = (
            self._config.max_bytes if run.has_frontier else settings.getint("DOWNLOAD_MAXSIZE")
        )
        headers = {
            "User-Agent": settings["USER_AGENT"],
            "Accept-Encoding": ACCEPTED_ENCODINGS,
            **{name.title(): value for name, value in settings["DEFAULT_REQUEST_HEADERS"].items()},
        }
        self._headers = {name: str(value) for name, value in headers.items() if value is not None}
        most_requests = min(requests_allowed(), settings.getint("CONCURRENT_REQUESTS") or maxsize)
        self._client = Client(self._config.ca_file, most_connections=2 * most_requests)

    async def download_request(self, request: Request) -> Response:
        ticket, turn = ticket_of(request), turn_of(request)
        is_own = ticket.purpose is Purpose.OWN
        if is_own:
            request.meta.setdefault("download_maxsize", self._own_max_bytes)
        async with turn.address.slots:
            turn.address.open_requests += 1
            try:
                response = await self._download(request, ticket, turn)
            finally:
                turn.address.open_requests -= 1
        if is_own or self._is_added_on:
            response.headers.pop(b"Content-Encoding", None)
        return as_in_stock_scrapy(response, _INCOMPLETE) if is_own else response

    def _outgoing(self, request: Request, turn: Turn) -> Outgoing:
        url, meta = request.url.partition("#")[0], request.meta
        headers = self._headers.copy()
        for name, values in request.headers.items():
            joined = (b"; " if name == b"Cookie" else b", ").join(values)
            headers[name.decode()] = joined.decode(errors="surrogateescape")
            if not values:
                del headers[name.decode()]
        self._access.add_to(headers, url, uses_jar=not meta.get("dont_merge_cookies"))
        proxy, ip = meta.get("proxy") or self._config.proxy, real_ip(turn.address.ip)
        if not (proxy or ip):
            raise Resolver.from_crawler(self.crawler).failure_for(hostname_of(url))
        seconds = meta.get("download_timeout", self._config.response_seconds)
        return Outgoing(request.method, url, headers, request.body, ip or "", proxy, seconds)

    async def _download(self, request: Request, ticket: Ticket, turn: Turn) -> Response:
        outgoing, meta = self._outgoing(request, turn), request.meta
        curl = self._client.prepare(outgoing)
        if ticket.purpose is Purpose.SOCKET:
            return await self._open_socket(request, curl, outgoing, turn)
        limit = meta.get("download_maxsize", self._config.max_bytes) or maxsize
        reception = Reception(limit, ticket.body_limit)
        curl.setopt(pycurl.HEADERFUNCTION, reception.lines.append)
        curl.setopt(pycurl.WRITEFUNCTION, reception.on_body)
        watching = ticket.watch_body and ticket.watch_body(partial(_response, request, reception))
        try:
            await self._perform(curl, outgoing, turn, reception)
        finally:
            curl.close()
            if watching:
                watching.cancel()
        sent_at = turn.sent_at or 0.0
        meta["download_latency"] = reception.head_at - sent_at
        meta["download_seconds"] = monotonic() - sent_at
        if (cookies := reception.headers.get(b"Set-Cookie")) and not meta.get("dont_merge_cookies"):
            self._access.take_cookies(outgoing.url, cookies)
        if reception.status == 407 and outgoing.proxy:
            raise refused_by_proxy(407)
        _judge_body(reception)
        return _response(request, reception)

    async def _perform(
        self, curl: pycurl.Curl, outgoing: Outgoing, turn: Turn, reception: Reception
    ) -> None:
        """A failure raises until the head has come. After that, it flags the body."""
        try:
            await self._client.perform(curl, outgoing.method, turn, reception.lines)
        except pycurl.error as error:
            if not (curl.getinfo(pycurl.RESPONSE_CODE) and reception.read_head()):
                is_sent, by_proxy = turn.sent_at is not None, bool(outgoing.proxy)
                raise explain(error, curl, is_sent=is_sent, by_proxy=by_proxy) from None
            reception.break_off(error)
        if not reception.read_head():
            raise FetchError("connection closed without a response", Trouble.BROKEN)

    async def _open_socket(
        self, request: Request, curl: pycurl.Curl, outgoing: Outgoing, turn: Turn
    ) -> Response:
        """Hands the open WebSocket over in the request's ticket."""
        socket = WebSocket(curl, origin_of(outgoing.url), self._config.max_bytes)
        perform = partial(self._perform, curl, outgoing, turn, socket.head)
        await socket.open(perform, outgoing.seconds)
        ticket_of(request).socket = socket
        return Response(request.url, status=101)

    async def close(self) -> None:
        await self._client.close()


def _judge_body(reception: Reception) -> None:
    is_damaged = reception.is_undecodable or (not reception.flag and reception.ends_early)
    if reception.status in REDIRECTS and b"Location" in reception.headers:
        if is_damaged or reception.flag in (TRUNCATED, TIMED_OUT):  # browsers never read it
            reception.flag = UNREAD
    elif is_damaged and any(reception.pieces):
        reception.flag = TRUNCATED
    elif is_damaged and reception.status < 400:
        inconclusive = reception.only_browsers_decode
        raise FetchError("the body cannot be decoded", Trouble.BROKEN, inconclusive=inconclusive)


def _response(request: Request, reception: Reception) -> Response:
    body, flag = b"".join(reception.pieces), reception.flag
    response = (HtmlResponse if is_html(reception.media, body) else Response)(
        request.url, status=reception.status, body=body, flags=[flag] if flag else None
    )
    response.ip_address = parse_address(turn_of(request).address.ip)
    response.headers = headers = Headers()
    dict.update(headers, reception.headers)  # already as Headers would slowly make them
    return response


def header(response: Response, name: bytes) -> str | None:
    """A header's last value. `name` is in title case."""
    values: list[bytes] | None = dict.get(response.headers, name)
    return values[-1].decode("utf-8", "replace") if values else None
