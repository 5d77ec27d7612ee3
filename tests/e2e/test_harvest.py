"""What a harvest keeps of files and pages, through the real command."""

import json
import re
import threading
from datetime import date, timedelta
from html import escape

import psutil
from playwright.sync_api import expect

from benchmarks.harvest_site import LISTINGS
from tests.support.apps import page
from tests.support.harvests import found, harvest, plain, pre, with_index
from tests.support.processes import wait_until
from tests.support.reports import browser_tab, in_own_thread, opened_report
from tests.support.servers import Reply, html, redirect

BROKEN = "for $b in //book\n  retrun $b"


def program(mark):
    return (
        f'for $b in //book[price < 30]\n\n\tlet $t :=  "{mark} &amp; größe"\n  return <a>{{$t}}</a>'
    )


def test_three_kinds_are_kept_apart(crawl, serve):
    template = f"<html><body><pre>{{ {program(7)} }}</pre><a href='/output'/></body></html>"
    expected = {
        "/a.xq": ("file", program(1), "application/octet-stream"),
        "/B.XQM?raw=1": ("file", program(2), "image/png"),
        "/by-type": ("file", program(3), "application/xquery"),
        "/sent-as-html.xq": ("file", program(4), "text/html"),
        "/untyped.xql": ("file", program(5), None),
        "/short.xq": ("file", 'concat("a", "b")', "text/plain"),
        "/writes-html.xq": ("file", template, "text/plain"),
        "/writes-html.txt": ("text", template.replace("7", "8"), "text/plain"),
        "/notes.txt": ("text", program(9), "text/plain"),
    }
    routes = {path: plain(text, type) for path, (_, text, type) in expected.items()}
    pages = {
        "/article": html() + pre(program(10)) + pre("SELECT * FROM books;"),
        "/viewer.xq": html("/from-viewer") + pre(program(11)),
        "/xhtml.xq": f"<html><body>{pre(program(12))}</body></html>",
        "/warning.xq": f"Warning: slow. <a href=/from-warning>on</a>{pre(program(13))}",
        "/mistyped.xq": plain(html() + pre(program(14))),
        "/drawn": page("<pre id=p></pre>", f"$('p').textContent = {json.dumps(program(15))}"),
    }
    others = {"/result.xq": "3 hits: <a href=/from-result>more</a>", "/photo.jpg": "", "/lost.xq": plain(program(0), status=404)}  # fmt: skip
    server = serve(with_index(routes | pages | others))
    harvest(crawl, server.url)
    assert found(crawl, server, "kind", "text", "valid") == {
        **{path: (kind, text, True) for path, (kind, text, _) in expected.items()},
        **{path: ("block", program(n), True) for n, path in enumerate(pages, 10)},
    }
    assert {"/from-viewer", "/from-warning", "/from-result"} <= server.paths.keys()
    assert not {"/output", "/photo.jpg"} & server.paths.keys()
    assert "15 documents: 15 valid, 0 invalid" in crawl.err


def test_a_block_is_the_text_that_a_reader_would_copy(crawl, serve):
    def rows(text, row):
        return "".join(row.format(n, escape(line)) for n, line in enumerate(text.split("\n"), 8))

    listings = [
        *LISTINGS.values(),
        lambda text: f"<pre>{rows(text, '<i class=z>{}</i>{}' + chr(10))}</pre>",
        lambda text: f"<pre>{rows(text, '{:03} | {}' + chr(10))}</pre>",
        lambda text: f"<div class=code>{rows(text, '<div><b class=ln>{}</b>{}</div> ')}</div>",
        lambda text: f"<pre class=line-numbers><button>Copy</button>{escape(text)}<!--x--></pre>",
        lambda text: "<pre>{}</pre>".format("".join(f"&#{ord(letter)};" for letter in text)),
        lambda text: f"<div class=code><h4>Listing 1</h4>{pre(text)}</div>",
    ]
    server = serve(with_index({f"/{n}": html() + show(program(n)) for n, show in enumerate(listings)}))  # fmt: skip
    harvest(crawl, server.url)
    texts = {path: text.rstrip("\n") for path, (text,) in found(crawl, server, "text").items()}
    assert texts == {f"/{n}": program(n) for n in range(len(listings))}


