import csv
import gzip
import json
import random
import re
import shutil
import subprocess
import sys
from ast import literal_eval
from pathlib import Path

import duckdb
import networkx
import pytest
from lxml import etree
from warcio.archiveiterator import ArchiveIterator

from crawlproj.analysis.exports.tables import COLUMNS
from crawlproj.store.ids import guid
from tests.support.servers import Reply, html, redirect
from tests.support.stored import HOSTILE, SITE, link, page, store, store_application

ODD = "/odd?a=1&b=\\"
EDGES = {(SITE + "/", SITE + "/a"), (SITE + "/", SITE + ODD), (SITE + "/a", SITE + "/")}


@pytest.fixture
def small(crawl):
    store(
        crawl,
        [
            page(
                "/",
                link("/a", HOSTILE),
                ODD,
                "http://outside.test/",
                "/gone",
                title=HOSTILE,
                price=3,
            ),
            page("/a", "/", last_modified="Tue, 15 Nov 1994 12:45:26 GMT"),
            page(ODD),
            page("/gone", "/", gone=True),
        ],
    )
    return crawl


def export(crawl, format, *more, name="out", status=0):
    crawl.command("export", crawl.name, "--format", format, "-o", name, *more, status=status)
    return crawl.folder / name


def test_jsonl_and_csv(small):
    rows = [json.loads(line) for line in export(small, "jsonl").read_text().splitlines()]
    assert (len(rows), rows[0]["title"], rows[0]["price"], rows[0]["_id"]) == (
        3,
        HOSTILE,
        3,
        guid(SITE + "/").hex(),
    )
    path = export(small, "csv", name="pages.csv")
    assert duckdb.sql(f"select count(*), round(sum(pagerank), 6) from '{path}'").fetchall() == [
        (3, 1)
    ]
    export(small, "csv", "--table", "links", name="-")
    links = list(csv.DictReader(small.out.splitlines()))
    assert len(links) == 5 and links[0]["text"].startswith("'=cmd") and "\x1b" not in small.out


def test_duckdb_joins_the_parquet_tables(small):
    folder = export(small, "parquet")
    joined = duckdb.sql(
        f"select source, url from '{folder}/links.parquet' join '{folder}/pages.parquet' on target = url"
    )
    assert set(joined.fetchall()) == EDGES
    assert duckdb.sql(
        f"select title, inlinks from '{folder}/pages.parquet' where depth = 0"
    ).fetchall() == [(HOSTILE, 1)]


def test_extracted_and_own_fields_are_columns(crawl):
    own = {"price": 3, "tags": ["a", {"b": 1}], "a.b": True, "=odd": "x"}
    found = {"names": ["-1"], "sizes": ["S", "M"]}
    first = page("/", extracted=found, markdown="# A\n\ntext", **own)
    store(crawl, [first, page("/a", price=2.5)], extract="names=h1;sizes=li", text="true")
    rows = list(csv.DictReader(export(crawl, "csv").open(newline="")))
    added = dict(list(rows[0].items())[len(COLUMNS["pages"]) :])
    assert added == {
        "'=odd": "x",
        "a.b": "True",
        "price": "3",
        "tags": '["a", {"b": 1}]',
        "names": "'-1",
        "sizes": '["S", "M"]',
        "markdown": "# A\n\ntext",
    }
    path = export(crawl, "parquet", "--table", "pages", name="pages.parquet")
    assert duckdb.sql(f"select price, names, sizes from '{path}'").fetchall() == [
        (3.0, ["-1"], ["S", "M"]),
        (2.5, None, None),
    ]
    crawl.db.pages.update_one({}, {"$set": {"sizes": 1}})
    export(crawl, "csv", status=2)
    assert "'sizes', which is already a column" in crawl.err


def test_documents_are_a_table(crawl):
    store(crawl, [page("/")], "harvest", profile="xquery")
    error = {"message": "expected )", "line": 2, "column": 4}
    document = {"kind": "file", "valid": False, "urls": [SITE + "/"], "text": "(1,\n  2"}
    crawl.db.documents.insert_one({"_id": guid("text"), "error": error, **document})
    path = export(crawl, "parquet") / "documents.parquet"
    assert duckdb.sql(f"select error, line, urls, text from '{path}'").fetchall() == [
        ("expected )", 2, [SITE + "/"], "(1,\n  2")
    ]


