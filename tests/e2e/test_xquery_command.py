"""`scrapy xquery`, as a user runs it."""

import json
import os
import subprocess

import pytest
from lxml import etree

from benchmarks.harness import ROOT, SCRAPY
from tests.support.servers import html
from tests.support.warm_start import WARM

PROGRAM = 'for $café in doc("a.xml")//b\nreturn <meta charset="koi8-r">é\n{ $café }</meta>\n'


@pytest.fixture
def xquery(tmp_path):
    """Runs in a folder with a small corpus, and sees that MongoDB was never started."""
    (tmp_path / "corpus" / "deeper").mkdir(parents=True)
    files = {"a.xq": PROGRAM, "deeper/b.XQM": "1 + 2", "c.xqy": "1 +\n)", "notes.txt": "3"}
    for name, text in files.items():
        (tmp_path / "corpus" / name).write_text(text, "utf-8")
    env = {
        **os.environ,
        "CRAWL_DATA_DIR": str(tmp_path / "data"),
        "SCRAPY_SETTINGS_MODULE": "crawlproj.settings",
        "PYTHONPATH": str(ROOT),
    }

    def run(*arguments, status=0):
        command = [SCRAPY, "xquery", *arguments]
        done = WARM.run(command, tmp_path, env, 120) or subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        assert len(done.stderr.splitlines()) == bool(status), done.stderr
        return done.stderr if status else done.stdout

    yield run
    assert not (tmp_path / "data").exists()


def test_parse_prints_xml_in_which_text_stays_text(xquery, tmp_path):
    (tmp_path / "a").write_text("'</Literal>]]>&amp;\x9b2J\u202e&#13;&#27;é'", "utf-8")
    output = xquery("parse", "a")
    assert not {"\x9b", "\u202e", "\r", "\x1b"} & set(output)
    tree = etree.fromstring(output)
    assert tree.get("dialect") == "XQuery 1.0"
    assert tree.findtext(".//Literal") == "</Literal>]]>&\x9b2J\u202e\r&#27;é"


def test_parse_reports_an_error_with_its_place(xquery, tmp_path):
    assert "c.xqy: line 2, column 1: syntax error" in xquery("parse", "corpus/c.xqy", status=1)
    (tmp_path / "a").write_text("update delete $a")
    assert json.loads(xquery("parse", "a", "--json"))["dialect"] == "eXist"
    assert "line 1, column 8" in xquery("parse", "--strict", "a", status=1)
    (tmp_path / "a").write_text("1," * 3_000_000)
    assert "refused: the program has more than" in xquery("parse", "a", status=1)


def test_stats_of_a_folder(xquery):
    stats = json.loads(xquery("stats", "corpus", "--json"))
    assert (stats["programs"], stats["invalid"]) == (2, 1)
    assert stats["symbols"]["Literal"] == {"files": 2, "count": 3}
    rows = [line.split() for line in xquery("stats", "corpus").splitlines()]
    assert ["Literal", "2", "3"] in rows and ["fn:doc", "1", "1"] in rows


@pytest.mark.parametrize(
    ("xpath", "count", "files"),
    [
        ("//Literal[matches(., '^[0-9]$')]", 2, 1),
        ("count(/Module//Literal) div 2", 1.5, 2),
        ("some $call in //FunctionCall satisfies $call/@name = 'doc' or //doc", 1, 1),
    ],
)
def test_count(xquery, xpath, count, files):
    answer = json.loads(xquery("count", xpath, "corpus", "--json"))
    assert answer == {"count": count, "files": files, "programs": 2, "invalid": 1}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "expected parse FILE, or stats SOURCE, or count XPATH SOURCE"),
        (["count", "corpus"], "expected parse FILE"),
        (["parse", "missing.xq"], "cannot read missing.xq"),
        (["stats", "no/folder"], "cannot read no/folder"),
        (["stats", "corpus", "--strict"], "only to parse"),
        (["count", "//a[", "corpus"], "bad XPath"),
        (["count", "xs:integer(/Module/@dialect)", "corpus"], "the XPath failed"),
        (["count", "doc('corpus/a.xq')", "corpus"], "doc() is not available"),
        (["count", "fn:doc-available (: :) ('corpus')", "corpus"], "is not available"),
        (["count", "collection('corpus')", "corpus"], "is not available"),
        (["count", "unparsed-text('corpus/a.xq')", "corpus"], "bad XPath"),
    ],
)
def test_a_mistake_gets_one_line(xquery, arguments, message):
    assert message in xquery(*arguments, status=2)


def test_a_crawl_is_a_source(crawl, serve):
    crawl(serve({"/": html()}).url)
    crawl.command("xquery", "stats", crawl.name, status=2)
    assert "is not a harvest" in crawl.err
    crawl.command("drop", crawl.name)
    crawl(serve({"/": "no programs"}).url, spider="harvest", profile="xquery")
    assert json.loads(crawl.command("xquery", "stats", crawl.name, "--json"))["programs"] == 0
    texts = [f"{number} + 1" for number in range(120)] + ["1 +"]
    crawl.db.documents.insert_many(
        {"_id": bytes([number]) * 16, "kind": "file", "text": text, "valid": text != "1 +"}
        for number, text in enumerate(texts)
    )
    stats = json.loads(crawl.command("xquery", "stats", crawl.name[:-2], "--json"))
    assert (stats["programs"], stats["invalid"], stats["same_tree"]["distinct"]) == (120, 1, 120)
    table = crawl.command("xquery", "count", "//Literal", crawl.name)
    assert table.split() == ["count", "files", "programs", "invalid", "240", "120", "120", "1"]
    crawl.command("xquery", "stats", "no-such-crawl", status=2)
