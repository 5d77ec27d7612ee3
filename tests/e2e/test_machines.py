"""Ordinary users on ordinary machines: few open files, a full disk, no sandbox, odd folders."""

import json
import os
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from pymongo import MongoClient

from benchmarks.harness import wait_until_stopped
from crawlproj.store.crashes import MOST_CRASHES, read_crashes
from tests.support.disks import fill, small_disk_at
from tests.support.processes import wait_until
from tests.support.servers import Reply, html
from tests.support.users import (
    PROGRAM,
    crawl_as,
    open_files,
    ordinary_user,
    run_as,
    user_without_namespaces,
)

SCRIPTED = html("/plain") + "<script>document.write('<a href=/scri' + 'pted>x</a>')</script>"


@pytest.fixture
def user():
    return ordinary_user()


@pytest.fixture
def data(embedded):
    return embedded.folder / "data"


@pytest.fixture
def small_disk(data):
    with small_disk_at(data):
        yield data


def mongod_of(data):
    with suppress(OSError, ValueError, psutil.Error):
        return psutil.Process(int((data / "db/mongod.lock").read_text()))


def test_mongod_gets_the_hard_limit_on_open_files(embedded, user, data):
    holder = embedded.launch([*open_files(64, 1000), *user, *PROGRAM, "db"])
    holder.stdout.readline()
    assert mongod_of(data).rlimit(psutil.RLIMIT_NOFILE) == (1000, 1000)


def test_more_crawls_than_open_files_share_one_mongod(embedded, user, data, serve):
    user, server = [*open_files(256, 256), *user], serve({"/": html()})
    embedded.launch([*user, *PROGRAM, "db"]).stdout.readline()
    first = mongod_of(data)
    embedded.finish(embedded.launch([*user, sys.executable, "-m", "benchmarks.machines", "30"]))
    crawl_as(user, embedded, server.url)
    assert len(json.loads(run_as(user, embedded, "status", "--json").out)) == 31
    assert mongod_of(data) == first and not read_crashes(data)


def test_a_wide_crawl_fits_into_few_open_files(crawl, user, serve):
    """Each host answers late, so that all would be open at once, and then stays connected."""

    def late(hit):
        time.sleep(0.3)
        return html() if hit.path == "/" else None

    servers = [serve(late, f"127.0.3.{n + 1}") for n in range(200)]
    seeds = " ".join(server.url for server in servers)
    crawl_as([*open_files(160, 160), *user], crawl, seeds, "-sRETRY_TIMES=0", sitemaps="false")
    assert list(crawl.field("status").values()) == [200] * 200


def test_each_death_of_mongod_is_told_and_too_many_end_the_crawl(embedded, serve, data):
    server = serve({})
    server.routes["/"] = server.stall
    process = embedded.start(server.url)
    holder = embedded.launch([*PROGRAM, "db"])
    holder.stdout.readline()
    wait_until(lambda: server.paths)
    told = []
    listener = threading.Thread(target=lambda: told.extend(process.stderr))
    listener.start()
    dead = [None]
    for number in range(MOST_CRASHES):
        dead.append(wait_until(lambda: (found := mongod_of(data)) not in dead and found))
        dead[-1].kill()
        if not number:
            wait_until(lambda: any("died (killed" in line for line in told))
    assert process.wait(60) == 1
    listener.join()
    assert "keeps failing (killed" in told[-1] and "Traceback" not in "".join(told)
    assert "keeps failing" in embedded.finish(holder, status=1).err


