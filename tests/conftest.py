import os
import subprocess
import uuid
from pathlib import Path

import pytest

from benchmarks.harness import ROOT, SCRAPY, compile_source, crawl_command, database, stored_graph
from benchmarks.sites import Site
from tests.support.servers import NameServer, Server, routes_of
from tests.support.warm_start import WARM


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        compile_source()


def pytest_unconfigure():
    WARM.close()


@pytest.fixture(scope="session")
def mongo(tmp_path_factory):
    """A real mongod for the whole session, as a client and its URI."""
    with database(tmp_path_factory.mktemp("mongo")) as server:
        yield server


@pytest.fixture
def serve():
    servers = []

    def start(routes, address="127.0.0.1", **how):
        servers.append(Server(routes, address, **how))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def dns():
    """Every crawl of the tests asks this, so that no name leaves the machine."""
    server = NameServer({}, ttl=1)
    yield server
    server.close()


class Crawl:
    """Runs the real commands on one crawl, and reads what they stored."""

    def __init__(self, client, uri, dns, folder):
        self.name = f"test-{uuid.uuid4().hex[:12]}"
        self.folder = Path(folder)
        self.db = client[self.name]
        self.env = {
            **os.environ,
            "MONGO_URI": uri,
            "CRAWL_DNS_SERVERS": dns.setting,
            "CRAWL_BACKOFF_SECONDS": "0.05",
            "CRAWL_HOST_WAIT_SECONDS": "15",
            "SCRAPY_SETTINGS_MODULE": "crawlproj.settings",
            "PYTHONPATH": str(ROOT),
            "TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS": "",  # or stock Scrapy's cookies download it
        }
        self.wrapper = []  # a program that runs each command
        self.processes = []

    def launch(self, command):
        self.processes.append(
            subprocess.Popen(
                [*self.wrapper, *command],
                cwd=self.folder,
                env=self.env,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        )
        return self.processes[-1]

    def start(self, seeds=None, **arguments):
        return self.launch(self._crawl_command(seeds, **arguments))

    def _crawl_command(self, seeds, *, spider="links", settings=None, extra=(), **arguments):
        arguments = {
            "crawl": self.name,
            **({"seeds": seeds, "delay": 0} if seeds else {}),
            **arguments,
        }
        given = {name: value for name, value in arguments.items() if value is not None}
        return [*crawl_command(spider, settings, **given), *extra]

    def finish(self, process, status=0):
        self.out, self.err = process.communicate(timeout=120)
        return self._check(process.returncode, status)

    def _check(self, status, expected):
        assert status == expected, self.err
        assert "Traceback" not in self.err and "Warning" not in self.err, self.err
        return self

    def _run(self, command, status):
        if self.wrapper or (ended := WARM.run(command, self.folder, self.env, 120)) is None:
            return self.finish(self.launch(command), status)
        self.out, self.err = ended.stdout, ended.stderr
        return self._check(ended.returncode, status)

    def __call__(self, seeds=None, *, status=0, **arguments):
        return self._run(self._crawl_command(seeds, **arguments), status)

    def command(self, *arguments, status=0):
        return self._run([SCRAPY, *map(str, arguments)], status).out

    def pages(self, origin=""):
        return {page["url"].removeprefix(origin): page for page in self.db.pages.find()}

    def field(self, name, origin=""):
        return {url: page[name] for url, page in self.pages(origin).items()}

    def graph(self):
        return stored_graph(self.db.pages)

    @property
    def meta(self):
        return self.db.meta.find_one()


@pytest.fixture
def crawl(mongo, dns, tmp_path):
    crawl = Crawl(*mongo, dns, tmp_path)
    yield crawl
    for process in crawl.processes:
        process.kill()
        process.communicate()
    mongo[0].drop_database(crawl.name)


@pytest.fixture
def embedded(crawl, tmp_path):
    """The same, on an embedded MongoDB of its own."""
    del crawl.env["MONGO_URI"]
    crawl.env["CRAWL_DATA_DIR"] = str(tmp_path / "data")
    return crawl


@pytest.fixture
def mirrors(serve):
    """Makes one generated site on several addresses, with links between them."""

    def start(addresses, pages):
        servers = [serve({}, f"127.0.2.{n + 1}") for n in range(addresses)]
        site = Site(pages, own_links=5, page_bytes=2000, mirrors=tuple(s.url for s in servers))
        for server in servers:
            server.routes = routes_of(site)
        return site, servers

    return start
