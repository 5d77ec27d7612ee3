"""A response as it arrives: its head, and as much of its body as is wanted."""

from time import monotonic

import pycurl

from crawlproj.fetch.decoding import Decoder, Undecodable
from crawlproj.fetch.tickets import BodyLimit
from crawlproj.web.responses import SNIFFED_BYTES, media_type

# Response flags: why the body is not all that the server would have sent.
UNREAD = "unread"
TOO_LARGE = "too large"
TRUNCATED = "truncated"
TIMED_OUT = "timed out"

# Reading this little of an unwanted body is cheaper than a new connection.
_DRAINED_BYTES = 64 * 1024
STOP = -1  # what a write callback returns to libcurl to end the transfer


class Reception:
    """`limit_for` gives the limit anew, once the body's type and first bytes are known."""

    def __init__(self, limit: int, limit_for: BodyLimit | None = None) -> None:
        self.lines: list[bytes] = []
        self.status = 0  # until the head is whole
        self.headers: dict[bytes, list[bytes]] = {}
        self.head_at = 0.0
        self.pieces: list[bytes] = []
        self.flag: str | None = None
        self.is_undecodable = self.only_browsers_decode = False
        self._has_stopped = False
        self._limit = limit
        self._limit_for = limit_for
        self._size = self._wire_size = 0
        self._decoder: Decoder | None = None
        self._length_to_enforce: int | None = None

    def read_head(self) -> bool:
        """Whether the final head has come. Interim responses and trailers are passed over."""
        if self.status:
            return True
        status, headers, spaced = 0, dict[bytes, list[bytes]](), []
        for line in self.lines:
            name, colon, value = line.partition(b":")
            if not status:
                code = line.partition(b" ")[2].lstrip()[:3]
                status, headers = int(code) if code.isdigit() else 200, {}
            elif colon:
                if name.endswith((b" ", b"\t")):
                    spaced.append(name := name.rstrip().title())
                headers.setdefault(name.title(), []).append(value.strip())
            elif status >= 200 or status == 101:
                self.status, self.headers, self.head_at = status, headers, monotonic()
                self._prepare_for_body(spaced)
                return True
            else:
                status = 0
        return False

    def _prepare_for_body(self, spaced_names: list[bytes]) -> None:
        if encodings := self.headers.get(b"Content-Encoding"):
            self._decoder = Decoder.of(encodings)
        # libcurl overlooks `Name : value`, and any length beside a transfer encoding. It would then
        # read until the connection closes.
        codings = self.headers.get(b"Transfer-Encoding")
        if codings and b"chunked" in b"".join(codings).lower():
            self.is_undecodable = self.only_browsers_decode = b"Transfer-Encoding" in spaced_names
        elif codings or b"Content-Length" in spaced_names:
            self._length_to_enforce = self.length

    @property
    def length(self) -> int | None:
        value = self.headers.get(b"Content-Length", [b""])[-1]
        return int(value) if value.isdigit() and len(value) < 19 else None

    @property
    def media(self) -> str | None:
        values = self.headers.get(b"Content-Type")
        return media_type(values[-1].decode("utf-8", "replace")) if values else None

    @property
    def ends_early(self) -> bool:
        """Whether a body that libcurl took for whole is not."""
        if self._decoder:
            return self._wire_size > 0 and not self._decoder.is_finished
        return self._wire_size < (self._length_to_enforce or 0) and self._wire_size > 0

    def break_off(self, error: pycurl.error) -> None:
        """The transfer ended in an error, which matters unless we had all that we wanted."""
        ends_at_close = self.lines[0].startswith(b"HTTP/1") and not (
            b"Content-Length" in self.headers or b"Transfer-Encoding" in self.headers
        )
        # Many servers close TLS without its goodbye, and browsers take that as the body's end.
        if not self._has_stopped and not (ends_at_close and "eof" in error.args[1].lower()):
            self.flag = TIMED_OUT if error.args[0] == pycurl.E_OPERATION_TIMEDOUT else TRUNCATED

    def on_body(self, data: bytes) -> int | None:
        if not self.status:
            self.read_head()
        if (length := self._length_to_enforce) is not None:
            data = data[: length - self._wire_size]
        self._wire_size += len(data)
        try:
            if self.is_undecodable:
                raise Undecodable
            for piece in self._decoder.feed(data) if self._decoder else (data,):
                if flag := self._take(piece):
                    self.flag = flag
                    break
        except Undecodable:
            self.is_undecodable = True
        self._has_stopped = bool(self.flag) or self.is_undecodable or self._wire_size == length
        return STOP if self._has_stopped else None

    def _take(self, piece: bytes) -> str | None:
        self.pieces.append(piece)
        self._size += len(piece)
        if self._limit_for and self._size >= SNIFFED_BYTES:
            limit, self._limit_for = self._limit_for(self.media, b"".join(self.pieces)), None
            if not limit and not 0 < (self.length or 0) <= _DRAINED_BYTES:
                return UNREAD
            self._limit = limit or self._limit
        if self._size > self._limit:
            self.pieces[:] = [b"".join(self.pieces)[: self._limit]]
            return TOO_LARGE
        return TOO_LARGE if self._decoder and self._decoder.inner_bytes > self._limit else None
