"""Traps end under the default settings, and sites that only look like them are crawled whole.

tests/unit/test_traps.py has each kind of site by itself, in many forms.
"""

import random
import re
from collections import Counter
from urllib.parse import parse_qsl, urlencode

import pytest

from tests.support import traps
from tests.support.processes import SMALL_FLUSHES, kill_after
from tests.support.servers import Reply, html, redirect
from tests.support.traps import ABOUT, Mix


def query_of(hit):
    return dict(parse_qsl(hit.path.partition("?")[2]))


def serve_mix(serve, mix):
    def answer(hit):
        if "if-none-match" in hit.headers:
            return Reply(status=304)
        markup = None if hit.path.endswith((".txt", ".xml")) else mix.answer(hit.path)
        return markup and Reply(markup, headers={"ETag": '"1"'})

    return serve(answer)


def test_a_mix_of_sites_and_traps_in_two_passes(crawl, serve):
    finite = [traps.articles, traps.comics, traps.gallery]
    endless = [traps.months, traps.sessions, traps.not_found, traps.appended]
    mix = Mix(1, finite + endless)
    server = serve_mix(serve, mix)
    first = crawl(server.url, pages=6000).pages(server.url)
    assert not mix.missed(server.paths) and crawl.meta["state"] == "finished"
    assert max(Counter(id(mix.part_at(path)) for path in server.paths).values()) < 1000

    rules = Counter(page["rule"] for page in first.values() if page["skipped"] == "trap")
    assert "CRAWL_TRAP_PATIENCE" in crawl.err and len(rules) >= len(endless)
    for rule, size in rules.items():
        example = re.search(rf"{re.escape(rule)}: {size:,} skipped, such as (\S+)", crawl.err)[1]
        assert example.endswith("...") or first[example.removeprefix(server.url)]["rule"] == rule

    def decisions(pages):
        return {path: (page["rule"], page["gone"]) for path, page in pages.items()}

    assert decisions(crawl(server.url, pages=6000).pages(server.url)) == decisions(first)
    assert crawl.meta["pass"] == 2 and "0 new, 0 changed, 0 gone" in crawl.err


def test_a_trap_is_not_learnt_anew_after_a_kill_and_yields_to_more_patience(crawl, serve):
    server, rng = serve_mix(serve, Mix(4, [traps.empty_pages])), random.Random(1)
    kill_after(crawl.start(server.url, settings=SMALL_FLUSHES), server, 120, rng)
    crawl(server.url)
    assert crawl.meta["pass"] == 1 and 150 < len(server.paths) < 230
    crawl(server.url, settings={"CRAWL_TRAP_PATIENCE": 50})
    assert 300 < len(server.paths) < 550 and "(patience 50)" in crawl.err


def test_skipped_urls_that_are_not_linked_again_are_not_gone(crawl, serve):
    mix = Mix(0, [traps.sessions])
    (part,) = mix.parts.values()
    server = serve(lambda hit: part.answer(part.start) if hit.path == "/" else mix.answer(hit.path))
    skipped = {url for url, why in crawl(server.url).field("skipped").items() if why}
    server.hits.clear()
    gone = crawl(server.url).field("gone")
    assert skipped and not any(gone[url] for url in skipped) and not mix.missed(server.paths)


def test_session_ids_and_ignored_parameters(crawl, serve):
    talks = [f"/talk?session_id={n}" for n in range(1, 11)]
    home = html(*talks, "/a?sort=up&id=1", "/a?id=1&view=grid", "/b?session_id=9f86d081884c7d65")
    routes = {
        **{path: html(text=path) for path in [*talks, "/b", "/d", "/e?view=list"]},
        "/": home + html("/c", "/e"),
        "/a?id=1": html() + "<link rel=canonical href='/a?id=1&sort=down'>",
        "/c": redirect("/b?sort=up"),
        "/e": redirect("/e?view=list"),
        "/sitemap.xml": lambda hit: Reply(f"{server.url}/d?view=grid", type="text/plain"),
    }
    server = serve(routes)
    pages = crawl(f"{server.url}/?sort=up", ignore_params="sort,view").pages(server.url)
    statuses = dict.fromkeys([*talks, "/", "/a?id=1", "/b", "/d", "/e"], 200) | {"/c": 302}
    assert {path: page["status"] for path, page in pages.items()} == statuses
    assert pages["/c"]["redirect_to"] == f"{server.url}/b"
    assert pages["/a?id=1"]["canonical"] == f"{server.url}/a?id=1"


def test_a_long_chain_is_crawled_whole(crawl, serve):
    server = serve(
        {
            f"/?page={n}": html(f"?page={min(n + 1, 2000)}", text=f"{ABOUT} Page {n}")
            for n in range(1, 2001)
        }
    )
    assert list(crawl(f"{server.url}/?page=1").field("status").values()) == [200] * 2000


def test_a_catalogue_is_crawled_whole(crawl, serve):
    def item(hit):
        number = int(query_of(hit).get("id", 0))
        children = (n for n in range(10 * number + 1, 10 * number + 11) if n < 8000)
        return html(*(f"/item?cat=1&id={n}" for n in children), text=f"{ABOUT} Item {number}")

    assert list(crawl(serve(item).url, connections=16).field("status").values()) == [200] * 8000


@pytest.mark.parametrize("sort_parameters", [True, False])
def test_a_shop_with_eight_filters(crawl, serve, sort_parameters):
    rng = random.Random(1)
    filters = [f"f{n}" for n in range(8)]
    products = [{name: rng.choice("xyz") for name in filters} for _ in range(300)]

    def shop(hit):
        if hit.path.startswith("/product/"):
            return html("/shop", text=f"{hit.path} {products[int(hit.path[9:])]}")
        chosen = query_of(hit)
        page = int(chosen.pop("page", 1))
        matches = [n for n, product in enumerate(products) if chosen.items() <= product.items()]
        queries = [
            {**chosen, name: value} for name in filters for value in "xyz" if name not in chosen
        ]
        queries += [{**chosen, "page": page + 1}] * (len(matches) > page * 20)
        links = ["/shop?" + urlencode(sorted(q.items()) if sort_parameters else q) for q in queries]
        return html(
            *(f"/product/{n}" for n in matches[page * 20 - 20 : page * 20]),
            *links,
            text=f"{chosen} {page}",
        )

    server = serve(shop)
    crawl(f"{server.url}/shop", pages=2000)
    assert sum(path.startswith("/product/") for path in server.paths) == 300
    assert server.paths.total() <= 2 * (300 + 15)
