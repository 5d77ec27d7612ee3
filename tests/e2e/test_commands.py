"""The command line: arguments, messages, the embedded server and installation."""

import json
import os
import pty
import stat
import subprocess
from contextlib import suppress

import psutil
import pytest

from benchmarks.harness import ROOT, SCRAPY, crawl_command, database, free_port
from tests.support.processes import is_alive, wait_until
from tests.support.servers import html
from tests.support.users import PROGRAM


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dpeth": 1}, "unknown argument 'dpeth': did you mean depth?"),
        ({"delay": -1}, "delay='-1': expected a time"),
        ({"pages": "many"}, "pages='many'"),
        ({"allow": "("}, "allow='(': not a regular expression"),
        ({"private": "10.0.0.0/99"}, "private="),
        ({"crawl": "a.b"}, "crawl='a.b'"),
        ({"settings": {"CRAWL_PROXY": "socks://ann:hunter2@x"}}, "CRAWL_PROXY: expected"),
        ({"settings": {"MONGO_URI": "postgres://ann:hunter2@x"}}, "MONGO_URI is not usable"),
        ({"spider": "linx"}, "name one spider"),
    ],
)
def test_a_mistake_gets_one_line_and_no_request(crawl, serve, arguments, message):
    server = serve({})
    (line,) = crawl(server.url, status=2, **arguments).err.splitlines()
    assert message in line and "hunter2" not in line
    assert not server.hits


def test_an_unreachable_mongodb_exits_1_without_its_password(crawl, serve):
    crawl.env["MONGO_URI"] = f"mongodb://ann:hunter2@127.0.0.1:{free_port()}"
    (line,) = crawl(serve({}).url, status=1).err.splitlines()
    assert "cannot reach MongoDB" in line and "hunter2" not in line


def test_a_database_with_other_data_is_left_alone(crawl, serve):
    crawl.db.customers.insert_one({})
    assert "holds other data" in crawl(serve({}).url, status=2).err
    crawl.command("drop", crawl.name, status=2)
    assert crawl.db.list_collection_names() == ["customers"]


def test_a_later_format_is_refused(crawl, serve):
    server = serve({"/": html()})
    crawl(server.url).db.meta.update_one({}, {"$inc": {"format": 1}})
    assert "upgrade crawlproj" in crawl(server.url, status=1).err


def test_status_and_drop_on_the_embedded_server(embedded, serve):
    server = serve({"/": html("/missing")})
    embedded(server.url, crawl=None, _job="1")
    assert embedded.out == ""
    (status,) = json.loads(embedded.command("status", "--json"))
    assert status["crawl"].startswith("127-0-0-1-")
    assert (status["state"], status["pages"], status["errors"]) == ("finished", 2, 1)
    assert "finished" in embedded.command("status", "127")
    embedded.command("drop", "127")
    embedded.command("status", "127", status=2)


def test_a_running_crawl_opens_no_port_and_cannot_be_dropped(embedded, serve, tmp_path):
    server = serve({})
    server.routes["/"] = server.stall
    process = embedded.start(server.url)
    wait_until(lambda: server.paths)
    mongod = psutil.Process(int((tmp_path / "data/db/mongod.lock").read_text()))
    for program in (mongod, psutil.Process(process.pid)):
        assert not [c for c in program.net_connections("tcp") if c.status == psutil.CONN_LISTEN]
    (path,) = {c.laddr for c in mongod.net_connections("unix") if c.laddr}
    assert stat.S_IMODE(os.stat(path).st_mode) == 0o600
    embedded.command("drop", embedded.name, status=1)
    assert json.loads(embedded.command("status", embedded.name, "--json"))["state"] == "running"
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    assert mongod in family
    assert wait_until(lambda: not any(map(is_alive, family)))


def test_concurrent_runs_share_the_server_in_a_folder_with_a_long_name(embedded, serve, tmp_path):
    embedded.env["CRAWL_DATA_DIR"] = folder = str(tmp_path / ("dätä " * 30))
    server = serve({"/": html()})
    for process in [embedded.start(server.url, crawl=f"c{n}") for n in range(3)]:
        embedded.finish(process)
    with database(folder) as (client, _):
        assert [client[f"c{n}"].pages.count_documents({}) for n in range(3)] == [1, 1, 1]


def test_a_terminal_gets_a_live_display(crawl, serve):
    server = serve({"/": html(*(f"/{n}" for n in range(8)))})
    ours, theirs = pty.openpty()
    command = crawl_command(seeds=server.url, crawl=crawl.name)
    process = subprocess.Popen(command, env={**crawl.env, "TERM": "xterm"}, stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(ours, 4096):
            shown += chunk
    assert process.wait() == 0
    assert b"\x1b[" in shown and b"hosts waiting" in shown and b"9 pages" in shown


def test_elsewhere_progress_is_a_plain_line(crawl, serve):
    server = serve({"/": html(*(f"/{n}" for n in range(24)))})
    assert "hosts waiting" in crawl(server.url, delay=0.25).err
    assert "\x1b" not in crawl.err


def test_every_command_has_help():
    for command in ("db", "drop", "status"):
        assert "Usage" in subprocess.check_output([SCRAPY, command, "--help"], text=True)


def test_the_help_of_crawl_has_the_arguments_of_the_spider(crawl):
    everything = " ".join(crawl.command("crawl", "--help").split())
    assert "(default: host, web for harvest)" in everything and "clicks=" in everything
    of_links = crawl.command("crawl", "links", "-h")
    assert "depth=" in of_links and "clicks=" not in of_links


def test_our_commands_are_listed_apart_from_scrapys():
    ours, _, theirs = subprocess.check_output(PROGRAM, text=True).partition("Scrapy's own")
    for file in (ROOT / "crawlproj/commands").glob("[a-z]*.py"):
        assert f"\n  {file.stem} " in ours
    assert "genspider" in theirs and "genspider" not in ours
