import csv
import json
import re
import signal
import subprocess
import sys
import time
from base64 import b64encode

from benchmarks.harness import ROOT, SCRAPY
from crawlproj.store.ids import guid
from tests.support.servers import Reply, html, redirect
from tests.support.stored import HOSTILE, SITE, ask, link, page, paths, store, store_application

DOCUMENTED = dict(
    re.findall(
        r"### `(\w+)(?:(?!\n#).)*?```python\n(.*?)```",
        (ROOT / "docs/analysis.md").read_text(),
        re.S,
    )
)


def documented(crawl, question, url=None):
    return list(eval(DOCUMENTED[question], {"db": crawl.db, "url": url}))


def urls(rows):
    return {row["url"] for row in rows}


def test_planted_problems_are_found_and_the_documented_queries_agree(crawl, serve):
    routes = {
        "/": html("/a", "/b", "/moved", "/ping", "/private", "/copy1", "/copy2", "/old"),
        "/a": '<a href="/missing">Lost page</a><a href="/a">here</a>',
        "/b": html("/to-missing", "http://outside.test/"),
        "/to-missing": redirect("/missing"),
        "/moved": redirect("/moved-again", 301),
        "/moved-again": redirect("/b"),
        "/ping": redirect("/pong"),
        "/pong": redirect("/ping"),
        "/copy1": html(text="twins"),
        "/copy2": html(text="twins"),
        "/old": html(text="old"),
        "/orphan": html("/orphan"),
        "/robots.txt": Reply("User-agent: *\nDisallow: /private", type="text/plain"),
    }
    site = serve(routes).url
    listed = "".join(f"<url><loc>{site}{path}</loc></url>" for path in ("/", "/a", "/orphan"))
    routes["/sitemap.xml"] = Reply(
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{listed}</urlset>',
        type="application/xml",
    )
    crawl(site)
    depths = crawl.field("depth")

    broken, *loop = ask(crawl, "broken", "--fail", status=1)
    assert urls(loop) == {f"{site}/ping", f"{site}/pong"}
    assert "Analysing" in crawl.err and crawl.field("depth") == depths
    assert (broken["url"], broken["status"]) == (f"{site}/missing", 404)
    assert {(row["url"], row["text"], row["via"]) for row in broken["linked_from"]} == {
        (f"{site}/a", "Lost page", None),
        (f"{site}/to-missing", "", None),
        (f"{site}/b", "link", f"{site}/to-missing"),
    }
    assert urls(documented(crawl, "broken")) == urls([broken, *loop])

    chains = ask(crawl, "redirects")
    assert [
        ([url.removeprefix(site) for url in row["chain"]], row["loop"], row["final_status"])
        for row in chains
    ] == [
        (["/ping", "/pong", "/ping"], True, None),
        (["/moved", "/moved-again", "/b"], False, 200),
        (["/to-missing", "/missing"], False, 404),
    ]
    assert urls(documented(crawl, "redirects")) == {
        url for row in chains for url in row["chain"][:-1]
    }
    assert urls(ask(crawl, "orphans")) == urls(documented(crawl, "orphans")) == {f"{site}/orphan"}
    assert "Analysing" not in crawl.err
    (twins,) = ask(crawl, "duplicates")
    assert (
        urls(twins["pages"])
        == urls(documented(crawl, "duplicates"))
        == {f"{site}/copy1", f"{site}/copy2"}
    )
    for question, url in [
        ("inlinks", f"{site}/b"),
        ("inlinks", "http://outside.test/"),
        ("outlinks", f"{site}/b"),
    ]:
        assert (
            urls(ask(crawl, question, f"{url}?utm_source=x#top"))
            == urls(documented(crawl, question, url))
            != set()
        )
    assert [row["pagerank"] for row in ask(crawl, "top")] == [
        row["pagerank"] for row in documented(crawl, "top")
    ]
    (host,), (counted,) = ask(crawl, "hosts"), documented(crawl, "hosts")
    assert (host["host"], host["pages"], host["broken"], host["skipped"]) == (
        counted["_id"],
        counted["count"],
        3,
        1,
    )

    routes["/"] = routes["/"].replace("/old", "/new")
    routes["/new"] = html(text="new")
    crawl(site)
    changes = ask(crawl, "changes")
    assert [(row["change"], row["url"].removeprefix(site)) for row in changes] == [
        ("gone", "/old"),
        ("changed", "/"),
        ("new", "/new"),
    ]
    assert urls(changes) == urls(documented(crawl, "changes"))
    ranked = urls(ask(crawl, "top"))
    assert f"{site}/new" in ranked and f"{site}/old" not in ranked
    assert len(crawl.db.graph.distinct("edition")) == 1


