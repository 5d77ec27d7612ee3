"""Each spider and command, in each way of calling it, at a usual size and at ten times that."""

import json
import time
from functools import partial

from benchmarks.applications import Application
from benchmarks.harness import (
    ROOT,
    SCRAPY,
    crawl_command,
    database,
    measure,
    new_environment,
    nginx,
    require,
    scratch_folder,
    stored_graph,
    wait_until_stopped,
)
from benchmarks.harvest_site import PlantedSite
from benchmarks.sites import Site
from benchmarks.ways import (
    STORES,
    by,
    crawl_each_way,
    crawl_into,
    programs,
    report_ways,
    run_program,
)
from benchmarks.xquery import write_corpus
from tests.support.servers import Server

_FORMATS = ("jsonl", "csv", "parquet", "graphml", "dot", "sitemap", "warc")
_COMMANDS = [
    "status c",
    "analyze c",
    *(f"query c {name}" for name in ("broken", "redirects", "top", "hosts", "orphans")),
    *(f"query c {name}" for name in ("duplicates", "changes")),
    *(f"query c {name} {{origin}}/" for name in ("inlinks", "outlinks")),
    "query c path {origin}/ {origin}/section-49/page-4999.html",
    "report c -o {out}",
    *(f"export c --format {name} -o {{out}}" for name in _FORMATS),
    "drop c",
]


def has_count(name, expected, db):
    require(db.meta.find_one()["counters"][name] == expected, f"the count of {name}")


def states(folder):
    """Applications of 40 and 400 states."""
    for size in (40, 400):
        server, check = (
            Server(Application(size, seed=13)),
            partial(has_count, "transitions", 3 * size),
        )
        report_ways(crawl_each_way("states", check, seeds=server.url), f"{size} states")
        server.close()


def harvest(folder):
    """Sites of 1,000 and 10,000 pages, with planted programs."""
    for size in (1000, 10_000):
        site = PlantedSite(size, 5)
        with nginx(site.write(folder / str(size))) as (port, _):
            check, seed = partial(has_count, "ok", len(site.resources)), f"http://127.0.0.1:{port}"
            runs = crawl_each_way("harvest", check, seeds=seed, profile="xquery")
        report_ways(runs, f"{size:,} pages")


def installs(folder):
    """5,000 pages by `crawlproj` from a git URL, and by `workers 2`."""
    from_git = new_environment(folder / "git", f"git+{ROOT.as_uri()}") / "crawlproj"
    site = Site(5000, seed=13)

    def team(program):
        return lambda spider, settings, arguments: run_program(
            program, *crawl_command(spider, settings, ["workers", 2], **arguments)
        )

    with nginx(site.write(folder / "site")) as (port, _):
        origin = f"http://127.0.0.1:{port}"
        arguments = {"seeds": origin, "crawl": "c", "delay": 0, "connections": 32}

        def crawl(store, run):
            def check(db):
                require(stored_graph(db.pages) == site.graph(origin), "the graph")

            return crawl_into(store, run, "links", check, None, arguments)

        for title, way, ways in (
            ("crawl", by, {"scrapy": SCRAPY, "from git": from_git}),
            ("workers 2", team, programs()),
        ):
            runs = {(name, s): crawl(s, way(ways[name])) for name in ways for s in STORES}
            report_ways(runs, title)


def run_commands(program, store, origin, pages, folder):
    """Each command on a new crawl. With the embedded MongoDB, each has to start it."""
    data, runs = folder / "data", {}
    arguments = {"seeds": origin, "crawl": "c", "delay": 0, "connections": 32, "bodies": "true"}

    def run_all(setting):
        measure([*crawl_command(**arguments), "-s", setting])
        for number, line in enumerate(_COMMANDS):
            if store == "embedded":
                wait_until_stopped(data)
            words = line.format(origin=origin, out=folder / f"out{number}").split()
            asks_json = ["--json"] * (words[0] in ("status", "analyze"))
            runs[line] = run_program(program, *words, *asks_json, "-s", setting)

    if store == "embedded":
        run_all(f"CRAWL_DATA_DIR={data}")
    else:
        with database(data) as (_, uri):
            run_all(f"MONGO_URI={uri}")
    wait_until_stopped(data)
    for line in ("status c", "analyze c"):
        require(json.loads(runs[line].output)["pages"] == pages, f"the pages of {line}")
    with (folder / f"out{_COMMANDS.index('export c --format jsonl -o {out}')}").open() as lines:
        require(sum(1 for _ in lines) == pages, "the exported pages")
    return runs


def commands(folder):
    """Crawls of 5,000 and 50,000 pages, with bodies."""
    for pages in (5000, 50_000):
        print(f"  {pages:,} pages", flush=True)
        site = Site(pages, seed=14, page_bytes=6000).write(folder / f"site{pages}")
        runs = {}
        with nginx(site) as (port, _):
            for name, program in programs().items():
                for store in STORES:
                    with scratch_folder() as work:
                        origin = f"http://127.0.0.1:{port}"
                        runs[name, store] = run_commands(program, store, origin, pages, work)
        for line in _COMMANDS:
            title = " ".join(word for word in line.split() if word.isalpha() and word != "c")
            report_ways({way: lines[line] for way, lines in runs.items()}, title)


def without_a_crawl(folder):
    """Seconds for `xquery` on programs of 10 KB, `db` until it prints its URI, and `--help`."""
    for size in (1, 30, 300):
        (folder / str(size)).mkdir()
        write_corpus(folder / str(size), size, 10_240)
    names = sorted(file.stem for file in (ROOT / "crawlproj/commands").glob("[a-z]*.py"))
    for name, program in programs().items():
        runs = {"parse": run_program(program, "xquery", "parse", folder / "1/0.xq")}
        for size in (30, 300):
            for words in (["stats"], ["count", "//FLWORExpr"]):
                run = run_program(program, "xquery", *words, folder / str(size), "--json")
                require(json.loads(run.output)["programs"] == size, "the number of programs")
                runs[f"{words[0]} of {size}"] = run
        seconds = {title: run.seconds for title, run in runs.items()}
        began = time.perf_counter()
        with database(folder / name, program):
            seconds["db"] = time.perf_counter() - began
        wait_until_stopped(folder / name)
        seconds["slowest --help"] = max(run_program(program, n, "--help").seconds for n in names)
        print(f"  {name:12}" + "   ".join(f"{k} {v:.2f}" for k, v in seconds.items()), flush=True)


CASES = [states, harvest, installs, commands, without_a_crawl]
