"""Responses as real servers get them wrong, byte for byte, for the crawler and Chromium to read."""

import gzip
import io
import random
import zlib
from compression import zstd
from dataclasses import dataclass

import brotli

_FILLER = random.Random(1).randbytes(30_000).hex().encode()
PAGE = (
    b"<!doctype html><title>Page</title><a href=/to/first>1</a><!--%s--><a href=/to/last>2</a>"
    % _FILLER
)
GZIP, BROTLI, ZSTD = gzip.compress(PAGE), brotli.compress(PAGE, quality=4), zstd.compress(PAGE)
HALF = len(PAGE) // 2
LENGTH = f"Content-Length: {len(PAGE)}"
CHUNKED = "Transfer-Encoding: chunked"
HTML = "Content-Type: text/html"


@dataclass
class Raw:
    data: bytes
    closes: bool = True  # else the reader must find the end by itself


def raw(*lines, body=PAGE, status="HTTP/1.1 200 OK", end="\r\n", closes=True):
    return Raw(end.join([status, *lines, "", ""]).encode("latin-1") + body, closes)


def whole(*lines, body=PAGE, **how):
    return raw(HTML, f"Content-Length: {len(body)}", *lines, body=body, closes=False, **how)


def encoded(name, body):
    return whole(f"Content-Encoding: {name}", body=body)


def chunks(body=PAGE, size=5000, form=b"%x\r\n", last=b"0\r\n\r\n"):
    parts = (body[start : start + size] for start in range(0, len(body), size))
    return b"".join(form % len(part) + part + b"\r\n" for part in parts) + last


def chunked(body, *lines, closes=False):
    return raw(HTML, CHUNKED, *lines, body=body, closes=closes)


def moved(*lines, body=b"", status=302, to="/target"):
    return whole(f"Location: {to}", *lines, body=body, status=f"HTTP/1.1 {status} Moved")


def _gzip_with_a_name():
    with gzip.GzipFile("page.html", "wb", fileobj=(buffer := io.BytesIO())) as file:
        file.write(PAGE)
    return buffer.getvalue()