def test_checked_links_and_assets_can_be_broken_but_skipped_pages_cannot(crawl):
    store(
        crawl,
        [
            page("/", "http://outside.test/", "/challenge", "/long", assets=[SITE + "/logo.png"]),
            page("http://outside.test/", status=None, error="no such host", check_only=True),
            page("/logo.png", status=404, check_only=True, in_sitemap=True),
            page("/challenge", status=403, skipped="challenged"),
            page("/long", error="too complex to parse"),
            page("/gone", "http://outside.test/", status=404, gone=True),
        ],
    )
    found = {
        row["url"]: [(each["url"], each["rel"]) for each in row["linked_from"]]
        for row in ask(crawl, "broken")
    }
    assert found == {
        "http://outside.test/": [(SITE + "/", "")],
        SITE + "/logo.png": [(SITE + "/", "asset")],
    }
    assert ask(crawl, "orphans", "--fail") == []


def test_each_outcome_has_its_question(crawl):
    pages = {
        "broken": page("/lost", status=404),
        "blocked": page("http://outside.test/", status=403, outside=True, check_only=True),
        "skipped": page("/delete", status=None, skipped="action", rule="a nonce in the URL"),
        "unverified": page("/dark", status=None, error="the resolver failed", inconclusive=True),
    }
    store(crawl, [page("/", *(each["url"] for each in pages.values())), *pages.values()])
    for question, expected in pages.items():
        (row,) = ask(crawl, question)
        assert paths(row.pop("linked_from")) == ["/"] and row.pop("referrers") == 1
        assert row.items() <= expected.items() and len(row) == 3
    own, outside = ask(crawl, "hosts")
    assert [own[name] for name in pages] == [1, 0, 1, 1] and outside["blocked"] == 1


def test_queued_urls_are_unverified_and_writes_are_listed(crawl):
    store(crawl, [page("/", "/later")])
    crawl.db.frontier.insert_many(
        {"_id": guid(SITE + path), "url": SITE + path, "todo": 1, "fetched": fetched}
        for path, fetched in [("/", 1), ("/later", None)]
    )
    (row,) = ask(crawl, "unverified")
    assert (paths([row]), row["error"]) == (["/later"], "not requested yet")
    assert paths(row["linked_from"]) == ["/"]
    write = {"method": "PUT", "url": SITE + "/a", "sent": False, "rule": "on load", "count": 2}
    crawl.db.writes.insert_many({**write, "pass": number} for number in (0, 1))
    assert ask(crawl, "writes") == [write]


def test_broken_links_by_the_page_that_holds_them(crawl):
    invalid = [{"url": "http://exa mple.com/", "text": "Typo", "line": 3}]
    links = {**link("/lost"), "line": 9}, {**link("/moved"), "line": 7}
    used = {"assets": [SITE + "/a.png", SITE + "/lost"], "asset_lines": [1, 4]}
    store(
        crawl,
        [
            page("/", *links, invalid_links=invalid),
            page("/other", **used),
            page("/moved", to="/lost"),
            page("/lost", status=404),
            page("/listed", status=404, in_sitemap=True),
        ],
    )
    assert paths(ask(crawl, "broken")) == ["/lost", "http://exa mple.com/", "/listed"]
    assert {
        row["url"]: [(each["line"], each["url"], each["via"]) for each in row["links"]]
        for row in ask(crawl, "broken", "--by-page")
    } == {
        SITE + "/": [
            (3, "http://exa mple.com/", None),
            (7, SITE + "/lost", SITE + "/moved"),
            (9, SITE + "/lost", None),
        ],
        SITE + "/other": [(4, SITE + "/lost", None)],
        "(a seed or a sitemap)": [(None, SITE + "/listed", None)],
    }


