"""The pytest file that `export --format playwright` writes."""

import ast
import json
import runpy
import sys
from email.utils import formatdate
from itertools import count

from benchmarks.applications import Application
from tests.support.apps import data, export_tests, page, replay
from tests.support.servers import Reply, redirect
from tests.support.stored import HOSTILE, store, store_application

SHOW = "const show = text => { document.body.textContent = text };"


def test_it_passes_on_the_application_and_fails_once_that_is_broken(crawl, serve):
    application = Application(4, ways=2, clock=True, routing="history", latency=0.02)
    crawled = serve(application)
    crawl(crawled.url, spider="states")
    export_tests(crawl)
    outcomes, out = replay(crawl)
    assert outcomes == {"passed": 8}, out

    def broken(hit):
        wrong = {"content": "<p>Out of order</p>", "targets": application.targets[3]}
        return data(wrong) if hit.path == "/state/3" else application(hit)

    crawled.hits.clear()
    outcomes, out = replay(crawl, "-x", REPLAY_ORIGIN=serve(broken).url, REPLAY_SECONDS="4")
    assert outcomes["failed"] == 1, out
    assert "+Out of order" in out and not crawled.hits


def test_a_dead_button_fails_its_own_test_though_no_text_changes(crawl, serve):
    def application(code):
        body = f"""<button onclick="{code}">Dark</button><details><summary>More</summary>Text"""
        return {"/": page(body)}

    server = serve(application("document.body.classList.toggle('dark')"))
    crawl(server.url, spider="states")
    export_tests(crawl)
    server.routes = application("")
    outcomes, out = replay(crawl, REPLAY_SECONDS="2")
    assert outcomes == {"passed": 1, "failed": 1}, out
    assert "after 'click Dark': nothing happened" in out


def test_every_action_with_a_login_and_hostile_text(crawl, serve):
    hostile = "''' \"\"\" \\ {0} \u2028 \u202e \x1b[2J \nCRAWL: Data = {}\nopen('hacked', 'w') #"
    body = """<div id=host></div><iframe src=/frame></iframe><a href=/next>Link</a><button id=odd></button>
    <div onmouseenter="show('hover')">Hover</div><div ondblclick="show('double')">Double</div>
    <select onchange="this.value == 'b' && show('select')"><option>a<option>b</select>
    <input onkeydown="event.key == 'Enter' && show('search ' + this.value)">
    <details><summary>More</summary><form onsubmit="event.preventDefault(); show(key.value.length + ' ' + agree.checked)">
      <input name=key id=key><input name=agree type=checkbox required><button>Send</button></form>"""
    source = f"""{SHOW} odd.textContent = document.title = {json.dumps(hostile)};
    $('key').type = 'password'; odd.onclick = () => show(document.title);
    $('host').attachShadow({{mode: 'open'}}).innerHTML = `<p><button disabled>Decoy</button></p><button onclick="show('shadow')">Shadow</button>`;"""
    routes = {
        "/": page(body, source),
        "/frame": page(
            "<button onclick=\"parent.document.body.textContent = 'frame'\">In</button>"
        ),
        "/next": page("next"),
    }
    server = serve(lambda hit: routes.get(hit.path) if "cookie" in hit.headers else None)
    cookie = {"name": "session", "value": "secret-1", "domain": "127.0.0.1", "path": "/"}
    (crawl.folder / "login.json").write_text(json.dumps({"cookies": [cookie]}))
    (crawl.folder / "inputs.json").write_text(json.dumps({"key": "secret-22"}))
    crawl(server.url, spider="states", storage_state="login.json", inputs="inputs.json")
    steps = [step for each in crawl.db.transitions.find() for step in each["steps"]]
    assert len({step["action"] for step in steps}) == 7
    assert all(any(joint in step["selector"] for step in steps) for joint in (" >> ", " >>> "))
    assert "secret-" not in export_tests(crawl)
    outcomes, out = replay(crawl, REPLAY_STORAGE_STATE="login.json", REPLAY_PASSWORD="secret-22")
    assert outcomes == {"passed": 10}, out
    assert not (crawl.folder / "hacked").exists()


