"""The commands of docs/jobs.md, run by a shell as they stand."""

import json
import re
import subprocess
import sys

import networkx
import pyarrow.parquet
import pytest
from lxml import etree

from benchmarks.applications import Application
from benchmarks.harness import ROOT
from tests.support.servers import Reply, html

PROGRAMS = f"""crawlproj() {{ "{sys.executable}" -m crawlproj "$@"; }}
pytest() {{ PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "{sys.executable}" -I -m pytest "$@"; }}
"""


def scripts(heading):
    section = (ROOT / "docs/jobs.md").read_text().split(f"## {heading}")[1].split("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.S)


@pytest.fixture
def shell(crawl):
    def run(script, server, status=0):
        name = re.search(r"crawl=(\w+)", script)[1]
        script = re.sub(rf"(crawl=|crawlproj \w+ ){name}\b", rf"\g<1>{crawl.name}", script)
        crawl.db.client.drop_database(crawl.name)
        how = {"cwd": crawl.folder, "env": {**crawl.env, "SITE": server.url}}
        ended = subprocess.run(["sh", "-ec", PROGRAMS + script], capture_output=True, **how)
        assert ended.returncode == status, ended.stderr.decode()
        return ended.stdout.decode()

    return run


def test_check_a_site_in_ci(shell, crawl, serve):
    accept, check = scripts("Check a site in CI")
    shell(accept, serve({"/": html("/known")}))
    shell(check, serve({"/": html("/known", "/a"), "/a": html("/known")}))
    shell(check, serve({"/": html("/known", "/new")}), status=1)
    (failed,) = etree.parse(crawl.folder / "links.xml").xpath("//testcase[failure]/@name")
    assert failed.endswith("/new")


def test_audit_a_staging_site_behind_a_login(shell, crawl, serve):
    pages = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /", type="text/plain"),
        "/": html("/untitled", "/posts/3/delete"),
        "/untitled": html(title=""),
    }
    server = serve(
        lambda hit: (
            pages.get(hit.path) if hit.headers.get("cookie") == "user=ann" else Reply("", 401)
        )
    )
    cookie = {"name": "user", "value": "ann", "domain": server.address, "path": "/", "expires": -1}
    (crawl.folder / "login.json").write_text(json.dumps({"cookies": [cookie], "origins": []}))
    out = shell(*scripts("Audit a staging site"), server)
    assert "title_missing" in out and "/posts/3/delete" in out
    assert set(server.paths) == {"/", "/untitled"}
    assert (crawl.folder / "staging.html").exists()


def test_build_a_text_corpus(shell, crawl, serve):
    server = serve({"/": html("/hive"), "/hive": html(text="Bees make honey.", title="Hive")})
    assert f"{server.url}/hive" in shell(*scripts("Build a text corpus"), server)
    (file,) = crawl.folder.glob("corpus/*/hive.md")
    assert "Bees make honey." in file.read_text()
    assert len((crawl.folder / "corpus.jsonl").read_text().splitlines()) == 2


def test_map_an_application(shell, crawl, serve):
    out = shell(*scripts("Map an application"), serve(Application(3, ways=1)))
    assert "State 2" in out and "3 passed" in out
    assert (crawl.folder / "app.html").exists()


def test_query_the_link_graph(shell, crawl, serve):
    server = serve({"/": html("/shop"), "/shop": html("/prices"), "/prices": html()})
    assert shell(*scripts("Query the link graph"), server).count(f"{server.url}/shop") >= 3
    assert pyarrow.parquet.read_table(crawl.folder / "tables/links.parquet").num_rows == 2
    assert networkx.read_graphml(crawl.folder / "graph.graphml").number_of_edges() == 2
