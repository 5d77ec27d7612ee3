"""Crawls as the release with format 1 stored them. `benchmarks/format_1.py` writes the fixture."""

import pytest
from bson import json_util
from filelock import FileLock

from tests.support.old_site import FIXTURE, PORTS, old_site
from tests.support.servers import Server
from tests.support.stored import ask

OUTCOMES = {
    **dict.fromkeys(["/", "/noisy", "/tagged", "/file", *(f"/{n}" for n in range(8))], "ok"),
    **dict.fromkeys(["/ping", "/pong", "/missing", "/fails", "/silent"], "broken"),
    "/x?n=1": "skipped",
}


@pytest.fixture
def home(tmp_path_factory):
    with FileLock(tmp_path_factory.getbasetemp().parent / "old-site.lock"):  # the ports are fixed
        servers = [Server({}, port=port) for port in PORTS]
        old_site(*servers)
        yield servers[0]
        for server in servers:
            server.close()


def restore(crawl, name):
    collections = json_util.loads(FIXTURE.read_text())[name]
    for collection, documents in collections.items():
        if documents:
            crawl.db[collection].insert_many(documents)
    crawl.db.frontier.create_index(
        [("todo", 1), ("origin", 1), ("rank", 1)], partialFilterExpression={"todo": {"$gt": 0}}
    )
    crawl.db.hosts.create_index(
        [("todo", 1), ("_id", 1)], partialFilterExpression={"todo": {"$gt": 0}}
    )
    assert crawl.meta["format"] == 1
    return collections


def test_a_finished_crawl_opens_whole_and_its_next_pass_changes_nothing(crawl, home):
    stored = restore(crawl, "finished")["pages"]
    assert len(ask(crawl, "broken")) == 6 and (crawl.meta["format"], crawl.meta["kind"]) == (
        2,
        "links",
    )
    other = f"http://127.0.0.1:{PORTS[1]}"
    outside = {
        f"{other}/403": "blocked",
        f"{other}/404": "broken",
        "http://absent.test/": "unverified",
    }
    assert crawl.field("outcome", home.url) == OUTCOMES | outside
    pages = crawl.pages()
    for old in stored:
        kept = ("status", "title", "depth", "content_hash", "first_pass")
        assert [pages[old["url"]][name] for name in kept] == [old[name] for name in kept]
        assert len(pages[old["url"]]["links"]) == len(old["links"])
    assert "0 new, 0 changed, 0 gone" in crawl(home.url, check="external").err


def test_a_killed_crawl_resumes(crawl, home):
    done = {page["url"].removeprefix(home.url) for page in restore(crawl, "killed")["pages"]}
    assert crawl(delay=0).field("outcome", home.url) == OUTCOMES
    assert (
        crawl.meta["pass"] == 1
        and "/x?n=1" not in home.paths
        and "/noisy" in done - set(home.paths)
    )
    assert "0 new, 0 changed, 0 gone" in crawl(home.url).err


@pytest.mark.parametrize("name", ["states", "killed_states"])
def test_a_state_graph_opens_and_goes_on(crawl, home, name):
    restore(crawl, name)
    crawl.command("report", crawl.name)
    crawl(f"{home.url}/app", spider="states")
    assert {text.split("\n")[0] for text in crawl.db.states.distinct("text")} == {
        "Home",
        "One",
        "Two",
    }
    assert crawl.meta["state"] == "finished"
