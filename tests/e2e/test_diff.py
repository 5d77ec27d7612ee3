import json
from types import SimpleNamespace

import pytest

from tests.support.stored import SITE, page, store

STAGING = "https://staging.test:8443"


@pytest.fixture
def staging(crawl):
    name = f"staging-{crawl.name}"
    yield SimpleNamespace(name=name, db=crawl.db.client[name])
    crawl.db.client.drop_database(name)


def pages(origin, by_path):
    return [page(origin + path, **{"title": "T"} | fields) for path, fields in by_path.items()]


def moved(url):
    return {"status": 301, "redirect_to": url}


def test_pages_are_matched_by_path_and_query(crawl, staging):
    both = {
        "/": ({"canonical": f"{SITE}/"}, {"canonical": f"{STAGING}/"}),
        "/live-canonical": ({"canonical": f"{SITE}/"},) * 2,
        "/same-redirect": (moved(f"{SITE}/"), moved(f"{STAGING}/")),
        "/same-text": ({"markdown": f"[a]({SITE}/a)"}, {"markdown": f"[a]({STAGING}/a)"}),
        "/one-rendered": ({"text_hash": "a", "rendered_hash": "b"}, {"text_hash": "a"}),
        "/status": ({}, {"status": 500, "title": None}),
        "/redirect": (moved(f"{SITE}/a"), moved(f"{STAGING}/b")),
        "/indexing": ({}, {"noindex": True}),
        "/canonical": ({}, {"canonical": f"{STAGING}/"}),
        "/title?id=1": ({}, {"title": "New"}),
        "/text-hash": ({"text_hash": "a", "words": 5}, {"text_hash": "b", "words": 7}),
        "/text-line": ({"markdown": "# A\n\nCosts 5"}, {"markdown": "# A\n\nCosts 6"}),
        "/dark": ({}, {"status": None, "error": "timed out", "inconclusive": True}),
    }
    way_in = page("http://staging.test/", depth=0, **moved(f"{STAGING}/"))
    before = {path: old for path, (old, _) in both.items()} | {"/old": {}, "/gone": {"gone": True}}
    after = {path: new for path, (_, new) in both.items()} | {"/new": {}}
    store(crawl, pages(SITE, before))
    store(staging, [way_in, *pages(STAGING, after)])

    def diff(first, second, status):
        rows = json.loads(crawl.command("diff", first, second, "--json", "--fail", status=status))
        return [tuple(row.values()) for row in rows]

    assert diff(crawl.name, staging.name, 1) == [
        ("/old", "removed", 200, None),
        ("/status", "status", 200, 500),
        ("/redirect", "redirect", "/a", "/b"),
        ("/indexing", "indexing", "index, follow", "noindex, follow"),
        ("/canonical", "canonical", None, "/"),
        ("/title?id=1", "title", "T", "New"),
        ("/text-hash", "text", "5 words", "7 words"),
        ("/text-line", "text", "Costs 5", "Costs 6"),
        ("/new", "added", None, 200),
        ("/dark", "unverified", 200, "unverified"),
    ]
    assert diff(crawl.name, crawl.name, 0) == []
    staging.db.meta.update_one({}, {"$set": {"gaps": ["pages"]}})
    assert ("/old", "unverified", 200, "not reached") in diff(crawl.name, staging.name, 1)
    assert f"in {staging.name}, the budget" in crawl.err
