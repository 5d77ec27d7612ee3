"""Runs commands as users do: not as root, and under their limits. Only the child is affected."""

import os
import shlex
import subprocess
import sys
from functools import cache

import pytest

PROGRAM = [sys.executable, "-m", "crawlproj"]
# In a user namespace, the child has another id and no privileges, and still owns the test's files.
_ORDINARY = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
# With no id mapped, the kernel denies it namespaces of its own, as a container or AppArmor does.
_CONFINED = ["unshare", "--user"]


@cache
def _works(*prefix):
    return subprocess.run([*prefix, "true"], capture_output=True).returncode == 0


def ordinary_user():
    if os.geteuid() == 0 and not _works(*_ORDINARY):
        pytest.skip("root cannot become another user here without losing its files")
    return _ORDINARY if os.geteuid() == 0 else []


def user_without_namespaces():
    if _works(*_CONFINED):
        return _CONFINED
    return ordinary_user()  # this machine denies them already


def open_files(soft, hard):
    return ["prlimit", f"--nofile={soft}:{hard}"]


def run_as(user, crawl, *arguments, status=0, redirect=""):
    command = [*user, *PROGRAM, *map(str, arguments)]
    if redirect:
        command = ["sh", "-c", f"{shlex.join(command)} {redirect}"]
    return crawl.finish(crawl.launch(command), status)


def crawl_as(user, crawl, seeds, /, *extra, status=0, spider="links", **arguments):
    arguments = {"seeds": seeds, "crawl": crawl.name, "delay": 0, **arguments}
    given = [f"-a{name}={value}" for name, value in arguments.items() if value is not None]
    return run_as(user, crawl, "crawl", spider, *given, *extra, status=status)
