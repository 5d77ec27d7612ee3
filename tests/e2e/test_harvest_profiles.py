"""Profiles of one's own, and those that are refused."""

import pytest

from tests.support.harvests import found, harvest, plain, pre, with_index
from tests.support.servers import html

PROFILE = """# Rezepte für Küchen
extensions = [".Cook"]
deny_extensions = ["bak"]
keywords = ["Süße Zutaten", "oven"]
min_matches = 2
selectors = [".recipe"]
max_bytes = 2_000
"""


def test_a_profile_needs_no_code_and_defines_its_crawl(crawl, serve):
    recipe = "süße  zutaten: figs. OVEN: hot."
    routes = {
        "/a.cook": plain("Boil."),
        "/b.txt": plain(recipe),
        "/c": html() + f"<p class=recipe>{recipe}!</p>" + pre(f"{recipe}?"),
        "/one-sign.txt": plain("Süße Zutaten, proven."),
        "/large.cook": plain("Stir. " * 400),
        "/old.bak": plain(recipe),
    }
    server, file = serve(with_index(routes)), crawl.folder / "my profile.toml"
    file.write_text(PROFILE, "utf-16", newline="\r\n")
    harvest(crawl, server.url, profile=file.name, pages=2)
    file.write_text(PROFILE.replace('"oven"', '"stove"'))
    requests = len(server.hits)
    for profile, difference in ((file, "keywords did not have 'stove'"), ("xquery", "extensions")):
        harvest(crawl, server.url, profile=profile, status=2)
        assert difference in crawl.err and crawl.err.count("\n") == 1
    assert len(server.hits) == requests
    file.unlink()
    crawl(spider="harvest", pages=100)
    assert found(crawl, server, "kind", "valid") == {
        "/a.cook": ("file", True),
        "/b.txt": ("text", True),
        "/c": ("block", True),
    }
    assert "/old.bak" not in server.paths and crawl.meta["pass"] == 1


def test_the_second_built_in_profile(crawl, serve):
    query = "PREFIX f: <http://127.0.0.1/f/>\nSELECT ?name WHERE { ?p f:name ?name }"
    routes = {
        "/a.rq": plain(query, "text/html"),
        "/page": html() + pre(f"{query} LIMIT 5") + pre("SELECT name FROM people WHERE id = ?"),
    }
    server = serve(with_index(routes))
    harvest(crawl, server.url, profile="sparql")
    assert found(crawl, server, "kind", "text") == {
        "/a.rq": ("file", query),
        "/page": ("block", f"{query} LIMIT 5"),
    }


@pytest.mark.parametrize(
    ("profile", "message"),
    [(None, "give -a profile=xquery"), ("xqery", "sparql, xquery"), ("bad.toml", "not TOML")],
)
def test_a_bad_profile_stops_the_run_with_one_line(crawl, serve, profile, message):
    (crawl.folder / "bad.toml").write_bytes(b"\x1b[2J\xff\n\0")
    server = serve({})
    harvest(crawl, server.url, profile=profile, status=2)
    assert message in crawl.err and crawl.err.count("\n") == 1 and not server.hits
