"""Crawls put straight into MongoDB, for shapes that would take long to serve."""

import json
from datetime import UTC, datetime

from crawlproj.items import Page
from crawlproj.store.ids import guid
from crawlproj.store.meta import FINISHED, FORMAT, META_ID
from crawlproj.store.outcomes import outcome_of

SITE = "http://site.test"
HOSTILE = (
    "=cmd|' /C calc'!A0 </script><img src=x onerror=\"window.hacked=1\"> \x1b[2J\x00\uffff & \\"
)


def link(path, text="link", rel=""):
    return {"url": SITE + path if path.startswith("/") else path, "text": text, "rel": rel}


def page(path, *links, to=None, **fields):
    document = Page(link(path)["url"], "192.0.2.1", None)
    document.continue_history(None, 1)
    document.update(
        _id=guid(document["url"]),
        status=200,
        depth=0 if path == "/" else 1,
        title=f"Page {path}",
        content_type="text/html",
        content_hash=guid(path).hex(),
        links=[link(each) if isinstance(each, str) else each for each in links],
    )
    if to:
        document.update(status=301, redirect_to=SITE + to, links=[link(to, "", "redirect")])
    stored = {**document, **fields}
    return {**stored, "outcome": outcome_of(stored)}


def store(crawl, pages, kind="links", **options):
    progress = {"pass": 1, "state": FINISHED, "counters": {}, "fence": 0, "first_seed": f"{SITE}/"}
    passes = [{"number": 1, "started_at": datetime.now(UTC)}]
    crawl.db.meta.insert_one(
        {
            "_id": META_ID,
            "format": FORMAT,
            "spider": f"my-{kind}",  # a subclass has a name of its own
            "kind": kind,
            "options": options,
            "passes": passes,
            **progress,
        }
    )
    if pages:
        crawl.db.pages.insert_many(pages)


def state(name, **fields):
    screen = {"url": SITE + "/", "title": name, "text": f"The {name} screen", "depth": 1}
    return {
        "_id": guid(name),
        **screen,
        "initial": False,
        "errors": [],
        "dom": b"",
        "screenshot": None,
        **fields,
    }


def transition(source, target, text, *errors):
    return {
        "_id": guid(f"{source} {target} {text}"),
        "source": guid(source),
        "target": guid(target),
        "event": "click",
        "element": {"selector": f"#{target}", "tag": "button", "text": text},
        "steps": [{"action": "click", "selector": f"#{target}", "value": None}],
        "blocked": [],
        "errors": [{"kind": "exception", "message": message} for message in errors],
    }


def store_application(crawl, screenshot=None):
    store(crawl, [page("/")], "states")
    load_error = {"kind": "console", "message": "on load"}
    crawl.db.states.insert_many(
        [
            state("home", initial=True, depth=0, errors=[load_error]),
            state("menu"),
            state("help", title=HOSTILE, text=HOSTILE),
            state("settings", depth=2, screenshot=screenshot),
        ]
    )
    crawl.db.transitions.insert_many(
        [
            transition("home", "menu", "Menu"),
            transition("menu", "home", "Close"),
            transition("menu", "help", HOSTILE),
            transition("help", "settings", "See settings"),
            transition("menu", "settings", "Settings"),
            transition("settings", "settings", "Save", "save is not defined"),
        ]
    )


def ask(crawl, *question, status=0):
    return json.loads(crawl.command("query", crawl.name, *question, "--json", status=status))


def paths(rows):
    return [row["url"].removeprefix(SITE) for row in rows]
