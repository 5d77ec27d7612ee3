import gzip
import random
import zlib
from compression import zstd

import brotli
import pytest

from crawlproj.fetch.reception import STOP, TOO_LARGE, Reception

COMPRESSORS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
}


def receive(names, wire, limit=10**7, piece=16384):
    reception = Reception(limit)
    reception.lines += [b"HTTP/1.1 200 OK\r\n", f"Content-Encoding: {names}\r\n".encode(), b"\r\n"]
    for start in range(0, len(wire), piece):
        if reception.on_body(wire[start : start + piece]) == STOP:
            break
    return reception


@pytest.mark.parametrize("seed", range(40))
def test_any_layers_in_any_pieces_give_the_body_and_half_of_them_is_noticed(seed):
    chance = random.Random(seed)
    names = chance.choices(list(COMPRESSORS), k=chance.randint(1, 3))
    wire = body = chance.randbytes(2000) + b"<p>text" * chance.choice([0, 10, 150_000])
    for name in names:
        wire = COMPRESSORS[name](wire)
    whole = receive(", ".join(names), wire, piece=chance.choice([1, 7, 16384]))
    assert (b"".join(whole.pieces), whole.ends_early) == (body, False)
    half = receive(", ".join(names), wire[:1000])
    assert half.ends_early and body.startswith(b"".join(half.pieces))


@pytest.mark.parametrize("name", COMPRESSORS)
def test_a_bomb_stops_at_the_limit(name):
    reception = receive(name, COMPRESSORS[name](bytes(5_000_000)), limit=100_000)
    assert (reception.flag, len(b"".join(reception.pieces))) == (TOO_LARGE, 100_000)


def test_a_bomb_that_decodes_to_nothing_stops_too():
    empty_blocks = b"\0\0\0\xff\xff" * 1_000_000
    assert receive("deflate, gzip", gzip.compress(empty_blocks), limit=100_000).flag == TOO_LARGE
    assert receive(", ".join(["gzip"] * 1000), gzip.compress(b"")).is_undecodable
