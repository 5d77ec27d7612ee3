"""Each spider and command, through each way of calling it."""

import json
import os
import subprocess
import sys
import time

from benchmarks.applications import Application
from benchmarks.clusters import copy_of_checkout, scrapyd_nodes
from benchmarks.harness import (
    ROOT,
    SCRAPY,
    crawl_command,
    database,
    measure,
    new_environment,
    nginx,
    outside_project,
    require,
    wait_until_stopped,
)
from benchmarks.harvest_site import PlantedSite
from benchmarks.sites import Site
from tests.servers import Server


def installed_wheel(folder):
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", folder / "dist"]
    subprocess.run(build, cwd=copy_of_checkout(folder / "source"), check=True, capture_output=True)
    return new_environment(folder / "wheel", *(folder / "dist").iterdir()) / "crawlproj"


def spiders(folder):
    """Seconds for `links` on 5,000 pages, `states` on 40 states and `harvest` on 1,000 pages."""
    programs = {
        "scrapy": (SCRAPY, {}),
        "crawlproj, from a wheel": (installed_wheel(folder), {"cwd": folder / "empty"}),
        "crawlproj, from a git URL": (
            new_environment(folder / "git", f"git+{ROOT.as_uri()}") / "crawlproj",
            {"cwd": folder / "empty"},
        ),
    }
    (folder / "empty").mkdir()
    planted = PlantedSite(1000, 5)
    with (
        nginx(Site(5000, seed=13).write(folder / "site")) as (port, _),
        nginx(planted.write(folder / "planted")) as (planted_port, _),
        database(folder / "outside") as (_, uri),
        scrapyd_nodes(folder, 1, os.environ) as (node,),
    ):
        jobs = {
            "links": ({"seeds": f"http://127.0.0.1:{port}"}, "ok", 5000),
            "states": ({"seeds": Server(Application(40, seed=13)).url}, "transitions", 120),
            "harvest": (
                {"seeds": f"http://127.0.0.1:{planted_port}", "profile": "xquery"},
                "ok",
                len(planted.resources),
            ),
        }

        def seconds_of(way, spider, settings, arguments):
            if way in programs:
                program, how = programs[way]
                command = crawl_command(spider, settings, (program, "crawl"), **arguments)
                return measure(command, env=outside_project(), **how).seconds
            began = time.perf_counter()
            node.wait(node.schedule(spider, setting=_pairs(settings), **arguments))
            return time.perf_counter() - began

        for number, way in enumerate([*programs, "Scrapyd"]):
            for store in ("embedded", "outside"):
                times = []
                for spider, (arguments, counter, expected) in jobs.items():
                    name = f"{spider}{number}"
                    settings = {"CRAWL_DATA_DIR": folder / name}
                    settings |= {"MONGO_URI": uri} if store == "outside" else {}
                    arguments = {**arguments, "crawl": name, "delay": 0, "connections": 32}
                    times.append(f"{spider} {seconds_of(way, spider, settings, arguments):5.2f}")
                    asking = [
                        SCRAPY,
                        "status",
                        name,
                        "--json",
                        *(f"-s{p}" for p in _pairs(settings)),
                    ]
                    counters = json.loads(measure(asking).output)["counters"]
                    require(counters[counter] == expected, f"{spider} through {way}")
                    wait_until_stopped(folder / name)
                print(f"  {way:28}{store:10}{'   '.join(times)}", flush=True)


def _pairs(settings):
    return [f"{name}={value}" for name, value in settings.items()]


def commands(folder):
    """Seconds for each command on crawls of 5,000 and 50,000 pages with bodies, and for --help."""
    lines = [
        "status c",
        "analyze c",
        *(f"query c {name}" for name in ("broken", "top", "hosts", "duplicates", "orphans")),
        "query c inlinks {origin}/",
        "query c path {origin}/ {origin}/section-49/page-4999.html",
        "report c -o {out}",
        *(
            f"export c --format {name} -o {{out}}"
            for name in ("jsonl", "csv", "parquet", "graphml", "dot", "sitemap", "warc")
        ),
        "drop c",
    ]
    runs = {line: [] for line in lines}
    for pages in (5000, 50_000):
        site = Site(pages, seed=14, page_bytes=6000).write(folder / f"site{pages}")
        with nginx(site) as (port, _), database(folder / f"data{pages}") as (client, uri):
            origin, env = f"http://127.0.0.1:{port}", os.environ | {"MONGO_URI": uri}
            arguments = {"crawl": "c", "delay": 0, "connections": 32, "bodies": "true"}
            measure(crawl_command(seeds=origin, **arguments), env=env)
            require(client.c.pages.count_documents({"status": 200}) == pages, "the pages")
            for number, line in enumerate(lines):
                words = line.format(origin=origin, out=folder / f"out{pages}-{number}").split()
                runs[line].append(measure([SCRAPY, *words], env=env))
    for line, (small, large) in runs.items():
        name = " ".join(word for word in line.split() if word.isalpha() and word != "c")
        print(f"  {name:20}{small.seconds:6.2f}{large.seconds:8.2f}{large.megabytes:7.0f} MB")
    names = sorted(file.stem for file in (ROOT / "crawlproj/commands").glob("[a-z]*.py"))
    slowest = max(measure([SCRAPY, name, "--help"]).seconds for name in names)
    print(f"  the slowest --help  {slowest:6.2f}")


CASES = [spiders, commands]