def test_an_incomplete_crawl_never_reads_as_a_clean_one(crawl):
    store(crawl, [page("/")])
    crawl.db.meta.update_one({}, {"$set": {"gaps": ["sitemap"]}})
    for arguments, status in [
        (["broken"], 0),
        (["broken", "--fail"], 3),
        (["broken", "--fail", "--partial"], 0),
        (["top", "--fail"], 1),
    ]:
        crawl.command("query", crawl.name, *arguments, status=status)
        assert "incomplete: a sitemap could not be read" in crawl.err
        assert "None found." not in crawl.err


def test_changes_say_what_differs(crawl):
    later = {"changed_pass": 2, "changed": ["title", "links"]}
    store(crawl, [page("/", **later), page("/old", gone=True, **later), page("/same")])
    crawl.db.meta.update_one({}, {"$set": {"pass": 2}})
    assert [(row["change"], row["changed"]) for row in ask(crawl, "changes")] == [
        ("gone", []),
        ("changed", ["title", "links"]),
    ]
    assert "title, links" in crawl.command("query", crawl.name, "changes")


def test_links_from_the_head_pass_no_rank_and_cannot_be_clicked(crawl):
    links = {**link("/next", rel="next"), "declared": True}, link("/a", rel="next")
    store(
        crawl,
        [page("/", *links, nofollow=True), page("/next"), page("/a"), page("/alone")],
        robots="ignore",
    )
    ranks = {row["url"].removeprefix(SITE): row["pagerank"] for row in ask(crawl, "top")}
    assert ranks["/next"] == ranks["/alone"] < ranks["/a"]
    assert crawl.field("depth", SITE)["/next"] == 1
    assert [row["rel"] for row in ask(crawl, "inlinks", SITE + "/next")] == ["next"]
    crawl.command("query", crawl.name, "path", SITE, SITE + "/next", status=1)


def test_commands_at_once_outlive_each_others_analyses(crawl):
    store(crawl, [page("/", status=404), *(page(f"/{number}", "/") for number in range(500))])
    commands = [["query", crawl.name, "broken", "--json"], ["report", crawl.name]] * 2
    for process in [crawl.launch([SCRAPY, *command]) for command in commands]:
        crawl.finish(process)
        assert not crawl.out or json.loads(crawl.out)[0]["referrers"] == 500
    # As if a newer analysis had replaced the one that a command has begun to read.
    last_written = list(crawl.db.graph.find({"edition": crawl.meta["analysis"]["edition"]}))[-2:]
    crawl.db.graph.delete_many({"_id": {"$in": [part["_id"] for part in last_written]}})
    assert ask(crawl, "broken")[0]["referrers"] == 500 and "Analysing" in crawl.err


def test_a_terminated_export_leaves_no_file(crawl):
    store(crawl, [page("/")])
    process = crawl.launch([SCRAPY, "export", crawl.name, "--format", "csv", "-o", "out.csv"])
    while not (drafts := list(crawl.folder.glob(".*.part"))) and process.poll() is None:
        time.sleep(0.002)
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert drafts and not list(crawl.folder.glob(".*.part"))


def test_near_duplicates(crawl):
    def slots(shared, rest):
        return b64encode(bytes([1] * shared + [rest] * (128 - shared))).decode()

    store(
        crawl,
        [
            page("/a", minhash=slots(128, 1)),
            page("/b", minhash=slots(100, 2)),
            page("/far", minhash=slots(70, 3)),
            page("/checked", minhash=slots(128, 1), check_only=True),
            page("/declared-copy", minhash=slots(128, 1), canonical=SITE + "/a"),
            page("/none", minhash=None),
            page("/absent"),
            *(page(path, minhash=slots(0, 0), content_hash="00" * 16) for path in ("/x", "/y")),
            page("/z", minhash=slots(0, 0), content_hash="00" * 16, rendered_hash="11" * 16),
        ],
    )
    assert [(row["kind"], paths(row["pages"])) for row in ask(crawl, "duplicates")] == [
        ("exact", ["/x", "/y", "/z"]),
        ("near", ["/a", "/b"]),
    ]


