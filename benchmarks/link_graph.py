"""The headline: a generated site from nginx, beside stock Scrapy, as whole processes.

Each of our runs starts its own embedded MongoDB in an empty folder, and that is in its time.
The baseline gets a MongoDB that is already running.
"""

import argparse
import statistics
import time
from collections import Counter

from benchmarks.harness import (
    crawl_command,
    database,
    measure,
    nginx,
    require,
    run_stock,
    scratch_folder,
    stored_graph,
)
from benchmarks.sites import Site


def compare(site, rounds):
    results = {"stock Scrapy": [], "crawlproj": []}
    with scratch_folder() as folder, nginx(site.write(folder / "site")) as (port, log):
        origin = f"http://127.0.0.1:{port}"
        graph = site.graph(origin)
        for number in range(rounds):
            with database(folder / "stock") as (client, uri):
                results["stock Scrapy"].append(
                    run_stock("stock_spider.py", uri, seeds=f"{origin}/", crawl=f"s{number}")
                )
                require(stored_graph(client[f"s{number}"].pages) == graph, "the baseline's graph")
            time.sleep(1.5)  # for that MongoDB to stop
            logged = len(log.read_text().splitlines())
            data = folder / f"data{number}"
            command = crawl_command(
                settings={"CRAWL_DATA_DIR": data},
                seeds=origin,
                crawl="ours",
                delay=0,
                connections=32,
            )
            results["crawlproj"].append(measure(command))
            with database(data) as (client, _):
                pages = client.ours.pages
                require(stored_graph(pages) == graph, "our graph")
                depths = {page["url"]: page["depth"] for page in pages.find({}, {"links": 0})}
                require(depths == site.depths(origin), "our depths")
            requests = Counter(line.split()[2] for line in log.read_text().splitlines()[logged:])
            require(set(requests.values()) == {1}, "a page was requested twice")
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    medians = {}
    for name, runs in compare(Site(options.pages, options.seed), options.rounds).items():
        seconds, cpu = medians[name] = [
            statistics.median(getattr(run, field) for run in runs)
            for field in ("seconds", "cpu_seconds")
        ]
        print(
            f"{name:14}{seconds:7.2f} s{cpu:7.2f} s CPU{max(run.megabytes for run in runs):6.0f} MB"
        )
    wall, cpu = (theirs / ours for theirs, ours in zip(*medians.values(), strict=True))
    print(f"{wall:.1f}x as fast; {cpu:.1f}x per second of CPU")


if __name__ == "__main__":
    main()
