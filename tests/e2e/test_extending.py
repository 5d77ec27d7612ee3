"""Another Scrapy project, made of the examples in docs/extending.md."""

import gzip
import json
import signal
from base64 import b64encode

import pytest

from benchmarks.harness import crawl_command
from tests.support.processes import wait_until
from tests.support.projects import examples_under, start_project
from tests.support.servers import HANG_UP, JITTER, Reply, gaps, html, in_turn, redirect

PROBE = """
import scrapy

class Probe(scrapy.Spider):
    name = "probe"

    async def start(self):
        for url in self.url.split():
            meta = {"proxy": self.proxy} if hasattr(self, "proxy") else {}
            yield scrapy.Request(url, errback=self.failed, meta=meta)

    def parse(self, response):
        assert str(response.ip_address).startswith("127.") or hasattr(self, "proxy")
        yield {"url": response.url, "type": type(response).__name__, "text": response.text}

    def failed(self, failure):
        yield {"url": failure.request.url, "type": type(failure.value).__name__}
"""


PARTS = """
from scrapy.exceptions import DropItem
from scrapy.http import HtmlResponse

class Part:
    async def process_request(self, request):
        if request.url.endswith("/canned"):
            return HtmlResponse(request.url, body=b"<title>Canned</title>")

    def process_item(self, item):
        if item["status"] == 404:
            raise DropItem("unwanted", log_level="DEBUG")
        for link in item["links"]:
            link["text"] = link["text"].upper()
        return item
"""


def project_from(heading, crawl):
    start_project(crawl, {**examples_under(heading), "myproject/spiders/probe.py": PROBE})


class AddedOn:
    def __init__(self, crawl):
        project_from("The add-on for any spider", crawl)
        self.crawl = crawl

    def start(self, spider, options=(), settings=(), **arguments):
        options = json.dumps({"crawl": self.crawl.name, "delay": 0, **dict(options)})
        settings = {"CRAWL_OPTIONS": options, "LOG_LEVEL": "WARNING", **dict(settings)}
        settings = {"DOWNLOAD_DELAY": 0, "CONCURRENT_REQUESTS_PER_DOMAIN": 8, **settings}
        command = crawl_command(spider, settings, **arguments)
        return self.crawl.launch([*command, "-O", "items.jsonl"])

    def __call__(self, *what, **how):
        self.crawl.finish(self.start(*what, **how))
        lines = (self.crawl.folder / "items.jsonl").read_text().splitlines()
        return {item.pop("url"): item for item in map(json.loads, lines)}


@pytest.fixture
def added_on(crawl):
    return AddedOn(crawl)


def test_a_project_s_middleware_and_pipeline_take_part(crawl, serve):
    project_from("Your own fields", crawl)
    (crawl.folder / "myproject/parts.py").write_text(PARTS)
    settings = {
        "SPIDER_MODULES": "crawlproj.spiders",
        "DOWNLOADER_MIDDLEWARES": '{"myproject.parts.Part": 900}',
        "ITEM_PIPELINES": '{"myproject.parts.Part": 1}',
    }
    server = serve({"/": html("/canned", "/dropped")})
    crawl(server.url, settings=settings)
    assert crawl.field("title", server.url) == {"/": "A page", "/canned": "Canned"}
    assert crawl.pages(server.url)["/"]["links"][0]["text"] == "LINK"
    assert set(server.paths) == {"/", "/dropped"}


def test_an_added_on_spider_gets_the_gate_and_the_graph(crawl, added_on, serve):
    other, twin = serve({}, "127.0.0.2"), serve({"/": html(title="Twin")})
    server = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /secret",
            "/": html("/secret", "/moved", "/out", "/flaky", "/missing", other.url, twin.url),
            "/moved": redirect("/here"),
            "/out": redirect(f"{other.url}/by-redirect"),
            "/here": html(title="Here"),
            "/flaky": in_turn(HANG_UP, Reply(status=500), html(title="At last")),
        }
    )
    items = added_on("titles", {"delay": 0.1}, url=f"{server.url}/")
    assert {item["title"] for item in items.values()} == {"A page", "Here", "Twin", "At last"}
    assert not other.hits and "/secret" not in server.paths
    assert min(gaps(server.hits + twin.hits)) >= 0.1 - JITTER
    pages = crawl.pages(server.url)
    assert {url: page["status"] or page["skipped"] for url, page in pages.items()} == {
        "/": 200,
        "/secret": "robots",
        "/moved": 302,
        "/out": 302,
        "/here": 200,
        "/flaky": 200,
        "/missing": 404,
        f"{other.url}/": "private",
        f"{other.url}/by-redirect": "private",
        f"{twin.url}/": 200,
    }
    assert len(pages["/"]["links"]) == 7
    crawl.env["SCRAPY_SETTINGS_MODULE"] = "crawlproj.settings"
    broken = json.loads(crawl.command("query", crawl.name, "broken", "--json"))
    assert [row["url"] for row in broken] == [f"{server.url}/missing"]


