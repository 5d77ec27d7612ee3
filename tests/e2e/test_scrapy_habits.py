"""What a Scrapy user does without thinking twice, in a project from `scrapy startproject`."""

import json
import sys
from pathlib import Path

import pytest

from benchmarks.harness import SCRAPY
from tests.support import habits
from tests.support.apps import data, page
from tests.support.projects import examples_under, start_project
from tests.support.servers import JITTER, Reply, gaps, html, most_at_once, redirect

HABITS = "myproject.spiders.habits."
PLAYWRIGHT = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
STOCK = "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"
NO_SECRETS = "User-agent: *\nDisallow: /secret"


@pytest.fixture
def project(crawl):
    files = {"myproject/spiders/habits.py": Path(habits.__file__).read_text()}
    start_project(crawl, files | examples_under("Your own fields"))
    return crawl


def items_of(crawl):
    lines = (crawl.folder / "items.jsonl").read_text().splitlines()
    return [item for item in map(json.loads, lines) if "outcome" not in item]


def using(component, *settings):
    return {name: json.dumps({HABITS + component: 400}) for name in settings}


@pytest.mark.parametrize("handler", [PLAYWRIGHT, STOCK])
def test_the_gate_holds_whichever_handler_sends(project, serve, handler):
    inner = serve({}, "127.0.0.2")
    links = ["/secret", inner.url, *(f"/{n}" for n in range(30))]
    server = serve(lambda hit: NO_SECRETS if hit.path == "/robots.txt" else html(*links))
    settings = {"DOWNLOAD_HANDLERS": json.dumps({"http": handler, "https": handler})}
    project(server.url, spider="plain", settings=settings, delay=0.2, pages=5, scope="web")
    assert server.paths.total() == 5 and "/secret" not in server.paths and not inner.hits
    assert min(gaps(server.hits)) >= 0.2 - JITTER


def test_the_projects_settings_are_honoured_and_an_argument_wins(project, serve):
    cookie = {"Set-Cookie": "a=1"}
    server = serve({"/": Reply(html("/a", "/b"), headers=cookie), "/a": html("/deep")})
    settings = {"DOWNLOAD_DELAY": 0.2, "DEPTH_LIMIT": 1, "COOKIES_ENABLED": False}
    project(server.url, spider="plain", settings=settings, delay=None)
    assert min(gaps(server.hits)) >= 0.2 - JITTER and most_at_once(server.hits) == 1
    assert "/deep" not in server.paths and not any("cookie" in hit.headers for hit in server.hits)
    assert project.meta["options"] == {"delay": "0.2", "connections": "1", "depth": "1"}
    project(server.url, spider="plain", settings=settings, delay=0, depth=2)
    assert "/deep" in server.paths and project.meta["options"]["delay"] == "0"


def test_a_resume_keeps_its_arguments_against_the_projects_settings(project, serve):
    server = serve({"/": html("/a", "/b", "/c")})
    with (project.folder / "myproject/settings.py").open("a") as file:
        file.write("DOWNLOAD_DELAY = 0\n")
    project(server.url, spider="plain", delay=0.2, pages=1)
    resumed = len(server.hits)
    project(spider="plain", pages=3)
    assert min(gaps(server.hits[resumed:])) >= 0.2 - JITTER
    project(spider="plain", pages=4, settings={"DOWNLOAD_DELAY": 0.1})
    assert project.meta["options"]["delay"] == "0.1"


