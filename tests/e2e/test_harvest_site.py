"""Harvests of a generated site: what they find, how soon, and under crashes and in teams."""

import random

import pytest

from benchmarks.harvest_site import PlantedSite, planted_web, valid_texts
from tests.support.harvests import harvest
from tests.support.processes import SMALL_FLUSHES, kill_after, team, wait_until
from tests.support.servers import JITTER, Reply, gaps


def routes_of(site):
    return {path: Reply(body, type=type) for path, (type, body) in site.resources.items()}


@pytest.fixture
def planted(serve):
    def start(site, address="127.0.0.1"):
        return serve(routes_of(site), address)

    return start


def assert_complete(crawl, site, *servers):
    documents = valid_texts(crawl.db.documents)
    for text, paths in site.programs.items():
        urls = [server.url + path for server in servers for path in paths]
        assert sorted(documents[text]["urls"]) == sorted(urls)


def test_recall_and_precision(crawl, planted):
    site = PlantedSite(1000)
    harvest(crawl, planted(site).url)
    recall, precision = site.score(crawl.db.documents)
    assert recall >= 0.98 and precision >= 0.98
    assert set(crawl.db.documents.distinct("kind")) == {"file", "text", "block"}


def test_best_first_finds_twice_as_many_with_a_fifth_of_the_site(crawl, planted):
    site, recall = PlantedSite(1000), {}
    server, budget = planted(site), len(site.resources) // 5
    for order in ("best", "breadth"):
        crawl.db.client.drop_database(crawl.name)
        harvest(crawl, server.url, order=order, pages=budget)
        assert len(crawl.pages()) == budget
        recall[order], _ = site.score(crawl.db.documents)
    assert recall["best"] >= 2 * recall["breadth"] > 0


def test_kills_lose_no_document_and_no_url(crawl, planted):
    site, rng = PlantedSite(400, seed=2), random.Random(2)
    server = planted(site)
    for moment in (30, 70, 200):
        run = crawl.start(server.url, spider="harvest", profile="xquery", settings=SMALL_FLUSHES)
        kill_after(run, server, moment, rng)
    harvest(crawl, server.url)
    assert_complete(crawl, site, server)
    assert crawl.meta["pass"] == 1
    assert f"{crawl.db.documents.count_documents({})} documents" in crawl.err


def test_a_team_and_a_worker_that_joins_by_name_share_one_corpus(crawl, planted):
    site = PlantedSite(100, seed=3)
    servers = [planted(site, f"127.0.2.{n + 1}") for n in range(3)]
    seeds = " ".join(server.url for server in servers)
    leader = team(crawl, 2, seeds, "harvest", profile="xquery", delay=0.04)
    wait_until(lambda: servers[0].hits)
    crawl(spider="harvest")
    crawl.finish(leader)
    assert_complete(crawl, site, *servers)
    assert {count for server in servers for count in server.paths.values()} == {1}


@pytest.mark.parametrize("delay", [0, 0.05])
def test_the_budget_goes_to_the_hosts_that_yield(crawl, serve, delay):
    servers = {each.url: each for each in (serve({}, f"127.0.4.{n + 1}") for n in range(60))}
    web = planted_web(list(servers), relevant=3, pages=50)
    for origin, site in web.items():
        servers[origin].routes = routes_of(site)
    programs = {text for site in web.values() for text in site.programs}
    budget = sum(len(site.resources) for site in web.values()) // 5
    harvest(crawl, " ".join(web), pages=budget, delay=delay)
    # Hosts that took turns would each get a fifth of their URLs.
    assert len(programs & valid_texts(crawl.db.documents).keys()) >= 0.6 * len(programs)
    assert len(crawl.pages()) == budget
    assert not delay or min(min(gaps(each.hits)) for each in servers.values()) >= delay - JITTER