def test_trivial_texts_are_dropped_and_broken_programs_kept(crawl, serve):
    routes = {}
    trivial = ["hello", "42", "<p>hi</p>", "", " \n", "usr/bin", "<p>for $x in y</p>", "$a = f($b)"]
    for n, text in enumerate(trivial):
        routes |= {f"/{n}.xq": plain(text), f"/{n}.txt": plain(text), f"/{n}": html() + pre(text)}
    routes |= {
        "/binary.xq": plain(b"\0\1\2" + program(1).encode()),
        "/mention": html(text="Write <code>for $x in</code> first."),
        "/inline": html(text="Try <code>for $x in 1 to 3 return $x</code>."),
        "/broken.xq": plain(BROKEN),
        "/broken.txt": plain(f"(: one :)\r\n{BROKEN}"),
        "/broken": html() + LISTINGS["typed numbers"](f"{BROKEN}/title"),
    }
    server = serve(with_index(routes))
    harvest(crawl, server.url)
    error = {"message": "unexpected 'retrun'; expected 'return'", "line": 2, "column": 3}
    assert found(crawl, server, "valid", "error") == {
        "/inline": (True, None),
        "/broken.xq": (False, error),
        "/broken.txt": (False, error | {"line": 3}),
        "/broken": (False, error),
    }


def test_one_text_is_one_document_however_it_was_saved(crawl, serve):
    text = program("<meta charset='koi8-r'>")
    routes = {
        "/twice": html() + pre(text) + pre(f"\n\n{text}\n"),
        "/latin-1": plain((html() + pre(text)).encode("latin-1"), "text/html; charset=ISO-8859-1"),
        "/copy.txt": plain(text),
        "/utf-16.txt": plain(text.encode("utf-16")),
        "/bom.xq": plain(text.encode("utf-8-sig"), "text/plain; charset=ISO-8859-1"),
        "/utf-16le.xq": plain(text.encode("utf-16"), "application/octet-stream"),
        "/utf-16be.xq": plain(f"\ufeff{text}".encode("utf-16-be"), "text/html"),
        "/no-bom.xq": plain(text.encode("utf-16-le"), "text/plain; charset=utf-16le"),
        "/crlf.xq": plain(f"{text}\n".replace("\n", "\r\n")),
        "/cr.xq": plain(text.replace("\n", "\r")),
        "/latin-1.xq": plain(text.encode("latin-1"), "text/plain; charset=ISO-8859-1"),
        "/unlabelled.xq": plain(text.encode("latin-1")),
        "/mislabelled.xq": plain(text, "text/plain; charset=none"),
    }
    server = serve(with_index(routes))
    harvest(crawl, server.url, delay=0.01, settings={"CRAWL_FLUSH_PAGES": 1})
    (document,) = crawl.db.documents.find()
    assert sorted(document["urls"]) == sorted(server.url + path for path in routes)
    assert (document["kind"], document["valid"]) == ("file", True)
    assert document["text"].splitlines() == text.splitlines()


def test_what_a_program_loads_is_fetched_and_linked(crawl, serve):
    main = """import module namespace m = "urn:m" at "../lib/m.module";
        m:f(doc("data.xml"), doc("file:///data.xml"), doc("a" || "b.xml"), doc("/logout"))"""
    server = serve(
        {
            "/old.xq": redirect("/app/main.xq"),
            "/app/main.xq": plain(main),
            "/app/data.xml": plain("<books/>", "text/xml"),
            "/lib/m.module": plain('module namespace m = "urn:m"; declare variable $m:a := doc("t");'),
        }
    )  # fmt: skip
    harvest(crawl, f"{server.url}/old.xq")
    assert set(server.paths) == {*server.routes, "/lib/t"}
    program, pages = crawl.db.documents.find_one({"kind": "file"}), crawl.pages(server.url)
    assert {each["uri"]: each["url"] for each in program["references"]} == {
        "../lib/m.module": f"{server.url}/lib/m.module",
        "data.xml": f"{server.url}/app/data.xml",
        "/logout": f"{server.url}/logout",
    }
    assert [link["rel"] for link in pages["/app/main.xq"]["links"]] == ["reference"] * 3
    module = crawl.db.documents.find_one({"urls": f"{server.url}/lib/m.module"})
    assert pages["/lib/m.module"]["documents"] == [module["_id"].hex()]


