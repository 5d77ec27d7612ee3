"""Undoes `Content-Encoding` as a body arrives, in pieces small enough to stop a bomb early.

libcurl could decode too, but it takes a stream that stops halfway for a whole one, and fails on
an encoding that it does not know and on text after the stream, both of which browsers pass over.
"""

import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from typing import Protocol

import brotli

ACCEPTED_ENCODINGS = "gzip, deflate, br, zstd"
_PIECE_BYTES = 256 * 1024
_MAX_LAYERS = 5
_MAX_GZIP_HEADER_BYTES = 128 * 1024
_ZSTD_WINDOW_BITS = 23  # RFC 9659


class Undecodable(Exception):
    """The body is not in the encoding that its header names."""


class _Layer(Protocol):
    @property
    def is_finished(self) -> bool: ...

    def feed(self, data: bytes) -> Iterator[bytes]: ...


def _gzip_header_size(start: bytes) -> int | None:
    """None until all of the header has come (RFC 1952)."""
    if not b"\x1f\x8b\x08".startswith(start[:3]) or len(start) > _MAX_GZIP_HEADER_BYTES:
        raise Undecodable
    if len(start) < 12:
        return None
    flags, size = start[3], 10
    if flags & 4:  # an extra field
        size += 2 + int.from_bytes(start[10:12], "little")
    for text in (8, 16):  # a file name and a comment
        if flags & text and not (size := start.find(b"\0", size) + 1):
            return None
    size += flags & 2  # a checksum of two bytes
    return size if size <= len(start) else None


def _zlib_header_size(start: bytes) -> int | None:
    """Servers send `deflate` both with the header of RFC 1950 and without."""
    if len(start) < 2:
        return None
    return 2 if start[0] & 15 == 8 and int.from_bytes(start[:2]) % 31 == 0 else 0


class _Deflate:
    """Skips the header itself, so that it can ignore the checksum and the rest, as browsers do."""

    def __init__(self, header_size: Callable[[bytes], int | None]) -> None:
        self._header_size = header_size
        self._start: bytes | None = b""
        self._stream = zlib.decompressobj(-zlib.MAX_WBITS)

    @property
    def is_finished(self) -> bool:
        return self._stream.eof

    def feed(self, data: bytes) -> Iterator[bytes]:
        if self._start is not None:
            self._start += data
            if (size := self._header_size(self._start)) is None:
                return
            data, self._start = self._start[size:], None
        while not self._stream.eof and (piece := self._stream.decompress(data, _PIECE_BYTES)):
            yield piece
            data = self._stream.unconsumed_tail


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    @property
    def is_finished(self) -> bool:
        return bool(self._stream.is_finished())

    def feed(self, data: bytes) -> Iterator[bytes]:
        while not self.is_finished and (
            piece := self._stream.process(data, output_buffer_limit=_PIECE_BYTES)
        ):
            yield piece
            data = b""


class _Zstd:
    def __init__(self) -> None:
        self._frame = self._next_frame()

    @staticmethod
    def _next_frame() -> zstd.ZstdDecompressor:
        largest_window = zstd.DecompressionParameter.window_log_max
        return zstd.ZstdDecompressor(options={largest_window: _ZSTD_WINDOW_BITS})

    @property
    def is_finished(self) -> bool:
        return self._frame.eof

    def feed(self, data: bytes) -> Iterator[bytes]:
        while data or not (self._frame.eof or self._frame.needs_input):
            if self._frame.eof:
                self._frame = self._next_frame()
            yield self._frame.decompress(data, _PIECE_BYTES)
            data = self._frame.unused_data if self._frame.eof else b""


_LAYERS: dict[bytes, Callable[[], _Layer]] = {
    b"gzip": lambda: _Deflate(_gzip_header_size),
    b"x-gzip": lambda: _Deflate(_gzip_header_size),
    b"deflate": lambda: _Deflate(_zlib_header_size),
    b"br": _Brotli,
    b"zstd": _Zstd,
}


class Decoder:
    def __init__(self, names: list[bytes]) -> None:
        self._layers = [_LAYERS[name]() for name in reversed(names[: _MAX_LAYERS + 1])]
        self.inner_bytes = 0  # what passed between layers, where a bomb can hide too

    @classmethod
    def of(cls, header_values: list[bytes]) -> Decoder | None:
        """Browsers decode nothing if any name is unknown to them, such as `none` or `utf-8`."""
        names = [name.strip() for name in b",".join(header_values).lower().split(b",")]
        return cls(names) if all(name in _LAYERS for name in names) else None

    @property
    def is_finished(self) -> bool:
        return self._layers[-1].is_finished

    def feed(self, data: bytes) -> Iterator[bytes]:
        """The decoded pieces. Some are empty, to let the caller look at `inner_bytes`."""
        if len(self._layers) > _MAX_LAYERS:
            raise Undecodable
        try:
            yield from self._feed(0, data)
        except zlib.error, brotli.error, zstd.ZstdError:
            raise Undecodable from None

    def _feed(self, depth: int, data: bytes) -> Iterator[bytes]:
        for piece in self._layers[depth].feed(data):
            if depth + 1 == len(self._layers):
                yield piece
            else:
                self.inner_bytes += len(piece)
                yield from self._feed(depth + 1, piece)
                yield b""
