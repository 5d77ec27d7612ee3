"""`scrapy xquery`, as a user runs it."""

import pytest
from lxml import etree

from crawlproj.xquery.parser import parse
from crawlproj.xquery.sources import read_program

PROGRAM = 'for $café in doc("a.xml")//b\nreturn <meta charset="koi8-r">é\n{ $café }</meta>\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "iso-8859-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_how_a_file_was_saved_does_not_matter(tmp_path, encoding, newline):
    text = f'xquery version "1.0" encoding "{encoding}";\n{PROGRAM}'
    (tmp_path / "a").write_text(text, encoding, newline=newline)
    assert etree.tostring(parse(read_program(tmp_path / "a"))) == etree.tostring(parse(text))