def test_a_second_pass_loses_nothing_and_adds_what_changed(crawl, serve):
    def cached(body, type="text/plain"):
        fresh = Reply(body, type=type, headers={"ETag": '"1"'})
        return lambda hit: Reply(status=304) if "if-none-match" in hit.headers else fresh

    routes = {
        "/a.xq": cached('import module "urn:m" at "m.xqm"; 1'),
        "/page": cached(html() + pre(program(1)), "text/html"),
        "/failing.xq": plain(program(2)),
        "/changing.xq": plain(program(3)),
    }
    server = serve(with_index(routes) | {"/m.xqm": cached(program(4))})
    harvest(crawl, server.url)
    before, held = list(crawl.db.documents.find().sort("_id")), crawl.field("documents", server.url)
    server.routes |= {"/failing.xq": Reply(status=500), "/changing.xq": plain(program(5))}
    harvest(crawl, server.url)
    assert all(
        "if-none-match" in server.hits_of(p)[1].headers for p in ("/a.xq", "/page", "/m.xqm")
    )
    new = crawl.db.documents.find_one({"text": program(5)})
    assert list(crawl.db.documents.find({"_id": {"$ne": new["_id"]}}).sort("_id")) == before
    assert crawl.field("documents", server.url) == held | {"/changing.xq": [new["_id"].hex()]}
    assert "6 documents" in crawl.err


def test_pathological_programs_are_refused(crawl, serve):
    routes = {
        "/deep.xq": plain("(" * 100_000 + "1" + ")" * 100_000),
        "/long.xq": plain("1" + ",1" * 400_000),
        "/unclosed.xq": plain("<a>{if (f(" * 40),
        "/comments.xq": plain("(:" * 300_000),
        "/huge.xq": plain(program("x" * 1_000_000)),
        "/escapes.xq": plain(rb'concat("\ud800")', "text/plain; charset=unicode_escape"),
    }
    chain = {f"/{n}": html(f"/{n + 1}") for n in range(5)} | {"/5": html() + pre(program(1))}
    server = serve({"/": html(*routes, "/0"), **routes, **chain})
    harvest(crawl, server.url)
    errors = {path: error for path, (error,) in found(crawl, server, "error").items()}
    assert errors.pop("/5") is errors.pop("/escapes.xq") is None
    assert errors.keys() == {"/deep.xq", "/long.xq", "/unclosed.xq", "/comments.xq"}
    assert all(errors.values()) and "nested" in errors["/deep.xq"]["message"]
    pages = crawl.pages(server.url)
    assert pages["/huge.xq"]["cut"] == "size"


def test_a_validator_that_hangs_or_dies_holds_up_only_its_own_page(crawl, serve):
    stuck = threading.Event()
    chain = {f"/{n}": html(f"/{n + 1}") for n in range(10)} | {"/10": html("/next.xq")}
    server = serve(
        {
            "/": lambda hit: stuck.wait(60) and html("/stuck.xq", "/0"),
            "/stuck.xq": plain(program(1)),
            "/next.xq": plain(program(2)),
            **chain,
        }
    )
    run = crawl.start(server.url, spider="harvest", profile="xquery")
    wait_until(lambda: server.hits_of("/"))
    _, validator = sorted(psutil.Process(run.pid).children(), key=psutil.Process.create_time)
    validator.suspend()
    stuck.set()
    try:
        wait_until(lambda: server.hits_of("/next.xq"))
    finally:
        validator.kill()
    crawl.finish(run)
    assert found(crawl, server, "error") == {
        "/stuck.xq": ({"message": "too costly to validate", "line": 1, "column": 1},),
        "/next.xq": (None,),
    }


