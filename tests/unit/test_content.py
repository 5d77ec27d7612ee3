"""What a response's bytes mean: their encoding, and whether they are a bot check."""

import re

import pytest
from w3lib.encoding import resolve_encoding

from crawlproj.web.responses import is_challenge
from crawlproj.web.tree import codec_of, parse_html
from tests.support.public_data import public_data


def test_public_encoding_cases():
    cases = [
        case
        for file in sorted(public_data("encoding").glob("*.dat"))
        for case in re.findall(rb"#data\n(.*?)\n#encoding\n(\S+)", file.read_bytes(), re.DOTALL)
    ]
    assert len(cases) == 82
    assert [codec_of(parse_html(body, None).encoding) for body, _ in cases] == [
        resolve_encoding(label.decode()) for _, label in cases
    ]


@pytest.mark.parametrize(
    ("start", "codec", "content_type"),
    [
        ("", "utf-8", None),
        ("", "cp1251", "text/html"),
        ("<meta charset=utf-8>", "koi8-r", 'text/html; Charset="KOI8-R"'),
        ("<meta charset=koi8-r>", "koi8-r", "text/html; charset=nonsense"),
        ('<?xml version="1.0" encoding="iso-8859-5"?>', "iso-8859-5", "text/html"),
        ('<?xml version="1.0" encoding="utf-8"?><meta charset=koi8-r>', "koi8-r", None),
    ],
)
def test_declared_and_undeclared_encodings(start, codec, content_type):
    text = "Широкая электрификация южных губерний"
    assert parse_html(f"{start}<p>{text}".encode(codec), content_type).text == text


def test_a_source_file_that_quotes_a_bot_check_is_none():
    mark = b'<script id="anubis_challenge" type="application/json">'
    assert is_challenge(200, None, b"<!doctype html><html><head>" + mark)
    assert not is_challenge(200, None, b"package web\n" + mark)