def test_a_mongod_that_cannot_start_says_why(embedded, user, tmp_path):
    (tmp_path / "mongod").write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo db version v7.0.1 && exit\n'
        "echo libssl.so.3: cannot open shared object file >&2; exit 127\n"
    )
    (tmp_path / "mongod").chmod(0o755)
    embedded.env["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    assert "libssl.so.3" in run_as(user, embedded, "db", status=1).err


def test_a_crawl_that_filled_the_disk_can_be_read_and_dropped(embedded, serve, small_disk, user):
    rng = random.Random(1)
    routes = {f"/{n}": lambda _: Reply(rng.randbytes(1 << 20), type="x/y") for n in range(400)}
    server = serve({"/": html(*routes), **routes})
    assert "is full" in crawl_as(user, embedded, server.url, bodies="true", status=1).err
    for command, expected in [
        (["status"], "stopped"),
        (["export", embedded.name, "--format=csv", "-o-"], server.url),
        (["drop", embedded.name], ""),
    ]:
        wait_until_stopped(small_disk)
        fill(small_disk)
        assert expected in run_as(user, embedded, *command).out
    wait_until_stopped(small_disk)
    assert shutil.disk_usage(small_disk).free > 10 << 20


def test_without_a_sandbox_the_crawl_goes_on_and_is_incomplete(crawl, serve):
    user = user_without_namespaces()
    server = serve({"/": Reply(SCRIPTED, headers={"ETag": '"1"'}), "/plain": SCRIPTED})
    said = crawl_as(user, crawl, server.url).err
    if "/scripted" in server.paths:
        pytest.skip("this Chromium has a setuid sandbox")
    assert said.count("sandbox cannot start") == 1 and "docs/machines.md" in said
    assert "apt install" not in said
    assert crawl.field("status", server.url) == {"/": 200, "/plain": 200}
    assert crawl.meta["gaps"] == ["browser"]
    run_as(user, crawl, "query", crawl.name, "broken", "--fail", status=3)

    crawl_as(user, crawl, server.url, '-sPLAYWRIGHT_LAUNCH_OPTIONS={"chromium_sandbox": false}')
    assert "/scripted" in crawl.pages(server.url) and not crawl.meta["gaps"]
    assert "if-none-match" not in server.hits_of("/")[-1].headers


def test_without_a_sandbox_no_application_is_explored(crawl, serve):
    user, server = user_without_namespaces(), serve({"/": SCRIPTED})
    said = crawl_as(user, crawl, server.url, spider="states", status=1).err
    assert "sandbox cannot start" in said


def test_an_unwritable_cache_matters_only_for_installing(crawl, user, serve, tmp_path):
    (tmp_path / "cache").mkdir(mode=0o500)
    crawl.env["XDG_CACHE_HOME"] = str(tmp_path / "cache")
    server = serve({"/": html()})
    assert crawl_as(user, crawl, server.url, scope="domain").field("status") == {
        f"{server.url}/": 200
    }
    if not shutil.which("mongod"):
        crawl.env |= {"MONGO_URI": "", "CRAWL_DATA_DIR": str(tmp_path / "data")}
        (line,) = crawl_as(user, crawl, server.url, status=1).err.splitlines()
        assert "XDG_CACHE_HOME" in line and "CRAWL_DATA_DIR" not in line


def test_an_unwritable_data_folder_is_named(embedded, user, serve, data):
    data.mkdir(mode=0o500)
    (line,) = crawl_as(user, embedded, serve({}).url, status=1).err.splitlines()
    assert f"CRAWL_DATA_DIR: cannot use {data}" in line


def test_any_name_will_do_for_the_data_folder(embedded, user):
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # too long a path would hide the fault
        embedded.env["CRAWL_DATA_DIR"] = folder = f"{short}/a,b x@y:z%41?"
        holder = embedded.launch([*user, *PROGRAM, "db"])
        with MongoClient(holder.stdout.readline().strip()) as client:
            assert client.admin.command("ping")["ok"]
        holder.terminate()
        wait_until_stopped(Path(folder))


def test_a_command_that_is_refused_or_only_looks_makes_no_folder(embedded, user, data):
    assert "no crawls yet" in run_as(user, embedded, "status").err
    for command in (
        ["crawl", "links", "-aseeds=http://127.0.0.1:1/", "-adpeth=1"],
        ["crawl", "links", "-acrawl=web"],
        ["workers", "0", "links"],
        ["drop", "web"],
    ):
        run_as(user, embedded, *command, status=2)
    assert not data.exists()


def test_ctrl_c_is_quiet_at_any_moment_of_the_start(embedded, user, serve):
    server = serve({})
    server.routes["/"] = server.stall
    command = [*user, *PROGRAM, "crawl", "links", f"-aseeds={server.url}"]
    # Moments are counted in the process's own CPU time, so that a busy machine does not move them.
    for moment in (0.15, 0.35, 0.55, 0.75):
        process = embedded.launch(command)
        spent = psutil.Process(process.pid).cpu_times
        wait_until(lambda spent=spent, moment=moment: sum(spent()[:2]) > moment or server.paths)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode in (0, 130, -signal.SIGINT)


def test_output_that_cannot_be_written_gets_one_line(crawl, user, serve):
    server = serve({"/": html("/missing")})
    crawl_as(user, crawl, server.url)
    for command in (["status"], ["query", crawl.name, "broken", "--json"], ["crawl", "-h"], []):
        said = run_as(user, crawl, *command, redirect=">/dev/full", status=1).err
        assert said.splitlines()[-1] == "error: cannot write the output: No space left on device"
    said = crawl_as(user, crawl, server.url, "--logfile=nowhere/log", status=2).err
    assert said.endswith("nowhere/log: No such file or directory\n")


def test_a_failed_start_leaves_the_last_feed_alone(crawl, user, serve):
    crawl.db.customers.insert_one({})
    (crawl.folder / "pages.jsonl").write_text("earlier")
    server = serve({})
    (line,) = crawl_as(user, crawl, server.url, "-Opages.jsonl", status=2).err.splitlines()
    assert "holds other data" in line and (crawl.folder / "pages.jsonl").read_text() == "earlier"
    (line,) = crawl_as(
        user, crawl, server.url, "-O/dev/null/pages.jsonl", status=2
    ).err.splitlines()
    assert "/dev/null/pages.jsonl" in line and not server.hits