def test_writes_that_the_application_has_gained_are_held_back(crawl, serve):
    def application(more):
        code = f"{more} fetch('/data'); show('done')"
        return page(f'<button onclick="{code}">Go</button>', SHOW)

    server = serve({"/": application(""), "/data": data(1)})
    crawl(server.url, spider="states")
    export_tests(crawl)
    server.routes = {
        "/": application("fetch('/new', {method: 'POST'});"),
        "/data": redirect("/logout"),
    }
    outcomes, out = replay(crawl)
    assert outcomes == {"passed": 1}, out
    assert server.paths == {"/": server.paths["/"], "/data": 3}  # found, verified, replayed
    crawl.db.meta.update_one({}, {"$set": {"options.writes": "allow"}})
    export_tests(crawl)
    replay(crawl)
    assert server.paths.keys() >= {"/new", "/logout"}


def test_the_file_stands_alone_and_holds_crawled_text_as_text(crawl):
    store_application(crawl)
    crawl.db.transitions.update_one({"element.text": "Save"}, {"$set": {"errors.0.kind": "crash"}})
    crawl.db.transitions.update_one(
        {"element.text": "Menu"}, {"$set": {"steps.0.selector": HOSTILE}}
    )
    source = export_tests(crawl)
    imported = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported.add((getattr(node, "module", None) or node.names[0].name).partition(".")[0])
    assert imported - sys.stdlib_module_names == {"pytest", "playwright"} and "\x1b" not in source
    module = runpy.run_path(crawl.folder / "test_app.py")
    assert HOSTILE in [state["text"] for state in module["CRAWL"]["states"].values()]
    assert "older than verified routes" in crawl.err
    steps = [each["steps"][0] for each in module["CRAWL"]["transitions"].values()]
    assert len(module["CRAWL"]["walks"]) == 5 and HOSTILE in [step["selector"] for step in steps]
    for expected, shown, matches in [
        ("Up … s\nEnd", "Up 12 s\nEnd", True),
        ("A\n…\nB", "A\nB", True),
        ("A\n…\nB", "A\nx\ny\nB", True),
        ("State 1\n…", "State 12\ntick", False),
        ("ab…ba", "aba", False),
        ("A", "A\nB", False),
        ("a.*", "abc", False),
    ]:
        assert module["text_matches"](expected, shown) == matches, (expected, shown)


def test_a_crawl_without_transitions_gets_one_line(crawl):
    store(crawl, [])
    crawl.command("export", crawl.name, "--format", "playwright", "-o", "test_app.py", status=2)
    assert "no transitions" in crawl.err and not (crawl.folder / "test_app.py").exists()


def test_a_page_that_shows_its_response_headers_replays(crawl, serve):
    code = "fetch('/api').then(reply => o.textContent = [...reply.headers].join(' '))"
    days = count(0, 86_400)
    routes = {
        "/": page(f'<button onclick="{code}">Send</button><p id=o></p>'),
        "/api": lambda hit: Reply("[1]", headers={"Date": formatdate(next(days), usegmt=True)}),
    }
    crawl(serve(routes).url, spider="states")
    assert crawl.db.states.count_documents({"text": {"$regex": "content-length,3"}}) == 1
    export_tests(crawl)
    outcomes, out = replay(crawl)
    assert outcomes == {"passed": 1}, out


def test_an_answer_that_a_browser_would_keep_replays_as_it_was_crawled(crawl, serve):
    code = "fetch('/api').then(reply => o.textContent = reply.headers.get('connection'))"
    kept = {"Cache-Control": "max-age=600", "Connection": "keep-alive"}
    routes = {
        "/": page(f'<p id=o></p><button onclick="{code}">Ask</button>', "fetch('/api')"),
        "/api": Reply("[1]", headers=kept),
    }
    crawl(serve(routes).url, spider="states")
    export_tests(crawl)
    outcomes, out = replay(crawl, REPLAY_SECONDS="4")
    assert outcomes == {"passed": 1}, out
