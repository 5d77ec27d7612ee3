"""`states` on real applications: the screens that it reaches, and the tests that it exports.

real_applications/screens.json lists the screens that a person would count (model-labelled), each
as a regular expression on a state's `url` or `text`. Building the applications needs npm and pip.
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import (
    ROOT,
    SCRAPY,
    crawl_command,
    database,
    free_port,
    require,
    wait_for_port,
)
from crawlproj.browser.chromium import PROGRAMS, find_chromium
from tests.support.servers import NameServer

FOLDER = Path(__file__).with_name("real_applications")
SCREENS = json.loads((FOLDER / "screens.json").read_text())
STARTS = {"adminlte": "/index.html", "django": "/admin/", "jupyterlab": "/lab"}
TUNED_TO = ("swagger", "adminlte", "widgets", "django")
SECONDS = 60
CLICKS = 300  # the budget where the result must not depend on the machine's speed
# What is replaced in AdminLTE's pages, and by what.
FAULTS = {
    "a changed text": "'New Orders' 'Old Orders'",
    "a dead button": """'data-widget="pushmenu"' ''""",
}


@contextmanager
def served(name, folder, port=None, planted=""):
    """Yields the arguments that crawl an application."""
    port = port or free_port()
    server = subprocess.Popen(
        [FOLDER / "site", name, str(port)],
        env={**os.environ, "PLANTED": planted},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        wait_for_port("127.0.0.1", port, seconds=600)
        arguments = {"seeds": f"http://127.0.0.1:{port}{STARTS.get(name, '/')}"}
        if name == "django":
            login = arguments["storage_state"] = folder / "login.json"
            command = [sys.executable, FOLDER / "login.py", arguments["seeds"], login]
            subprocess.run(command, check=True)
        yield arguments
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def screens_missing(name, states):
    return [
        screen
        for screen, patterns in SCREENS[name].items()
        if not any(
            re.search(pattern, state[field])
            for state in states
            for field, pattern in patterns.items()
        )
    ]


def explore(name, db, uri, program=(SCRAPY, "crawl"), cwd=ROOT, **arguments):
    """Crawls while watching for the moment at which the last screen is stored."""
    names = NameServer({})  # the applications name outside hosts, which so do not exist
    settings = {"MONGO_URI": uri, "CRAWL_DNS_SERVERS": names.setting}
    command = crawl_command("states", settings, program, crawl=db.name, delay=0, **arguments)
    began, states, result = time.monotonic(), {}, {}
    process = subprocess.Popen(command, cwd=cwd, stderr=subprocess.PIPE, text=True)
    while True:
        has_ended = process.poll() is not None
        new = db.states.find({"_id": {"$nin": list(states)}}, ["url", "text"])
        states.update((state["_id"], state) for state in new)
        missing = screens_missing(name, states.values())
        if len(missing) < len(result.get("missing", SCREENS[name])):
            counters = db.meta.find_one()["counters"]
            result = {
                "missing": missing,
                "last_seconds": time.monotonic() - began,
                "last_events": counters.get("events", counters.get("clicks", 0)),
            }
        if has_ended:
            break
        time.sleep(0.5)
    names.close()
    seconds, summary = time.monotonic() - began, process.stderr.read()
    if process.returncode:
        sys.exit(summary)
    return {**result, "seconds": seconds, "summary": summary, "states": set(states)}


def describe(name, result, meta):
    total, counters = len(SCREENS[name]), meta["counters"]
    ending = "ended by itself" if meta["state"] == "finished" else "was stopped"
    events = counters.get("events", counters.get("clicks"))
    return (
        f"  {name:12}{total - len(result['missing'])} of {total} screens, the last by "
        f"{result['last_seconds']:.0f} s and {result['last_events']:,} events; {ending} after "
        f"{result['seconds']:.0f} s and {events:,} events. Missing: {result['missing']}"
    )


def run_exported_tests(db, uri, folder, login="", *options):
    file = folder / f"test_{db.name}.py"
    export = [SCRAPY, "export", db.name, "--format", "playwright", "-o", file]
    subprocess.run([*export, "-s", f"MONGO_URI={uri}"], cwd=ROOT, check=True, capture_output=True)
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "REPLAY_STORAGE_STATE": str(login)}
    # The tests take the first browser on PATH. This one resolves no name of an outside host.
    browser, rules = folder / PROGRAMS[0], "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    browser.write_text(f'#!/bin/sh\nexec {find_chromium()} --host-resolver-rules="{rules}" "$@"\n')
    browser.chmod(0o755)
    env["PATH"] = f"{folder}:{env['PATH']}"
    command = [sys.executable, "-I", "-m", "pytest", "-q", *options, file]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout


def reached(folder):
    """Four applications for a minute at most, and the exported tests of each three times."""
    with database(folder) as (client, uri):
        for name in TUNED_TO:
            with served(name, folder) as arguments:
                db = client[name]
                result = explore(name, db, uri, time_limit=SECONDS, **arguments)
                print(describe(name, result, db.meta.find_one()), flush=True)
                for _ in range(3):
                    out = run_exported_tests(db, uri, folder, arguments.get("storage_state", ""))
                    print(f"{'':13}{out.splitlines()[-1]}", flush=True)


def larger(folder):
    """A wiki, an IDE, an editor and a dashboard, each for a minute and a half."""
    with database(folder) as (client, uri):
        for name in [name for name in SCREENS if name not in TUNED_TO]:
            with served(name, folder) as arguments:
                result = explore(name, client[name], uri, time_limit=1.5 * SECONDS, **arguments)
                print(describe(name, result, client[name].meta.find_one()), flush=True)


def agreement(folder):
    """Two crawls of each of the four with the same budget: the share of ids that both have."""
    with database(folder) as (client, uri):
        for name in TUNED_TO:
            with served(name, folder) as arguments:
                first, second = (
                    explore(name, client[name + run], uri, clicks=CLICKS, **arguments)["states"]
                    for run in "ab"
                )
                print(f"  {name:11}{len(first & second)} of {len(first | second)}", flush=True)


def planted(folder):
    """The tests exported from AdminLTE, once a fault is planted in it."""
    port = free_port()
    with database(folder) as (client, uri):
        db = client.adminlte
        with served("adminlte", folder, port) as arguments:
            explore("adminlte", db, uri, clicks=CLICKS, **arguments)
        for fault, replacement in FAULTS.items():
            with served("adminlte", folder, port, replacement):
                out = run_exported_tests(db, uri, folder, "", "-x")
            require("1 failed" in out, f"no test fails for {fault}")
            reason = re.search(r"^E +AssertionError: (.*)", out, re.M)[1]
            print(f"  {fault}: {reason}", flush=True)


CASES = [reached, larger, agreement, planted]
