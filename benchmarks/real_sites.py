"""Crawls real applications, with and without a login, and checks that they are left as they were.

The applications come from the script that `REAL_SITES` names, by default `../shared/sites/site`.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import ROOT, crawl_command, database, free_port, wait_for_port
from tests.support.servers import NameServer

SCRIPT = Path(os.environ.get("REAL_SITES", ROOT.parent / "shared/sites/site"))
SECONDS = os.environ.get("REAL_SITES_SECONDS", "60")  # for each crawl that does not end sooner
CRAWLS = {
    "links, render=never": ("links", {"render": "never"}),
    "links, render=auto": ("links", {}),
    "states": ("states", {}),
}


@contextmanager
def served(name):
    """Yields the application's origin, and a function that gives its content."""
    if not SCRIPT.exists():
        sys.exit(f"this needs {SCRIPT}")
    port, store = free_port(), os.environ.get("SITES_DIR", f"{tempfile.gettempdir()}/crawl-sites")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = subprocess.Popen([SCRIPT, name, str(port)], start_new_session=True, **quiet)
    try:
        wait_for_port("127.0.0.1", port, 600)
        program = f"{store}/{name}-{port}/content"
        yield f"http://127.0.0.1:{port}", lambda: subprocess.check_output(program, text=True)
    finally:
        os.killpg(server.pid, 15)
        server.wait()


def unchanged(folder, name, login_page, start, articles, screens):
    names = NameServer({})
    with served(name) as (origin, content), database(folder / "data") as (client, uri):
        login = folder / "login.json"
        log_in = [sys.executable, SCRIPT.with_name("login.py"), origin + login_page, login]
        subprocess.run(log_in, check=True)
        before, env = (
            content(),
            {**os.environ, "MONGO_URI": uri, "CRAWL_DNS_SERVERS": names.setting},
        )
        for logged_in in (False, True):
            for label, (spider, arguments) in CRAWLS.items():
                crawl, began = f"{spider}-{len(arguments)}-{logged_in}", time.monotonic()
                given = {"seeds": origin + (start if logged_in else "/"), **arguments}
                given |= {"storage_state": login} if logged_in else {}
                command = crawl_command(
                    spider, crawl=crawl, delay=0, robots="ignore", time_limit=SECONDS, **given
                )
                ended = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
                assert ended.returncode == 0, ended.stderr
                assert content() == before, f"{label} changed the site:\n{ended.stderr}"
                db = client[crawl]
                read = set(db.pages.distinct("url", {"outcome": "ok"}))
                if spider == "links":
                    wanted = {origin + path for path in articles + screens * logged_in}
                    assert wanted <= read, f"{label} did not read {wanted - read}"
                held = db.pages.count_documents({"skipped": "action"})
                held += db.writes.count_documents({"sent": False})
                print(
                    f"  {label}, {'with' if logged_in else 'no'} login: unchanged;"
                    f" {len(read)} pages read, {held} held back,"
                    f" {db.writes.count_documents({'sent': True})} sent,"
                    f" {db.meta.find_one()['state']} after {time.monotonic() - began:.0f} s",
                    flush=True,
                )


def wordpress(folder):
    """WordPress keeps its comments, posts, terms, users and plugins"""
    slugs = "how-to-delete-your-account unsubscribe vote remove-a-stain logout delete like-a-pro"
    lists = "edit.php edit.php?post_type=page edit-comments.php upload.php users.php plugins.php"
    screens = [f"/wp-admin/{name}" for name in [*lists.split(), "edit-tags.php?taxonomy=category"]]
    articles = [f"/{slug}/" for slug in [*slugs.split(), "hello-world"]]
    unchanged(folder, "wordpress", "/wp-login.php", "/wp-admin/", articles, screens)


def dokuwiki(folder):
    """DokuWiki keeps its pages, and takes no lock"""
    pages = ["start", "wiki:syntax", "howto:install", "howto:delete", "vote"]
    screens = ["/doku.php?id=start&do=admin", "/doku.php?id=start&do=admin&page=usermanager"]
    articles = [f"/doku.php?id={page}" for page in pages]
    unchanged(folder, "dokuwiki", "/doku.php?do=login", "/", articles, screens)


CASES = [wordpress, dokuwiki]