@pytest.mark.parametrize(
    ("setting", "ours"),
    [
        ("AUTOTHROTTLE_ENABLED", "-a delay"),
        ("HTTPCACHE_ENABLED", "-a bodies"),
        ("JOBDIR", "-a crawl"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(project, serve, setting, ours):
    server = serve({})
    err = project(server.url, spider="plain", settings={setting: 1}, status=2).err
    assert setting in err and ours in err and not server.hits


def test_middlewares_pipelines_odd_settings_and_stats(project, serve):
    index = html("/ignored", "/rewritten", "/a", "/secret", "/logout", "/gone")
    server = serve({"/robots.txt": NO_SECRETS, "/": index, "/a": html(title="A")})
    settings = using("Picky", "DOWNLOADER_MIDDLEWARES", "ITEM_PIPELINES")
    settings |= {"CONCURRENT_REQUESTS": 0, "DEFAULT_REQUEST_HEADERS": '{"Accept-Language": null}'}
    pages = project(server.url, spider="plain", settings=settings).pages(server.url)
    assert [page["mine"] for page in pages.values()] == [1] * 7
    assert (pages["/ignored"]["skipped"], pages["/ignored"]["rule"]) == (
        "middleware",
        "not this one",
    )
    assert pages["/rewritten"]["title"] == "A"
    assert not any("accept-language" in hit.headers for hit in server.hits)
    stats = json.loads((project.folder / "stats.json").read_text())
    assert stats["item_scraped_count"] == 7 and stats["downloader/response_bytes"] > len(index)
    assert stats["downloader/request_count"] == stats["response_received_count"] == len(server.hits)
    assert stats["downloader/response_status_count/200"] == 4
    assert [stats[f"crawlproj/{kind}"] for kind in ("robots", "action")] == [1, 1]
    assert stats.keys() >= {"start_time", "scheduler/dequeued", "memusage/max"}


def test_a_subclass_has_start_urls_arguments_and_requests_of_its_own(project, serve):
    routes = {"/toys": html("/b", title="Toys"), "/b": html(title="B"), "/moved": redirect("/v2")}
    server = serve({"/robots.txt": NO_SECRETS, "/api": data(1), "/v2": data(2), **routes})
    arguments = {"base": server.url, "category": "toys", "colour": "red", "delay": 0}
    project(spider="shop", extra=["-O", "items.jsonl"], **arguments)
    assert project.field("status", server.url) == {"/toys": 200, "/b": 200}
    expected = [
        *({"title": title, "colour": "red"} for title in ("Toys", "B")),
        *({"api": number, "ip": "127.0.0.1"} for number in (1, 2)),
        *({"failed": name} for name in ("HttpError", "Refused")),
    ]
    assert sorted(items_of(project), key=str) == sorted(expected, key=str)
    assert server.paths["/api"] == 1


def test_parse_may_await_a_request_and_yield_a_copy_of_the_page(project, serve):
    server = serve({"/": html("/b"), "/b": html(), "/api": data(7)})
    assert project(server.url, spider="wrapping").field("api", server.url) == {"/": 7, "/b": 7}


def test_playwright_requests_are_rendered_through_the_gate(project, serve):
    source = """fetch('/secret').catch(() => 0); const load = async () =>
        document.body.innerHTML += `<p id=done>${await (await fetch('/api')).json()}</p>`"""
    app = page("<button onclick='load()'>Load</button>", source)
    routes = {"/": html(), "/app": app, "/app?live": app, "/api": data("Loaded")}
    server = serve({"/robots.txt": NO_SECRETS, **routes})
    settings = {"DOWNLOAD_HANDLERS": json.dumps({"http": PLAYWRIGHT, "https": PLAYWRIGHT})}
    project(
        server.url, spider="clicking", more="{}", settings=settings, extra=["-O", "items.jsonl"]
    )
    assert sorted(items_of(project), key=len) == [
        {"text": "Loaded"},
        {"text": "Loaded", "flags": ["playwright"]},
    ]
    assert server.paths == {"/": 1, "/app": 1, "/app?live": 1, "/api": 2}
    more = '{"playwright_context": "other"}'
    assert "playwright_context" in project(server.url, spider="clicking", more=more, status=2).err


def test_states_transitions_and_documents_are_items(project, serve):
    program = Reply("declare variable $x := 1; $x + 1", type="application/xquery")
    server = serve(
        {"/": page("<button onclick=\"this.outerHTML='Two'\">1</button>", ""), "/q.xq": program}
    )
    settings = {"SPIDER_MODULES": "crawlproj.spiders", **using("Census", "ITEM_PIPELINES")}
    project(server.url, spider="states", settings=settings, extra=["-O", "items.jsonl"])
    assert (project.db.states.count_documents({}), items_of(project)) == (2, [])
    project.command("drop", project.name)
    project(f"{server.url}/q.xq", spider="harvest", profile="xquery", settings=settings)
    assert project.db.documents.count_documents({}) == 1
    kinds = set((project.folder / "census.txt").read_text().split())
    assert kinds == {"Page", "State", "Transition", "HarvestedDocument"}


def test_the_documented_example_is_quiet(project, serve):
    server = serve({"/": "<h1>One</h1><a href=/b>b</a>", "/b": "<h1>Two</h1><h2>Three</h2>"})
    project(server.url, spider="headings")
    assert project.field("headings", server.url) == {"/": ["One"], "/b": ["Two", "Three"]}
    assert "pymongo" not in project.err and len(project.err.splitlines()) < 10
    assert "did you mean delay?" in project(server.url, spider="headings", dealy=1, status=2).err


@pytest.mark.parametrize(
    "command",
    [
        ["fetch", "--spider", "plain"],
        ["parse", "--spider", "headings", "--nocolour"],
        [
            "shell",
            "-s",
            'ADDONS={"crawlproj.addon.Addon": 100}',
            "-c",
            "response and response.text",
        ],
    ],
    ids=lambda command: command[0],
)
def test_one_off_commands_fetch_one_url_and_store_nothing(project, serve, command):
    server = serve({"/robots.txt": NO_SECRETS, "/": html("/a", title="Only this")})
    project.env["MONGO_URI"] = f"mongodb://{server.address}:{server.port}"
    assert "Only this" in project.command(*command, "-L", "ERROR", f"{server.url}/")
    project.launch([SCRAPY, *command, f"{server.url}/secret"]).communicate(timeout=120)
    assert [hit.path for hit in server.hits] == ["/robots.txt", "/", "/robots.txt"]


@pytest.mark.parametrize("seed", [1, 2])
def test_whatever_components_do_every_run_ends_and_no_url_is_lost(project, serve, seed):
    paths = [f"/{n}" for n in range(150)]
    server = serve({"/": html(*paths), **{path: html(text=f"Page {path}") for path in paths}})
    settings = using("Chaos", "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "ITEM_PIPELINES")
    for run, raises in enumerate([0.004, 0.004, 0]):
        chaos = {"CHAOS_SEED": 10 * seed + run, "CHAOS_RAISES": raises}
        seeds = None if run else server.url
        process = project.start(seeds, spider="chaotic", settings=settings | chaos, connections=8)
        print(process.communicate(timeout=120)[1], file=sys.stderr)
    assert (project.meta["pass"], project.meta["state"]) == (1, "finished")
    dropped = (project.folder / "dropped.txt").read_text().split()
    stored = project.db.pages.distinct("url", {"outcome": "ok"})
    assert {server.url + path for path in paths} <= {*stored, *dropped} and len(stored) > 50
