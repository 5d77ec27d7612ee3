"""What the machine and the database server allow, and how their refusals are worded."""

import re
from pathlib import Path

import pytest

from crawlproj.errors import UsageError
from crawlproj.store.crashes import MOST_CRASHES, WINDOW_SECONDS, Crash, add_crash, read_crashes
from crawlproj.store.denials import NotAllowed, denial

ROOT = Path(__file__).parents[2]
ONLY_LINUX = re.compile(
    r"""["']/(proc|sys)\b|sched_[gs]et|prctl|prlimit|RLIMIT_|epoll|eventfd|memfd|pidfd|fallocate"""
    r"|O_TMPFILE|pipe2|SO_PEERCRED|TCP_KEEPIDLE|TCP_QUICKACK|malloc_trim"
)


def test_one_module_has_all_that_only_linux_has():
    sources = [file for top in ("crawlproj", "spiders", "pipelines") for file in (ROOT / top).rglob("*.py")]  # fmt: skip
    assert {file.name for file in sources if ONLY_LINUX.search(file.read_text())} == {"machine.py"}


@pytest.mark.parametrize(
    ("code", "message", "kind", "advice"),
    [
        (8000, "user is not allowed to do action [find] on [web.meta]", NotAllowed, "readWrite"),
        (8000, "Database name web is too long. Max database name length is 38 bytes.", UsageError, "-a crawl=NAME, of at most 38"),
        (73, "db name must be at most 63 characters, found: 70", UsageError, "-a crawl=NAME, of at most 63"),
    ],
)  # fmt: skip
def test_refusals_of_hosted_servers(code, message, kind, advice):
    error = denial(code, message, "web")
    assert type(error) is kind and advice in str(error)


def test_other_failures_are_no_denials():
    assert denial(8000, "you are over your space quota", "web") is None
    assert denial(11000, "duplicate key: too long, not allowed", "web") is None


def test_only_recent_crashes_count(tmp_path):
    (tmp_path / "mongod.log").write_text('{"s":"E","msg":"open: Too many open files"}')
    crashes = add_crash(tmp_path, [], 14)
    assert "ulimit" in crashes[0].cause and read_crashes(tmp_path) == crashes
    old = Crash(crashes[0].time - WINDOW_SECONDS, "", False)
    assert not add_crash(tmp_path, [old] * MOST_CRASHES, 14)[-1].is_final
    assert add_crash(tmp_path, crashes * (MOST_CRASHES - 1), 14)[-1].is_final
