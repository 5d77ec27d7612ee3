"""A MongoDB that is shared with other people, as hosted ones are."""

import json
import os
import signal

import pytest
from pymongo import MongoClient

from benchmarks.clusters import add_user, secured_server
from benchmarks.harness import SCRAPY
from tests.support.processes import wait_until
from tests.support.servers import html
from tests.support.stored import page, store

SITE = {"/": html("/a", "/missing", text="Zebras"), "/a": html("/")}
SEES_ALL_NAMES = {"role": "clusterMonitor", "db": "admin"}


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with secured_server(tmp_path_factory.mktemp("secured")) as uri, MongoClient(uri) as client:
        client.theirs.meta.insert_one({})
        yield client, uri


@pytest.fixture
def log_in(crawl, shared_server):
    client, uri = shared_server
    crawl.db = client[crawl.name]

    def with_roles(*roles):
        crawl.env["MONGO_URI"] = add_user(uri, crawl.name, *roles)

    return with_roles


def test_read_write_on_one_database_is_enough(crawl, serve, log_in):
    server = serve(SITE)
    log_in("readWrite", SEES_ALL_NAMES)
    (line,) = crawl(server.url, crawl=None, status=2).err.splitlines()
    assert line.endswith(f"use -a crawl={crawl.name}") and not server.hits
    log_in("readWrite")
    for _ in range(2):
        crawl(server.url, bodies="true", text="true")
    assert crawl.field("status", server.url) == {"/": 200, "/a": 200, "/missing": 404}
    assert "/missing" in crawl.command("query", "test", "broken")
    assert crawl.meta["analysis"]
    log_in("readWrite", SEES_ALL_NAMES)
    assert [each["crawl"] for each in json.loads(crawl.command("status", "--json"))] == [crawl.name]
    crawl.command("drop", "t")
    assert not crawl.db.list_collection_names()


def test_read_is_enough_to_ask_and_export_all_at_once(crawl, serve, log_in):
    server = serve(SITE)
    log_in("readWrite")
    crawl(server.url, text="true")
    log_in("read")
    commands = [
        ["query", crawl.name, "broken"],
        ["query", crawl.name, "top"],
        ["query", crawl.name, "search", "zebras"],
        ["report", crawl.name, "-o-"],
        ["export", crawl.name, "--format=csv", "-o-"],
    ]
    for process in [crawl.launch([SCRAPY, *command]) for command in commands]:
        assert server.url in crawl.finish(process).out
    assert "analysis" not in crawl.meta
    crawl.command("drop", crawl.name, status=1)
    assert "readWrite" in crawl.err and len(crawl.pages()) == 3
    assert "readWrite" in crawl(server.url, status=1).err


def test_a_reader_is_told_who_can_upgrade_an_old_crawl_and_drop_needs_no_upgrade(crawl, log_in):
    store(crawl, [page("/")])
    crawl.db.meta.update_one({}, {"$set": {"format": 1}})
    log_in("read")
    assert crawl.name in crawl.command("status")
    crawl.command("query", crawl.name, "broken", status=1)
    assert "as a user who may write it" in crawl.err
    crawl.db.command("collMod", "pages", validator={"nothing": "passes"}, validationLevel="strict")
    log_in("readWrite")
    crawl.command("drop", crawl.name)


def test_sigterm_leaves_no_part_of_an_export(crawl, log_in):
    store(crawl, [page(f"/{n}", *(f"/{n}/{k}" for k in range(40))) for n in range(3000)])
    log_in("read")
    process = crawl.launch([SCRAPY, "export", crawl.name, "--format=graphml", "-o", "graph.xml"])
    wait_until(lambda: os.listdir(crawl.folder))
    process.terminate()
    assert process.wait() in (0, -signal.SIGTERM)
    assert os.listdir(crawl.folder) == (["graph.xml"] if process.returncode == 0 else [])


def test_a_missing_or_wrong_login_is_named(crawl, log_in):
    log_in("read")
    uri = crawl.env["MONGO_URI"]
    crawl.env["MONGO_URI"] = uri.replace("hunter2", "hunter3")
    crawl.command("status", status=1)
    assert "refuses the login" in crawl.err and "hunter" not in crawl.err
    crawl.env["MONGO_URI"] = f"mongodb://{uri.partition('@')[2]}"
    crawl.command("status", status=2)
    assert "user:password@" in crawl.err


def test_a_name_that_differs_only_in_case_is_refused(crawl, serve):
    store(crawl, [page("/")])
    (line,) = crawl(serve({}).url, crawl=crawl.name.upper(), status=2).err.splitlines()
    assert f"beside {crawl.name}" in line and "-a crawl=" in line
