"""The ways in which users run the product: three interfaces, each with two kinds of MongoDB."""

import atexit
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cache
from math import nan

from benchmarks.clusters import copy_of_checkout, scrapyd_nodes
from benchmarks.harness import (
    SCRAPY,
    Measurement,
    crawl_command,
    database,
    measure,
    new_environment,
    outside_project,
    scratch_folder,
    wait_until_stopped,
)

STORES = ("embedded", "outside")


@cache
def installed_wheel():
    """The `crawlproj` command of a new environment, which lasts as long as this process."""
    stack = ExitStack()
    atexit.register(stack.close)
    folder = stack.enter_context(scratch_folder())
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", folder / "dist"]
    subprocess.run(build, cwd=copy_of_checkout(folder / "source"), check=True, capture_output=True)
    return new_environment(folder / "wheel", *(folder / "dist").iterdir()) / "crawlproj"


def programs():
    return {"scrapy": SCRAPY, "crawlproj": installed_wheel()}


def run_program(program, *words):
    """`scrapy` runs in the checkout; an installed command gets no help from it."""
    if program == SCRAPY:
        return measure([program, *words])
    with scratch_folder() as empty:
        return measure([program, *words], cwd=empty, env=outside_project())


def crawl_each_way(spider, check, settings=None, **arguments):
    """Crawls six times, calling `check` with each database. Returns the measurements by way."""
    arguments = {"crawl": "c", "delay": 0, "connections": 32, **arguments}
    runs = {}
    for name, program in programs().items():
        for store in STORES:
            runs[name, store] = crawl_into(store, by(program), spider, check, settings, arguments)
    with scratch_folder() as folder, scrapyd_nodes(folder, 1, os.environ) as (node,):
        for store in STORES:
            runs["Scrapyd", store] = crawl_into(store, on(node), spider, check, settings, arguments)
    return runs


def by(program):
    def run(spider, settings, arguments):
        return run_program(program, *crawl_command(spider, settings, ["crawl"], **arguments))

    return run


def on(node):
    def run(spider, settings, arguments):
        pairs = [f"{name}={value}" for name, value in settings.items()]
        began = time.perf_counter()
        log = node.wait(node.schedule(spider, setting=pairs, **arguments))
        return Measurement(time.perf_counter() - began, nan, nan, log)

    return run


def crawl_into(store, run, spider, check, settings, arguments):
    """An outside MongoDB is up before the clock starts; the embedded one is not."""
    with scratch_folder() as data:
        settings = {**(settings or {}), "CRAWL_DATA_DIR": data}
        if store == "embedded":
            measurement = run(spider, settings, arguments)
        with database(data) as (client, uri):
            if store == "outside":
                measurement = run(spider, {**settings, "MONGO_URI": uri}, arguments)
            check(client[arguments["crawl"]])
        wait_until_stopped(data)
    return measurement


def report_ways(runs, title=""):
    """Print the seconds of each interface, with the embedded / an outside MongoDB."""
    interfaces = dict.fromkeys(interface for interface, _ in runs)
    times = (
        f"{interface} " + " / ".join(f"{runs[interface, store].seconds:.2f}" for store in STORES)
        for interface in interfaces
    )
    memory = runs["scrapy", "embedded"].megabytes
    print(f"  {title:24}{'   '.join(times)}   {memory:.0f} MB", flush=True)