ENCODINGS = {
    "gzip": encoded("gzip", GZIP),
    "x-gzip": encoded("x-gzip", GZIP),
    "gzip in capitals": encoded("GZIP", GZIP),
    "gzip twice": encoded("gzip, gzip", gzip.compress(GZIP)),
    "gzip twice in two headers": whole(*["Content-Encoding: gzip"] * 2, body=gzip.compress(GZIP)),
    "gzip once in two headers": whole(*["Content-Encoding: gzip"] * 2, body=GZIP),
    "gzip with a file name": encoded("gzip", _gzip_with_a_name()),
    "gzip with an extra field": encoded(
        "gzip", GZIP[:3] + b"\4" + GZIP[4:10] + b"\2\0ab" + GZIP[10:]
    ),
    "gzip and then text": encoded("gzip", GZIP + b"\n<!-- served from the cache -->"),
    "gzip and then zeros": encoded("gzip", GZIP + bytes(100)),
    "gzip in two members": encoded("gzip", gzip.compress(PAGE[:HALF]) + gzip.compress(PAGE[HALF:])),
    "gzip without its checksum": encoded("gzip", GZIP[:-8]),
    "gzip with a wrong checksum": encoded("gzip", GZIP[:-8] + bytes(8)),
    "gzip that stops halfway": encoded("gzip", GZIP[: len(GZIP) // 2]),
    "gzip after a blank line": encoded("gzip", b"\n" + GZIP),
    "gzip that is plain": encoded("gzip", PAGE),
    "gzip that is empty": encoded("gzip", b""),
    "gzip in tiny chunks": chunked(chunks(GZIP, 7), "Content-Encoding: gzip"),
    "gzip until the close": raw(HTML, "Content-Encoding: gzip", body=GZIP),
    "deflate": encoded("deflate", zlib.compress(PAGE)),
    "deflate without a header": encoded("deflate", zlib.compress(PAGE, wbits=-15)),
    "deflate and then text": encoded("deflate", zlib.compress(PAGE) + b"text"),
    "brotli": encoded("br", BROTLI),
    "brotli over gzip": encoded("gzip, br", brotli.compress(GZIP, quality=1)),
    "brotli and then text": encoded("br", BROTLI + b"text"),
    "brotli that is plain": encoded("br", PAGE),
    "zstd": encoded("zstd", ZSTD),
    "zstd in two frames": encoded("zstd", zstd.compress(PAGE[:HALF]) + zstd.compress(PAGE[HALF:])),
    "zstd that is plain": encoded("zstd", PAGE),
    "identity": encoded("identity", PAGE),
    "an encoding named none": encoded("none", PAGE),
    "a charset for an encoding": encoded("UTF-8", PAGE),
    "an empty encoding": encoded("", PAGE),
    "gzip and a comma": encoded("gzip,", GZIP),
    "gzip and identity": encoded("gzip, identity", GZIP),
}

FRAMING = {
    "a length": whole(),
    "no length": raw(HTML),
    "a repeated length": whole(LENGTH),
    "a length twice in one header": raw(HTML, f"{LENGTH}, {len(PAGE)}"),
    "two different lengths": raw(HTML, LENGTH, "Content-Length: 100"),
    "a body longer than its length": raw(HTML, f"Content-Length: {HALF}", closes=False),
    "a body shorter than its length": raw(HTML, LENGTH, body=PAGE[:HALF]),
    "a length with leading zeros": raw(HTML, f"Content-Length: 000{len(PAGE)}", closes=False),
    "a length that is no number": raw(HTML, "Content-Length: unknown"),
    "a negative length": raw(HTML, "Content-Length: -1"),
    "an empty length": raw(HTML, "Content-Length:"),
    "chunks": chunked(chunks()),
    "chunks and a length": chunked(chunks(), "Content-Length: 10"),
    "a length and chunks": raw(HTML, "Content-Length: 10", CHUNKED, body=chunks(), closes=False),
    "chunks declared twice": chunked(chunks(), CHUNKED),
    "chunks in capitals": raw(HTML, CHUNKED.upper(), body=chunks(form=b"%X\r\n"), closes=False),
    "chunks with extensions": chunked(chunks(form=b"%x;name=value\r\n")),
    "chunks with padded sizes": chunked(chunks(form=b"%08x  \r\n")),
    "chunks with bare line feeds": chunked(chunks().replace(b"\r\n", b"\n")),
    "chunks with a trailer": chunked(chunks(last=b"0\r\nContent-Type: image/png\r\n\r\n")),
    "chunks without the last": chunked(chunks(last=b""), closes=True),
    "chunks and then text": chunked(chunks() + b"text"),
    "chunks that are plain": chunked(PAGE, closes=True),
    "a transfer encoding named identity": whole("Transfer-Encoding: identity"),
    "an unknown transfer encoding": whole("Transfer-Encoding: none"),
}

HEADS = {
    "HTTP 1.0": raw(HTML, status="HTTP/1.0 200 OK"),
    "no reason phrase": whole(status="HTTP/1.1 200"),
    "a reason in Latin-1": whole(status="HTTP/1.1 200 Tr\xe8s bien"),
    "two spaces before the status": whole(status="HTTP/1.1  200 OK"),
    "a status line in lower case": whole(status="http/1.1 200 ok"),
    "a blank line before the status": whole(status="\r\nHTTP/1.1 200 OK"),
    "status 203": whole(status="HTTP/1.1 203 Cached"),
    "status 299": whole(status="HTTP/1.1 299 Odd"),
    "no head": Raw(PAGE),
    "nothing": Raw(b""),
    "a 100 first": whole(status="HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK"),
    "early hints": whole(
        status="HTTP/1.1 103 Hints\r\nContent-Encoding: br\r\n\r\nHTTP/1.1 200 OK"
    ),
    "bare line feeds": whole(end="\n"),
    "a space before a colon": whole("X-Name : value"),
    "a space before the type's colon": raw("Content-Type : text/html", LENGTH),
    "a space before the length's colon": raw(HTML, LENGTH.replace(":", " :"), closes=False),
    "a space before the encoding's colon": whole("Content-Encoding : gzip", body=GZIP),
    "a space before the chunks' colon": raw(HTML, CHUNKED.replace(":", " :"), body=chunks()),
    "no space after a colon": raw("content-type:text/html", LENGTH.replace(" ", ""), closes=False),
    "a space within a name": whole("Cache Control: none"),
    "an empty name": whole(": value"),
    "a folded header": whole("Content-Encoding:", " gzip", body=GZIP),
    "a line without a colon": whole("Warning in header.php on line 3"),
    "a value in Latin-1": whole("X-Author: Ren\xe9"),
    "a control character in a value": whole("X-Name: a\x01b"),
    "a carriage return in a value": whole("X-Name: a\rb"),
    "a null in a value": whole("X-Name: a\0b"),
    "a thousand headers": whole(*(f"X-{number}: value" for number in range(1000))),
    "a header of 90 KB": whole("Content-Security-Policy-Report-Only: " + "a" * 90_000),
    "no type": raw(LENGTH),
    "a type in capitals": raw("CONTENT-TYPE: TEXT/HTML; CHARSET=UTF-8"),
    "two types": raw("Content-Type: text/plain", HTML),
    "a type twice in one header": raw(f"{HTML}, text/html"),
}

REDIRECTS = {
    **{f"a {status}": moved(status=status) for status in (301, 302, 303, 307, 308)},
    "a redirect with a mislabelled body": moved("Content-Encoding: gzip", body=b"Moved"),
    "a redirect with half a body": raw(
        "Location: /target", LENGTH, body=b"Moved", status="HTTP/1.1 302 X"
    ),
    "a redirect with broken chunks": raw(
        "Location: /target", CHUNKED, body=b"Moved", status="HTTP/1.1 302 X"
    ),
    "a repeated location": moved("Location: /target"),
    "a location with spaces around it": moved(to="  /target  "),
    "a location in UTF-8": moved(to="/target?caf\xc3\xa9"),
    "a location on a 200": whole("Location: /target"),
}

RESPONSES = ENCODINGS | FRAMING | HEADS | REDIRECTS

# Each is set by www.SITE/in/set, which redirects to a page that shows the cookies sent to it.
COOKIES = {
    "a plain cookie": (["a=1"], "www.SITE/in/show"),
    "a quoted value": (['a="a b\\073c"'], "www.SITE/in/show"),
    "odd characters": (['a={"b":[1, 2]}', "c[d]=e=f", "$g=h"], "www.SITE/in/show"),
    "no name, and no value": (["token", "b="], "www.SITE/in/show"),
    "spaces": (["  a  =  b c  ;  Path = /  "], "www.SITE/show"),
    "names of attributes": (["path=1", "expires=2"], "www.SITE/in/show"),
    "a domain, at a sibling": (["a=1; Domain=SITE; Path=/", "b=2; Path=/"], "shop.SITE/show"),
    "a dotted domain in capitals": (["a=1; DOMAIN=.SITE; Path=/"], "SITE/show"),
    "a host's own, at its subdomain": (["a=1", "b=2; Domain=www.SITE"], "sub.www.SITE/in/show"),
    "a domain of others": (["a=1; Domain=shop.SITE", "b=2; Domain=test"], "shop.SITE/in/show"),
    "the default path": (["a=1", "b=2; Path=in", "c=3; Path=/"], "www.SITE/show"),
    "a path's boundary": (["a=1; Path=/in", "b=2; Path=/inner", "c=3; Path=/inner/"], "www.SITE/inner/show"),
    "one name on two paths": (["a=1; Path=/", "a=2; Path=/in"], "www.SITE/in/show"),
    "a replacement": (["a=1", "a=2"], "www.SITE/in/show"),
    "deletions": (["a=1", "b=2", "c=3", "a=; Max-Age=0", "b=; Expires=Thu, 01-Jan-70 00:00:01 GMT"], "www.SITE/in/show"),
    "an age over a date": (["a=1; Max-Age=60; Expires=1 Jan 2001 00:00:00"], "www.SITE/in/show"),
    "odd dates": (["a=1; Expires=never", "b=2; Expires=Sun Nov  6 08:49:37 1994", "c=3; Max-Age=soon"], "www.SITE/in/show"),
    "secure without TLS": (["a=1; Secure", "__Host-b=2; Path=/", "c=3; HttpOnly"], "www.SITE/in/show"),
    "an oversized cookie": ([f"a={'x' * 4096}", "b=2"], "www.SITE/in/show"),
}  # fmt: skip
