"""A sharded cluster, a replica set, and the plans of the queries that a crawl keeps making."""

import json
import threading
from collections import Counter

import pytest
from pymongo import MongoClient

from benchmarks.clusters import add_user, replica_set, sharded_cluster
from tests.support.processes import wait_until


def use(crawl, client, uri):
    crawl.env["MONGO_URI"], crawl.db = uri, client[crawl.name]


def test_the_graph_is_exact_on_two_shards(crawl, mirrors, tmp_path):
    site, _ = mirrors(16, 25)
    with sharded_cluster(tmp_path) as uri, MongoClient(uri) as client:
        use(crawl, client, uri)
        for number in (1, 2):
            crawl(" ".join(site.mirrors), bodies="true")
            assert crawl.graph() == site.graph_of_mirrors()
            assert set(crawl.field("pass").values()) == {number}
        for name in ("pages", "frontier", "bodies"):
            shards = crawl.db[name].aggregate([{"$collStats": {"count": {}}}])
            assert [shard["count"] > 0 for shard in shards] == [True, True]
        for name, query in [
            ("frontier", {"todo": 2, "origin": site.mirrors[0]}),
            ("pages", {"_id": crawl.db.pages.find_one()["_id"]}),
        ]:
            plan = crawl.db[name].find(query).explain()["queryPlanner"]["winningPlan"]
            assert plan["stage"] == "SINGLE_SHARD"
        top = json.loads(crawl.command("query", crawl.name, "top", "--limit=5", "--json"))
        ranks = sorted(crawl.field("pagerank").values(), reverse=True)
        assert sum(ranks) == pytest.approx(1)
        assert [page["pagerank"] for page in top] == pytest.approx(ranks[:5])

        # The same cluster, for a user who may write one database and not shard it.
        crawl.name = "mine"
        use(crawl, client, add_user(uri, "mine", "readWrite"))
        assert "stays on one shard" in crawl(" ".join(site.mirrors)).err
        assert crawl.graph() == site.graph_of_mirrors()
        assert json.loads(crawl.command("query", "mine", "top", "--json"))
        crawl.command("drop", "mine")
        assert not crawl.db.list_collection_names()


def test_the_graph_is_exact_when_the_primary_is_killed(crawl, mirrors, tmp_path):
    site, servers = mirrors(6, 100)
    routes, killed = servers[0].routes, threading.Event()

    def hold_back_the_rest(hit):
        """So that the kill comes in mid-crawl, however slow this process is."""
        if len(servers[0].hits) > 50:
            killed.wait(120)
        return routes(hit)

    servers[0].routes = hold_back_the_rest
    with replica_set(tmp_path) as (uri, members), MongoClient(uri) as client:
        use(crawl, client, uri)
        process = crawl.start(" ".join(site.mirrors), delay=0.06)
        wait_until(lambda: crawl.db.pages.estimated_document_count() > 50)
        members["{}:{}".format(*client.primary)].kill()
        assert sum(server.paths.total() for server in servers) < 600
        killed.set()
        crawl.finish(process)
        assert crawl.graph() == site.graph_of_mirrors()


def test_no_hot_query_scans_a_collection(crawl, mirrors):
    """Explains what MongoDB's profiler saw in three runs. A pass's start or end may scan, once."""
    site, _ = mirrors(6, 40)
    crawl(site.mirrors[0], scope="web", private="127.0.0.0/8", pages=1)
    crawl.db.create_collection("system.profile", capped=True, size=100 << 20)
    crawl.db.command("profile", 2)
    for _ in range(2):
        crawl(" ".join(site.mirrors), scope="web", private="127.0.0.0/8", pages=1, host_pages=100)
    crawl(" ".join(site.mirrors), scope="web", private="127.0.0.0/8", pages=1000, host_pages=100)
    crawl.db.command("profile", 0)
    shapes, scans = Counter(), set()
    for row in crawl.db.system.profile.find({"planSummary": {"$exists": True}}):
        name, command = row["ns"].partition(".")[2], row["command"]
        query = command.get("filter", command.get("q", command.get("query")))
        if query is None or name == "workers":
            continue
        shapes[shape := (name, *query)] += 1
        if shapes[shape] == 1:
            plan = crawl.db[name].find(query, hint=command.get("hint")).explain()["queryPlanner"]
            if "COLLSCAN" in str(plan["winningPlan"]):
                scans.add(shape)
    assert {shape[0] for shape in shapes} >= {"frontier", "hosts", "leases", "pages", "meta"}
    raising_a_budget = {("frontier", "pass", "$or"), ("hosts",)}
    carrying_over = {("frontier", "pass")}
    ending_a_pass = {
        ("pages", "pass", "gone"),
        ("pages", "pass", "gone", "skipped", "$or"),
        ("pages", "pass", "depth"),
        ("pages", "pass", "depth", "status", "text_hash"),
    }
    # Soft 404s are looked for once for each seed's host.
    of_each_seed = {("pages", "host", "gone", "check_only", "soft_404")}
    assert scans <= raising_a_budget | carrying_over | ending_a_pass | of_each_seed
    assert max(shapes[shape] for shape in carrying_over | ending_a_pass) <= 3