def test_a_program_with_very_many_references_on_many_pages_is_stored(crawl, serve):
    text = ",".join(f"doc('?{n}')/a" for n in range(150))
    paths = [f"/{n}/{'x' * 1900}" for n in range(100)]
    server = serve(with_index(dict.fromkeys(paths, html() + pre(text))))
    harvest(crawl, server.url, depth=1, settings={"CRAWL_FLUSH_SECONDS": 60})
    (document,) = crawl.db.documents.find()
    assert len(document["urls"]) == 100 and document["references"] and document["cut"]


def test_promising_links_do_not_keep_a_trap_open(crawl, serve):
    def calendar(hit):
        today = date.fromisoformat(hit.path.partition("=")[2] or "2020-01-01")
        days = {step: f"/?day={today + timedelta(step)}" for step in range(-3, 4)}
        last = f"<a href='{days.pop(-1)}'>The last XQuery meeting</a>"
        return html(*days.values(), text=f"No events on {today}") + last

    harvest(crawl, serve(calendar).url, pages=1000, sitemaps="false")
    assert len(crawl.pages()) < 300 and "crawler trap" in crawl.err


def test_export_gives_safe_names_and_the_same_statistics(crawl, serve):
    odd = [
        "/CON.xq", "/nul", "/A.xq", "/a.xq", "/..%2F..%2Fup.xq", "/%00%1b%5C:*.xq", "/dir.xq/",
        "/%E6%97%A5%E6%9C%AC.xq", f"/{'long' * 400}.xq", "/.hidden.xq", "/-rf%20.xq?a=../b",
    ]  # fmt: skip
    routes = {path: plain(program(n)) for n, path in enumerate(odd)}
    latin = 'xquery version "1.0" encoding "ISO-8859-1"; //größe'.encode("latin-1")
    server = serve(with_index(routes | {"/latin.xq": plain(latin), "/broken.xq": plain(BROKEN)}))
    harvest(crawl, server.url)
    for _ in range(2):
        crawl.command("export", crawl.name, "--format", "files", "-o", "corpus")
    folder = crawl.folder / "corpus"
    manifest = [json.loads(line) for line in (folder / "manifest.jsonl").read_text().splitlines()]
    names = {record["file"] for record in manifest}
    written = {file for file in crawl.folder.rglob("*") if file.is_file()}
    assert written == {folder / name for name in (*names, "manifest.jsonl")} and len(names) == 13
    assert all(re.fullmatch(r"(in)?valid/[a-z0-9][a-z0-9-]{32,72}\.xq", name) for name in names)
    assert {
        record["urls"][0].removeprefix(server.url): ((folder / record["file"]).read_text("utf-8"),)
        for record in manifest
    } == found(crawl, server, "text")
    stats = json.loads(crawl.command("xquery", "stats", crawl.name, "--json"))
    assert (stats["programs"], stats["invalid"]) == (12, 1)
    assert stats["symbols"]["LetClause"] == {"files": 11, "count": 11}
    assert json.loads(crawl.command("xquery", "stats", "corpus", "--json")) == stats


@in_own_thread
def test_the_report_charts_the_corpus(crawl, serve):
    hostile = program("</script><img src=x onerror='window.hacked=1'>")
    routes = {"/a.xq": plain(hostile), "/b.xq": plain("count(//a)"), "/c.xq": plain(BROKEN)}
    server = serve(with_index(routes | {"/page": html() + pre(program(1))}))
    harvest(crawl, server.url)
    with browser_tab() as tab, opened_report(crawl, tab):
        expect(tab.locator("h2", has_text="Corpus")).to_be_visible()
        expect(tab.locator(".tile", has_text="Invalid documents")).to_have_text(
            "1Invalid documents"
        )
        expect(tab.locator("#sources .bars")).to_have_text("file2text0block1")
        expect(tab.locator("#constructs .bars")).to_contain_text("FLWORExpr2")
        expect(tab.locator("#built-in-functions .bars")).to_have_text("fn:count1")