def test_markdown_mirrors_the_site_in_safe_names(crawl):
    names = {
        "/": "index.md",
        "/guide/": "guide/index.md",
        "/guide/start.html": "guide/start.md",
        "/guide.md/a": "guide_md/a.md",
        "/guide": "guide.md",
        "/caf%C3%A9?p=1": "café-p=1.md",
        "/..%2F..%2Fup//%1B/NUL.txt": "_._.._up/_/_/_NUL.txt.md",
    }
    alike = ["/index.html", "/Guide/", "/" + "long" * 200, "/" + "long" * 201, "/deep" * 400]
    title = f"{HOSTILE}\n---\x85\u2028é"
    store(crawl, [page(path, title=title, markdown=f"# {path}") for path in [*names, *alike]])
    folder, found = export(crawl, "markdown") / "site.test", {}
    for file in crawl.folder.rglob("*.md"):
        _, front, text = file.read_text().split("---\n")
        facts = {name: literal_eval(value) for name, value in re.findall(r"(\w+): (.*)\n", front)}
        assert facts["title"] == title and front.replace("\n", "").isprintable()
        assert facts["url"] == SITE + text.strip("# \n")
        found[text.strip("# \n")] = re.sub(r"~\w+", "", str(file.relative_to(folder))).lower()
        assert len(file.name.encode()) < 255
    assert found.keys() == {*names, *alike}
    assert {path: found[path] for path in names} == {path: n.lower() for path, n in names.items()}
    assert (folder / "index.md").read_text().endswith("# /\n")
    assert len({str(file).lower() for file in folder.rglob("*.md")}) == len(found)


def test_networkx_reads_graphml(small):
    graph = networkx.read_graphml(export(small, "graphml"))
    assert set(graph.edges) == EDGES and "</script><img" in graph.nodes[SITE + "/"]["title"]
    assert sum(rank for _, rank in graph.nodes(data="pagerank")) == pytest.approx(1)


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_reads_dot(small):
    small.db.pages.insert_one(page("/" + "long" * 5000))
    drawn = subprocess.run(
        ["dot", "-Tplain", export(small, "dot")], capture_output=True, text=True, check=True
    )
    kinds = [line.partition(" ")[0] for line in drawn.stdout.splitlines()]
    assert (kinds.count("node"), kinds.count("edge"), drawn.stderr) == (4, 3, "")


def test_states_are_exported(crawl):
    store_application(crawl)
    graph = networkx.read_graphml(export(crawl, "graphml"))
    assert (len(graph), graph.size(), graph.nodes[guid("home").hex()]["initial"]) == (4, 6, True)
    folder = export(crawl, "parquet", name="tables")
    joined = f"select title from '{folder}/transitions.parquet' t join '{folder}/states.parquet' s on target = s.id where t.text = 'Menu'"
    assert duckdb.sql(joined).fetchall() == [("menu",)]


def texts(path, tag="loc"):
    return [
        node.text
        for node in etree.parse(path).iter(f"{{http://www.sitemaps.org/schemas/sitemap/0.9}}{tag}")
    ]


def test_a_sitemap_has_the_indexable_pages(small):
    unfit = [
        {"noindex": True},
        {"canonical": SITE + "/"},
        {"status": 404},
        {"check_only": True},
        {"content_type": "image/png"},
    ]
    small.db.pages.insert_many(page(f"/{number}", **fields) for number, fields in enumerate(unfit))
    path = export(small, "sitemap")
    assert texts(path) == [SITE + "/", SITE + "/a", SITE + ODD]
    assert texts(path, "lastmod") == ["1994-11-15T12:45:26+00:00"]


def test_a_large_sitemap_is_split(crawl):
    store(crawl, [page(f"/{number}") for number in range(50_001)])
    assert texts(export(crawl, "sitemap", name="map.xml")) == [
        f"{SITE}/map-1.xml",
        f"{SITE}/map-2.xml",
    ]
    assert [len(texts(crawl.folder / name)) for name in ("map-1.xml", "map-2.xml")] == [50_000, 1]


@pytest.mark.parametrize("name", ["site.warc", "site.warc.gz"])
def test_warcio_accepts_the_archive(crawl, serve, name):
    home, large = (
        html("/packed", "/moved", "/large", "/missing"),
        random.Random(1).randbytes(9_000_000),
    )
    site = serve(
        {
            "/": home,
            "/packed": Reply(gzip.compress(b"<p>packed"), headers={"Content-Encoding": "gzip"}),
            "/moved": redirect("/"),
            "/large": Reply(large, type="application/octet-stream"),
        }
    ).url
    crawl(site, bodies="true")
    path = export(crawl, "warc", name=name)
    checked = subprocess.run(
        [Path(sys.executable).with_name("warcio"), "check", "-v", path],
        capture_output=True,
        text=True,
        check=True,
    )
    assert checked.stdout.count("digest pass") == 6
    with path.open("rb") as file:
        found = {
            record.rec_headers["WARC-Target-URI"].removeprefix(site): (
                record.http_headers.get_statuscode(),
                record.content_stream().read(),
            )
            for record in ArchiveIterator(file)
            if record.rec_type == "response" and record.rec_headers.protocol == "WARC/1.1"
        }
    assert found == {
        "/": ("200", home.encode()),
        "/packed": ("200", b"<p>packed"),
        "/moved": ("302", b""),
        "/large": ("200", large),
        "/missing": ("404", b"not found"),
    }


def test_a_failed_export_keeps_the_old_file(small):
    (small.folder / "out").write_text("precious")
    assert export(small, "warc", status=2).read_text() == "precious" and "bodies=true" in small.err
    assert export(small, "parquet", status=2).read_text() == "precious"
    assert [path.name for path in small.folder.iterdir()] == ["out"]
