"""The audit, the search, and the forms of an answer for CI."""

import re

from lxml import etree

from benchmarks.harness import ROOT
from crawlproj.analysis.checks import CHECKS
from tests.support.servers import Reply, html, redirect
from tests.support.stored import HOSTILE, SITE, ask, link, page, paths, store


def sound(path, *links, **fields):
    """A page that passes every check."""
    read = {"description": "About it", "h1": "Heading", "words": 300, "seconds": 0.1}
    return page(path, *links, **read | fields)


def versions(**by_language):
    return [{"lang": lang, "url": SITE + path} for lang, path in by_language.items()]


def test_each_check_finds_its_fault_and_no_look_alike(crawl):
    faulty = {
        "soft_404": [sound("/soft", soft_404=True, words=3)],
        "mixed_content": [sound("/mixed", mixed_content=["http://cdn.test/a.js"])],
        "canonical_broken": [
            sound("/c1", canonical=SITE + "/lost"),
            sound("/c2", canonical=SITE + "/to-lost"),
        ],
        "error_in_sitemap": [page("/lost", status=404, in_sitemap=True)],
        "title_missing": [sound("/untitled", title=None)],
        "noindex_in_sitemap": [sound("/hidden", noindex=True, in_sitemap=True, h1=None)],
        "redirect_in_sitemap": [page("/moved", to="/moved-again", in_sitemap=True)],
        "canonical_chain": [
            sound("/c3", canonical=SITE + "/copy"),
            sound("/c4", canonical=SITE + "/moved"),
        ],
        "hreflang_unreturned": [sound("/fr", hreflang=versions(fr="/fr", en="/en"))],
        "title_duplicate": [sound(path, title="Twin") for path in ("/t1", "/t2")],
        "h1_missing": [sound("/headless", h1=None)],
        "alt_missing": [sound("/pictures", images_without_alt=[SITE + "/a.png"])],
        "slow": [sound("/slow", seconds=3.2)],
        "link_to_redirect": [sound("/stale", "/moved", "/to-lost")],
        "description_missing": [sound("/bare", description=None)],
        "deep": [sound("/5")],
        "thin": [sound("/thin", words=12)],
    }
    others = [
        sound("/", "/1", canonical=SITE + "/"),
        *(sound(f"/{number}", f"/{number + 1}") for number in range(1, 5)),
        sound("/copy", canonical=SITE + "/", title="Page /"),
        sound("/elsewhere", canonical="http://outside.test/"),
        sound("/en", hreflang=versions(en="/en", de="/to-de", es="/never-fetched")),
        sound("/de", hreflang=versions(en="/en")),
        page("/to-de", to="/de"),
        page("/to-lost", to="/lost"),
        page("/moved-again", to="/"),
        page("/a.pdf", content_type="application/pdf", title=None),
        page("/robots", status=None, skipped="robots", in_sitemap=True),
        sound("/gone", title=None, gone=True),
    ]
    store(crawl, [*others, *(each for pages in faulty.values() for each in pages)])
    rows = ask(crawl, "audit")
    assert list(faulty) == list(CHECKS)
    assert [(row["check"], row["url"]) for row in rows] == [
        (name, each["url"]) for name, pages in faulty.items() for each in pages
    ]
    assert "incomplete" not in crawl.err and CHECKS["thin"].advice in crawl.err
    (stale,) = ask(crawl, "audit", "link_to_redirect")
    assert stale["detail"] == f"links to {SITE}/moved, which redirects (301) to {SITE}/"
    chosen = ask(crawl, "audit", "error,thin")
    assert chosen == [row for row in rows if row["severity"] == "error" or row["check"] == "thin"]


def test_the_audit_of_a_real_crawl(crawl, serve):
    def article(name, head="", body=""):
        text = " ".join(f"{name}{number}" for number in range(60))
        head += f'<title>{name}</title><meta name=description content="On {name}">'
        return f"<!doctype html>{head}<main><h1>{name}</h1><p>{text}{body}</main>"

    names = ("en", "copy", "moved", "bare")
    server = serve(
        {
            "/": article("home", body=html(*(f"/{name}" for name in names))),
            "/en": article("en", '<link rel=alternate hreflang=de href="de?utm_source=x">'),
            "/de": article("de", body="<img src=a.png><img src=b.png alt>"),
            "/copy": article("copy", "<link rel=canonical href=lost>"),
            "/moved": redirect("/en"),
            "/bare": Reply("<p>Hello"),
        }
    )
    rows = [row for row in ask(crawl(server.url), "audit") if row["check"] != "slow"]
    assert [(row["check"], row["url"].removeprefix(server.url)) for row in rows] == [
        ("canonical_broken", "/copy"),
        ("title_missing", "/bare"),
        ("hreflang_unreturned", "/en"),
        ("h1_missing", "/bare"),
        ("alt_missing", "/de"),
        ("link_to_redirect", "/"),
        ("description_missing", "/bare"),
        ("thin", "/bare"),
    ]


def test_pages_stored_without_the_fields_are_not_called_faulty_or_clean(crawl):
    store(crawl, [page("/")])
    assert ask(crawl, "audit", "--fail", status=3) == [] and "crawl again" in crawl.err


def test_the_manual_lists_every_check():
    manual = (ROOT / "docs/analysis.md").read_text()
    listed = re.findall(r"^\| `(\w+)` \| (error|warning|notice) \|", manual, re.M)
    assert listed == [(check.name, check.severity) for check in CHECKS.values()]


def test_search(crawl):
    filler = "Some other words. " * 20
    store(
        crawl,
        [
            page("/", markdown=f"{filler}We [keep](http://x.test/) **bees** here. {filler}"),
            page("/bees", title="Bees", markdown="A bee, with honey.", language="tlh"),
            page("/ja", markdown="ミツバチの飼育について"),
            page("/gone", title="Bees", gone=True),
        ],
        text="true",
    )
    rows = ask(crawl, "search", "bee")
    assert paths(rows) == ["/bees", "/"]
    assert re.fullmatch(r"….+ We keep bees here\..+…", rows[1]["excerpt"])
    assert paths(ask(crawl, "search", "bees -honey")) == ["/"] and not crawl.err
    assert paths(ask(crawl, "search", "with", "the")) == ["/bees"]
    assert paths(ask(crawl, "search", "飼育")) == ["/ja"]
    assert ask(crawl, "search", '{"$ne": ".*"}') == []


def test_junit_keeps_crawled_text_as_text(crawl):
    store(crawl, [page("/", link("/lost", HOSTILE + "]]>")), page("/lost", status=404)])
    crawl.db.meta.update_one({}, {"$set": {"gaps": ["sitemap"]}})
    suite = etree.fromstring(crawl.command("query", crawl.name, "broken", "--junit").encode())[0]
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["2", "1", "1"]
    lost, complete = suite
    assert lost.get("name") == SITE + "/lost" and "</script><img" in lost[0].text
    assert "sitemap" in complete.find("error").get("message")
