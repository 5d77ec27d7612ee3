"""Real Scrapyd servers and MongoDB clusters on loopback."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

from benchmarks.harness import ROOT, free_port, outside_project, wait_for_port
from crawlproj.store.install import installed_programs

PROGRAMS = Path(sys.executable).parent
CLUSTER_VERSION = "8.3.7"  # newer than the embedded server, so that both are tested


@contextmanager
def running(command, port, folder, env=None):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "output").open("w") as output:
        process = subprocess.Popen(
            [str(part) for part in command], cwd=folder, env=env, stdout=output, stderr=output
        )
    try:
        wait_for_port("127.0.0.1", port, 60)
        yield process
    finally:
        process.kill()
        process.wait()


def copy_of_checkout(folder):
    ignored = shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info")
    return shutil.copytree(ROOT, folder, symlinks=True, ignore=ignored)


class Scrapyd:
    def __init__(self, port, folder):
        self.url, self.folder = f"http://127.0.0.1:{port}/", folder

    def call(self, method, *, post=False, **fields):
        query = urlencode({"project": "crawlproj", **fields}, doseq=True)
        url = f"{self.url}{method}.json"
        request = (url, query.encode()) if post else (f"{url}?{query}",)
        with build_opener(ProxyHandler({})).open(*request) as reply:
            answer = json.load(reply)
        if answer["status"] != "ok":
            raise RuntimeError(answer)
        return answer

    def schedule(self, spider="links", **arguments):
        return self.call("schedule", post=True, spider=spider, **arguments)["jobid"]

    def pid_of(self, job):
        return next((j["pid"] for j in self.call("listjobs")["running"] if j["id"] == job), None)

    def wait(self, job, seconds=300):
        """Returns the job's log."""
        deadline = time.monotonic() + seconds
        while self.call("status", job=job)["currstate"] != "finished":
            if time.monotonic() > deadline:
                raise TimeoutError((self.folder / "output").read_text())
            time.sleep(0.05)
        return "".join(log.read_text() for log in self.folder.glob(f"logs/*/*/{job}.log"))


@contextmanager
def scrapyd_nodes(folder, count, env):
    """Servers that know the project only from the egg that is deployed to them."""
    nodes, checkout = [], copy_of_checkout(folder / "checkout")
    with ExitStack() as stack:
        for number in range(count):
            port, home = free_port(), folder / f"node{number}"
            home.mkdir()
            (home / "scrapyd.conf").write_text(f"[scrapyd]\nhttp_port={port}\npoll_interval=0.1\n")
            stack.enter_context(running([PROGRAMS / "scrapyd"], port, home, outside_project(env)))
            nodes.append(Scrapyd(port, home))
            stack.callback(_kill_jobs, nodes[-1])
            with (checkout / "scrapy.cfg").open("a") as targets:
                targets.write(f"\n[deploy:node{number}]\nurl = {nodes[-1].url}\n")
            deploy = [PROGRAMS / "scrapyd-deploy", f"node{number}"]
            answer = subprocess.run(deploy, cwd=checkout, capture_output=True, text=True)
            if '"status": "ok"' not in answer.stdout:
                raise RuntimeError(answer.stdout + answer.stderr)
            nodes[-1].call("listspiders")  # which the first job would otherwise wait for
        yield nodes


def _kill_jobs(node):
    with suppress(RuntimeError, ProcessLookupError):
        for job in node.call("listjobs")["running"]:
            os.kill(job["pid"], 9)


def _start_set(stack, folder, name, size, *role):
    """Returns the members' processes by address, once one of them is the primary."""
    import pymongo

    members = {}
    for number in range(size):
        port = free_port()
        command = [
            installed_programs(CLUSTER_VERSION) / "mongod",
            *role,
            f"--replSet={name}",
            f"--port={port}",
        ]
        command += ["--dbpath=.", "--bind_ip=127.0.0.1", "--nounixsocket", "--oplogSize=200"]
        command += ["--wiredTigerCacheSizeGB=0.25"]
        members[f"127.0.0.1:{port}"] = stack.enter_context(
            running(command, port, folder / f"{name}{number}")
        )
    config = {
        "_id": name,
        "configsvr": "--configsvr" in role,
        "members": [{"_id": n, "host": host} for n, host in enumerate(members)],
        "settings": {"electionTimeoutMillis": 3000},
    }
    with pymongo.MongoClient(next(iter(members)), directConnection=True) as first:
        first.admin.command("replSetInitiate", config)
    with pymongo.MongoClient(
        list(members), replicaSet=name, serverSelectionTimeoutMS=90_000
    ) as all:
        all.admin.command("ping")
    return members


@contextmanager
def replica_set(folder):
    """Yields the URI of three members, and their processes by address."""
    with ExitStack() as stack:
        members = _start_set(stack, folder, "set", 3)
        yield f"mongodb://{','.join(members)}/?replicaSet=set", members


@contextmanager
def sharded_cluster(folder):
    """Yields the administrator's URI of a mongos in front of two shards."""
    import pymongo

    key = folder / "key"
    key.touch(0o600)
    key.write_text(secrets.token_hex())
    secured = f"--keyFile={key}"
    with ExitStack() as stack:
        (config,), port = (
            _start_set(stack, folder, "config", 1, "--configsvr", secured),
            free_port(),
        )
        command = [
            installed_programs(CLUSTER_VERSION) / "mongos",
            f"--configdb=config/{config}",
            f"--port={port}",
        ]
        command += ["--bind_ip=127.0.0.1", "--nounixsocket", secured]
        stack.enter_context(running(command, port, folder / "mongos"))
        uri = add_user(f"mongodb://127.0.0.1:{port}", "admin", "root")
        with pymongo.MongoClient(uri) as client:
            for name in ("a", "b"):
                (member,) = _start_set(stack, folder, name, 1, "--shardsvr", secured)
                client.admin.command("addShard", f"{name}/{member}")
        yield uri


@contextmanager
def secured_server(folder):
    """Yields the administrator's URI of one mongod that asks for a login."""
    port = free_port()
    command = [installed_programs(CLUSTER_VERSION) / "mongod", "--auth", f"--port={port}"]
    command += ["--dbpath=.", "--bind_ip=127.0.0.1", "--nounixsocket"]
    with running(command, port, folder):
        yield add_user(f"mongodb://127.0.0.1:{port}", "admin", "root")


def add_user(uri, database, *roles):
    """Returns the new user's URI. A server lets its first user be made from loopback."""
    import pymongo

    name = f"user{secrets.token_hex(4)}"
    with pymongo.MongoClient(uri) as client:
        client[database].command("createUser", name, pwd="hunter2", roles=list(roles))
    return f"mongodb://{name}:hunter2@{urlsplit(uri).netloc.rpartition('@')[2]}/{database}"
