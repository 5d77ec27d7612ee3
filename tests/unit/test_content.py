"""Encodings, types, compression and the limits on a response."""

import re

from w3lib.encoding import resolve_encoding

from crawlproj.web.text import decode
from tests.support.public_data import public_data

ENCODING_EXCEPTIONS = {
    "the library forgives a space after Content-Type": ["tests1.dat 11", "tests1.dat 12"],
    "it ignores a meta tag in a script or style": [f"tests1.dat {n}" for n in (54, 55, 56)],
    "it takes a meta tag that the end of the file cuts off": ["tests2.dat 4"],
}


def test_public_encoding_cases():
    wrong = []
    for file in sorted(public_data("encoding").glob("*.dat")):
        cases = re.findall(rb"#data\n(.*?)\n#encoding\n(\S+)", file.read_bytes(), re.DOTALL)
        for number, (body, label) in enumerate(cases):
            found, expected = decode(body)[0], resolve_encoding(label.decode())
            same_text = body.isascii() and (found, expected) == ("utf-8", "cp1252")
            if found != expected and not same_text:
                wrong.append(f"{file.name} {number}")
    assert wrong == [case for cases in ENCODING_EXCEPTIONS.values() for case in cases]
