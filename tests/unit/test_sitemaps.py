import json

import pytest

from crawlproj.web.sitemaps import read_sitemap
from tests.support.public_data import public_data
from tests.support.servers import html


def urlset(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def read(text):
    return read_sitemap(text.encode(), "http://h.test/sitemap.xml", 1 << 20)


def test_public_files():
    folder = public_data("sitemaps")
    expected = {
        name: case["urls"]
        for name, case in json.loads((folder / "expected.json").read_text()).items()
    }
    found = {
        name: len(read_sitemap((folder / name).read_bytes(), "http://h.test/", 1 << 24).urls)
        for name in expected
    }
    assert found == expected


def test_careless_xml():
    text = "\n  " + urlset(
        "http://h.test/?a=1&b=2", "http://h.test/?c=1&amp;d=2", "<![CDATA[ http://h.test/?e&f ]]>"
    )
    assert read(text[:-5]).urls == [
        "http://h.test/?a=1&b=2",
        "http://h.test/?c=1&d=2",
        "http://h.test/?e&f",
    ]


def test_entities_are_not_expanded(tmp_path):
    (tmp_path / "secret").write_text("secret")
    doctype = f'<!DOCTYPE urlset [<!ENTITY x SYSTEM "file://{tmp_path}/secret">]>'
    assert "secret" not in str(
        read(doctype + "<urlset><url><loc>http://h.test/&x;</loc></url></urlset>")
    )


@pytest.mark.parametrize("text", [html("/a"), "Not found", "<svg/>", ""])
def test_other_content_is_no_sitemap(text):
    assert read(text) is None
