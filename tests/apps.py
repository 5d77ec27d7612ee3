"""Pieces for the tests' web applications."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.servers import Reply

LIBRARIES = {
    "react": "react/umd/react.production.min.js",
    "react-dom": "react-dom/umd/react-dom.production.min.js",
    "vue": "vue/dist/vue.global.prod.js",
    "jquery": "jquery/dist/jquery.min.js",
}


def page(body="", script="", head=""):
    return f"<!doctype html><title>App</title>{head}<body>{body}<script>const $ = id => document.getElementById(id);\n{script}</script>"


def script(source):
    return Reply(source, type="text/javascript")


def data(value):
    return Reply(json.dumps(value), type="application/json")


def install_libraries(folder):
    """The real libraries from npm, as routes."""
    shutil.copy(Path(__file__).with_name("package.json"), folder)
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts"], cwd=folder, check=True)
    return {
        f"/{name}.js": script((folder / "node_modules" / path).read_bytes())
        for name, path in LIBRARIES.items()
    }


def edges(crawl, line=0):
    """The transitions, with each state named by a line of its text."""
    names = {state["_id"]: state["text"].split("\n")[line] for state in crawl.db.states.find()}
    return sorted(
        (names[t["source"]], t["element"]["text"], names[t["target"]])
        for t in crawl.db.transitions.find()
    )


def texts(crawl):
    return sorted(state["text"] for state in crawl.db.states.find())
