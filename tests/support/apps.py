"""Pieces for the tests' web applications."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.servers import Reply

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


def export_tests(crawl):
    crawl.command("export", crawl.name, "--format", "playwright", "-o", "test_app.py")
    return (crawl.folder / "test_app.py").read_text()


def replay(crawl, *arguments, **variables):
    """Runs the exported tests apart from this project. Returns their outcomes and their output."""
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", **variables}
    command = [sys.executable, "-I", "-m", "pytest", "-q", "test_app.py", *arguments]
    out = subprocess.run(
        command, cwd=crawl.folder, env=env, capture_output=True, text=True, timeout=200
    ).stdout
    counts = re.findall(r"(\d+) (passed|failed|skipped|error)", out.splitlines()[-1])
    return {outcome: int(count) for count, outcome in counts}, out


def texts(crawl):
    return sorted(state["text"] for state in crawl.db.states.find())