def test_a_limit_says_what_it_left_out(crawl):
    store(crawl, [page("/", status=404), *(page(f"/{number}", "/") for number in range(20_000))])
    (row,) = ask(crawl, "broken")
    assert (row["referrers"], len(row["linked_from"])) == (
        20_000,
        5000,
    ) and "15,000 more" in crawl.err
    assert len(ask(crawl, "inlinks", SITE, "--limit", 3)) == 3 and "3 of 20,000" in crawl.err
    assert len(urls(ask(crawl, "inlinks", SITE, "--limit", 0))) == 20_000 and not crawl.err


def test_errors_and_paths_of_states_come_with_their_clicks(crawl):
    store_application(crawl)
    clicks = ["click Menu", "click Settings"]
    assert [(row["message"], row["clicks"]) for row in ask(crawl, "errors")] == [
        ("on load", []),
        ("save is not defined", [*clicks, "click Save"]),
    ]
    assert [row["errors"][0]["message"] for row in documented(crawl, "errors")] == [
        "save is not defined"
    ]
    settings = guid("settings").hex()
    steps = ask(crawl, "path", "start", settings[:5])
    assert [step["action"] for step in steps] == [None, *clicks] and steps[-1]["state"] == settings
    crawl.command("query", crawl.name, "path", settings, guid("home").hex(), status=1)
    assert "no path" in crawl.err


def test_crawled_text_is_harmless_in_tables_and_csv(crawl):
    store(crawl, [page("/", link("/$where", HOSTILE)), page("/$where", status=404)])
    table = crawl.command("query", crawl.name, "broken")
    assert "\x1b" not in table and "\\x1b[2J" in table
    (row,) = csv.DictReader(crawl.command("query", crawl.name, "broken", "--csv").splitlines())
    assert row["text"].startswith("'=cmd") and "\x1b" not in row["text"]


def test_bad_input_gets_one_line(crawl):
    store(crawl, [page("/")])
    for arguments, complaint in [
        (["analyze", "no-such-crawl"], "there is no crawl"),
        (["query", crawl.name, "why"], "unknown question"),
        (["query", crawl.name, "inlinks"], "expected CRAWL inlinks URL"),
        (["query", crawl.name, "inlinks", '{"$ne": null}'], "not an http(s) URL"),
        (["query", crawl.name, "inlinks", SITE + "/nowhere"], "has no page"),
        (["query", crawl.name, "path", "abc", "def"], "has no state"),
        (["query", crawl.name, "top", "--limit", "many"], "--limit"),
        (["query", crawl.name, "audit", "titel"], "unknown check 'titel'"),
        (["query", crawl.name, "top", "--by-page"], "--by-page needs"),
        (["query", crawl.name, "top", "--baseline", "absent.json"], "cannot read the baseline"),
        (["export", crawl.name, "--format", "xls", "-o", "out"], "unknown format"),
        (
            ["export", crawl.name, "--format", "dot", "--table", "links", "-o", "out"],
            "--table pages or states",
        ),
        (["report", crawl.name, "-o", "no/such/folder.html"], "cannot write"),
    ]:
        assert crawl.command(*arguments, status=2) == ""
        assert complaint in crawl.err and crawl.err.count("\n") == 1


def test_commands_load_without_the_heavy_libraries():
    modules = ", ".join(
        f"crawlproj.commands.{name}" for name in ("analyze", "query", "diff", "report", "export")
    )
    check = f"import sys, {modules}; assert not {{'numpy', 'scipy', 'pyarrow'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], cwd=ROOT, check=True)
