"""Other crawlers, which this installs into a scratch folder."""

import subprocess
from pathlib import Path

from benchmarks.harness import (
    crawl_embedded,
    graph_of,
    measure,
    new_environment,
    nginx,
    outside_project,
    report,
    requests_in,
    require,
)
from benchmarks.sites import Site

HERE = Path(__file__).parent
SPIDER_RS = [f"@spider-rs/spider-rs{part}@0.0.157" for part in ("", "-linux-x64-gnu")]


def crawlers(folder):
    """5,000 pages. Crawlee keeps links in memory; wget2 and spider-rs keep no graph."""
    python = new_environment(folder / "crawlee", "crawlee[parsel]==1.11.0") / "python"
    npm = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, *SPIDER_RS]
    subprocess.run(npm, check=True)
    env = outside_project() | {"NODE_PATH": str(folder / "node_modules")}
    site, runs = Site(5000, seed=12), {}
    # wget2 takes pages with one ETag for copies, and nginx makes those of time and size.
    with nginx(site.write(folder / "site"), extra="etag off;") as (port, log):
        origin = f"http://127.0.0.1:{port}"
        commands = {
            "Crawlee": [python, "-I", HERE / "crawlee_crawler.py"],
            "wget2": ["wget2", "-q", "-r", "-l100", "--delete-after", "--max-threads=32"],
            "spider-rs": ["node", HERE / "spider_rs_crawler.js"],
        }
        for name, command in commands.items():
            log.write_text("")
            runs[name] = measure([*command, f"{origin}/"], cwd=folder, env=env)
            requested = {origin + path for _, _, path in requests_in(log)}
            require(requested >= site.graph(origin).keys(), f"the pages of {name}")
        runs["crawlproj"], pages = crawl_embedded(origin)
    require(graph_of(pages) == site.graph(origin), "our graph")
    report(runs)


CASES = [crawlers]