def test_each_run_of_an_added_on_spider_is_a_pass(crawl, added_on, serve):
    server = serve({"/": html("/a"), "/a": in_turn(html(text="old"), html(text="new"))})
    for _ in range(2):
        added_on("titles", url=f"{server.url}/")
    assert (crawl.meta["pass"], crawl.meta["counters"]["changed"]) == (2, 1)


def test_an_added_on_spider_gets_responses_as_from_stock_scrapy(added_on, serve):
    server = serve(
        {
            "/json": Reply('{"a": 1}', type="application/json"),
            "/packed": Reply(gzip.compress(b"<p>caf\xe9"), headers={"Content-Encoding": "gzip"}, type="text/html; charset=latin-1"),
            "/door": redirect("/room", **{"Set-Cookie": "key=1"}),
            "/room": lambda hit: hit.headers["cookie"],
            "/huge": "x" * 5000,
        }
    )  # fmt: skip
    urls = " ".join(server.url + path for path in ("/json", "/packed", "/door", "/huge"))
    items = added_on("probe", settings={"DOWNLOAD_MAXSIZE": 1000}, url=urls)
    assert {url.removeprefix(server.url): item for url, item in items.items()} == {
        "/json": {"type": "JsonResponse", "text": '{"a": 1}'},
        "/packed": {"type": "HtmlResponse", "text": "<p>café"},
        "/room": {"type": "HtmlResponse", "text": "key=1"},
        "/huge": {"type": "FetchError"},
    }
    assert server.paths["/huge"] == 1


def test_an_added_on_spider_s_own_proxy_carries_robots_txt_too(added_on, serve):
    site, proxy = serve({}), serve(lambda hit: "through the proxy", "127.0.0.2")
    login = f"Basic {b64encode(b'ann:secret').decode()}"
    items = added_on("probe", url=f"{site.url}/a", proxy=proxy.url.replace("//", "//ann:secret@"))
    assert items[f"{site.url}/a"]["text"] == "through the proxy" and not site.hits
    assert [(hit.path, hit.headers["proxy-authorization"]) for hit in proxy.hits] == [
        (f"{site.url}/robots.txt", login),
        (f"{site.url}/a", login),
    ]


def test_an_added_on_spider_resumes_from_its_job_folder(crawl, added_on, serve):
    server = serve({f"/{n or ''}": html(f"/{n + 1}") for n in range(12)})
    how = {"settings": {"JOBDIR": "job"}, "url": f"{server.url}/"}
    process = added_on.start("titles", {"delay": 0.2}, **how)
    wait_until(lambda: len(server.paths) > 2)
    process.send_signal(signal.SIGINT)
    crawl.finish(process)
    assert len(server.paths) < 13
    added_on("titles", **how)
    assert (len(crawl.pages()), crawl.meta["pass"], crawl.meta["state"]) == (13, 1, "finished")


def test_no_limit_and_no_user_agent_are_as_in_stock_scrapy(crawl, added_on, serve):
    server = serve(lambda hit: hit.headers.get("user-agent", "nobody"))
    with (crawl.folder / "myproject/settings.py").open("a") as settings:
        settings.write("DOWNLOAD_MAXSIZE = URLLENGTH_LIMIT = 0\nUSER_AGENT = None\n")
    url = f"{server.url}/{'x' * 3000}"
    assert added_on("probe", url=url, settings={"LOG_LEVEL": "DEBUG"})[url]["text"] == "nobody"
    assert "[pymongo" not in crawl.err
