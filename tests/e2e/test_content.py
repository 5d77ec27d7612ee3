"""Encodings, types, compression and the limits on a response."""

import gzip
import time
import zlib
from compression import zstd

import brotli
import pytest

from tests.support.servers import HANG_UP, Reply, html


def test_text_types_and_compression(crawl, serve):
    def page(name):
        return html(f"/from-{name}", title="Ünïcödé")

    def compressed(name, compress):
        return Reply(compress(page(name).encode()), headers={"Content-Encoding": name})

    replies = {
        "header": Reply(page("header").encode("cp1252"), type="text/html; charset=ISO-8859-1"),
        "meta": Reply(
            ("<meta charset=macintosh>" + page("meta")).encode("mac-roman"), type="text/html"
        ),
        "bom": Reply(page("bom").encode("utf-16"), type="text/html; charset=latin1"),
        "unknown": Reply(page("unknown"), type="text/html; charset=nonsense"),
        "untyped": Reply(page("untyped"), type=None),
        "mistyped": Reply(page("mistyped") + " " * 200_000, type="application/octet-stream"),
        "odd": Reply(
            page("odd"),
            headers={"X-Odd": b"\xff\xfe\x80", "ETag": b'"\xe9"', "Set-Cookie": b"a=\xff"},
        ),
        "panic": Reply(page("panic") + "<meta", type="text/html"),
        "gzip": compressed("gzip", gzip.compress),
        "deflate": compressed("deflate", zlib.compress),
        "br": compressed("br", brotli.compress),
        "zstd": compressed("zstd", zstd.compress),
    }
    server = serve({"/": html(*replies), **{f"/{name}": reply for name, reply in replies.items()}})
    pages = crawl(server.url).pages(server.url)
    assert {name: pages[f"/{name}"]["title"] for name in replies} == dict.fromkeys(
        replies, "Ünïcödé"
    )
    assert {pages[f"/from-{name}"]["status"] for name in replies} == {404}


def test_what_is_not_html_has_no_links(crawl, serve):
    files = {
        "/notes.txt": Reply("see <a href=/no>this</a>", type="text/plain"),
        "/fake": Reply(b"\x89PNG\0\0<a href=/no>"),
    }
    server = serve({"/": html(*files), **files})
    assert crawl(server.url).pages(server.url).keys() == {"/", *files}


def test_a_truncated_body_keeps_its_links_and_says_so(crawl, serve):
    whole = Reply(html("/early") + "x" * 500).encode()
    server = serve({"/": lambda hit: hit.connection.sendall(whole[:-400]) or HANG_UP})
    pages = crawl(server.url).pages(server.url)
    assert (pages["/"]["error"], pages.keys()) == ("the body was truncated", {"/", "/early"})


def test_a_binary_file_is_recorded_without_being_downloaded(crawl, serve):
    sent = []

    def film(hit):
        hit.connection.sendall(
            Reply(type="video/mp4", headers={"Content-Length": 1 << 32}).encode()
        )
        for _ in range(4096):
            hit.connection.sendall(bytes(1 << 20))
            sent.append(1)

    server = serve({"/": html("/film"), "/film": film})
    page = crawl(server.url).pages(server.url)["/film"]
    assert (page["status"], page["content_type"], page["size"], page["cut"]) == (
        200,
        "video/mp4",
        1 << 32,
        None,
    )
    assert len(sent) < 15


@pytest.fixture
def capped(crawl):
    """Crawls in 1.5 GB of address space and 60 s of processor time a process."""
    crawl.wrapper = ["sh", "-c", 'ulimit -v 1500000; ulimit -t 60; exec "$@"', "sh"]
    return crawl


@pytest.mark.parametrize("encoding", ["gzip", "br", "zstd"])
def test_a_compression_bomb_is_cut_at_the_size_limit(capped, serve, encoding):
    packer = {
        "gzip": zlib.compressobj(1, wbits=31),
        "br": brotli.Compressor(quality=1),
        "zstd": zstd.ZstdCompressor(),
    }[encoding]
    pack, finish = (
        (packer.process, packer.finish) if encoding == "br" else (packer.compress, packer.flush)
    )
    bomb = (
        pack(html("/early").encode())
        + b"".join(pack(b" " * (1 << 20)) for _ in range(1600))
        + finish()
    )
    server = serve(
        {"/": html("/bomb"), "/bomb": Reply(bomb, headers={"Content-Encoding": encoding})}
    )
    assert capped(server.url).field("cut", server.url) == {
        "/": None,
        "/bomb": "size",
        "/early": None,
    }


def test_the_size_limit_can_be_changed(crawl, serve):
    server = serve({"/": html("/early") + " " * 5000 + html("/late")})
    assert crawl(server.url, settings={"DOWNLOAD_MAXSIZE": 2000}).field("cut", server.url) == {
        "/": "size",
        "/early": None,
    }


def test_a_dripping_body_ends_at_the_time_limit(capped, serve):
    def drip(hit):
        hit.connection.sendall(Reply(html("/early"), headers={"Content-Length": 10**6}).encode())
        while True:
            time.sleep(0.1)
            hit.connection.sendall(b" ")

    server = serve({"/": drip})
    errors = capped(server.url, settings={"DOWNLOAD_TIMEOUT": 1, "RETRY_TIMES": 0}).field(
        "error", server.url
    )
    assert errors == {"/": "the body timed out", "/early": None}


@pytest.mark.parametrize(("length", "kept"), [(10, 50_000), (1500, 7000)])
def test_a_page_of_very_many_links_is_cut_and_stored(capped, serve, length, kept):
    count = min(200_000, 15_000_000 // length)
    server = serve({"/": html(*(f"/{n:0{length}}" for n in range(count)))})
    page = capped(server.url, depth=0).pages(server.url)["/"]
    assert page["cut"] == "links"
    assert kept <= len(page["links"]) <= 50_000


@pytest.mark.parametrize(
    ("hostile", "cut"),
    [
        ("<div>" * 100_000, None),
        ("<p>" + "".join(f"<b a={n}>" for n in range(400)) + "<p>x</p>" * 600_000, "nesting"),
        ("<i " + " ".join(f"a{n}" for n in range(300_000)) + ">", None),
    ],
    ids=["nesting", "cloned formatting", "attributes"],
)
def test_hostile_markup_costs_no_link(capped, serve, hostile, cut):
    server = serve({"/": html("/before") + hostile + html("/after")})
    assert capped(server.url).field("cut", server.url) == {
        "/": cut,
        "/before": None,
        "/after": None,
    }


def test_an_overlong_url_is_recorded_and_not_requested(capped, serve):
    long = "/" + "x" * 3000
    server = serve({"/": html(long)})
    assert capped(server.url).field("skipped", server.url) == {"/": None, long: "url_length"}
    assert (
        capped(server.url, settings={"URLLENGTH_LIMIT": 4000}).field("status", server.url)[long]
        == 404
    )
