"""Rendering and state exploration, beside their baselines, as whole processes."""

import json
import sys

from benchmarks.applications import Application
from benchmarks.harness import (
    QUIET_BROWSER,
    crawl_command,
    database,
    measure,
    nginx,
    report,
    require,
    run_stock,
    stored_graph,
)
from benchmarks.sites import Site
from tests.support.servers import Server

LOADER = """const box = document.querySelector("[data-links]");
if (box) fetch(box.dataset.links).then(reply => reply.json()).then(links => {
  for (const href of links) box.append(Object.assign(document.createElement("a"), {href}));
});"""


def explore(folder, application, settings=None, **arguments):
    server = Server(application)
    settings = {"CRAWL_DATA_DIR": folder, **(settings or {})}
    run = measure(
        crawl_command("states", settings, seeds=server.url, crawl="app", delay=0, **arguments)
    )
    with database(folder) as (client, _):
        names = {
            state["_id"]: state["text"].partition("\n")[0]
            for state in client.app.states.find({}, ["text"])
        }
        edges = [
            (names[t["source"]], t["element"]["text"], names[t["target"]])
            for t in client.app.transitions.find()
        ]
        client.drop_database("app")
    require(sorted(edges) == application.edges(), "our state graph")
    server.close()
    return run


def states(folder):
    """40 states and 120 transitions."""
    application = Application(40, seed=11)
    theirs = measure(
        [
            sys.executable,
            "-m",
            "benchmarks.crawljax_method",
            Server(application).url,
            *QUIET_BROWSER,
        ]
    )
    require(
        list(map(tuple, json.loads(theirs.output))) == application.edges(), "the baseline's graph"
    )
    report({"Crawljax's method": theirs, "crawlproj": explore(folder, application)})


def scripted_site(folder, pages, every):
    """Every `every`th page gets its own links by XHR; all pages load the same script."""
    site = Site(pages, shared_links=3, own_links=8, page_bytes=6000)
    site.write(folder)
    (folder / "site.js").write_text(LOADER)
    for page in range(pages):
        file, extra = (
            folder / (site.path(page)[1:] or "index.html"),
            '<script src="/site.js"></script>',
        )
        markup = file.read_text()
        if page % every == every - 1:
            (folder / f"{page}.json").write_text(
                json.dumps([site.path(t) for t in site.targets[page][3:]])
            )
            markup = (
                markup[: markup.index("<main>")] + f'<div data-links="/{page}.json"></div></body>'
            )
        file.write_text(markup.replace("</body>", f"{extra}</body>"))
    return site


def render(folder, port, site, mode):
    origin = f"http://127.0.0.1:{port}"
    run = measure(
        crawl_command(
            settings={"CRAWL_DATA_DIR": folder / mode},
            seeds=origin,
            crawl="c",
            delay=0,
            render=mode,
        )
    )
    with database(folder / mode) as (client, _):
        require(stored_graph(client.c.pages) == site.graph(origin), f"the graph with render={mode}")
    return run


def xhr_pages(folder):
    """100 pages whose links arrive by XHR."""
    site = scripted_site(folder / "site", 100, every=1)
    with nginx(folder / "site") as (port, _):
        with database(folder / "stock") as (client, uri):
            theirs = run_stock(
                "stock_playwright_spider.py", uri, seeds=f"http://127.0.0.1:{port}/", crawl="s"
            )
            require(len(stored_graph(client.s.pages)) == 100, "the baseline's pages")
        report({"stock scrapy-playwright": theirs, "crawlproj": render(folder, port, site, "auto")})


def one_in_ten(folder):
    """500 pages, of which one in ten needs JavaScript."""
    site = scripted_site(folder / "site", 500, every=10)
    with nginx(folder / "site") as (port, _):
        report({f"render={mode}": render(folder, port, site, mode) for mode in ("always", "auto")})


def state_memory(folder):
    """A row of states of 230 KB each. The memory is the crawler's own, without the browser."""
    report(
        {
            f"{n:,} states": explore(folder, Application(n, ways=1, state_bytes=230_000), states=n)
            for n in (200, 2000)
        },
        ratio=False,
    )


CASES = [states, xhr_pages, one_in_ten, state_memory]
