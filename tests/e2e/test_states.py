"""The state-flow graph: candidates, identity and moving."""

import asyncio
import json
from compression import zstd
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.applications import Application
from crawlproj.config.settings import Config
from crawlproj.store.connection import Connection
from crawlproj.store.crawl import CrawlStore
from tests.support.apps import data, edges, install_libraries, page, texts
from tests.support.processes import wait_until
from tests.support.servers import Reply, html

SHOW = "const show = name => { document.body.innerHTML = `<h1>${name}</h1>` };"


@pytest.fixture
def explore(crawl, serve):
    def run(routes, **arguments):
        crawl.server = serve(
            routes if callable(routes) or isinstance(routes, dict) else {"/": routes}
        )
        return crawl(crawl.server.url, spider="states", **arguments)

    return run


@pytest.mark.parametrize(
    "application",
    [
        Application(40),
        Application(12, seed=2, latency=0.3),
        Application(12, seed=3, clock=True, routing="hash"),
        Application(12, seed=4, routing="history", inert_buttons=3),
        Application(25, ways=2, seed=5),
    ],
    ids=["xhr", "slow", "clock and hash", "history", "one-way"],
)
def test_a_generated_application_comes_out_exactly(explore, application):
    crawl = explore(application)
    assert edges(crawl) == application.edges()
    assert crawl.db.states.count_documents({}) == application.states
    if application.routing != "none":
        assert len(crawl.pages()) >= application.states


def test_two_runs_and_always_comparing_give_the_same_graph(explore, crawl):
    def graph():
        states = list(crawl.db.states.find({}, ["depth", "initial", "text"]).sort("_id"))
        return states, list(crawl.db.transitions.find({}, {"pass": 0, "fence": 0}).sort("_id"))

    explore(Application(15, latency=0.05, inert_buttons=2))
    first = graph()
    crawl(crawl.server.url, spider="states", settings={"CRAWL_ALWAYS_COMPARE": 1})
    assert (graph(), crawl.meta["pass"]) == (first, 2)


def test_a_kill_resumes_and_the_graph_answers_questions(crawl, serve):
    application = Application(40, latency=0.03)
    server = serve(application)
    process = crawl.start(server.url, spider="states")
    wait_until(lambda: crawl.db.transitions.count_documents({}) > 20)
    process.kill()
    assert edges(crawl(server.url, spider="states")) == application.edges()
    assert crawl.meta["counters"]["clicks"] < 2 * 120 - 20
    deepest = crawl.db.states.find_one(sort=[("depth", -1)])
    assert deepest["text"].split("\n")[0] in zstd.decompress(deepest["dom"]).decode()

    async def ask():
        connection = Connection(Config(mongo_uri=crawl.env["MONGO_URI"]))
        await connection.open()
        graph, state = CrawlStore(connection, crawl.name).state_graph, deepest["_id"]
        answers = (
            await graph.path_from_start(state),
            await graph.edges_in([state]),
            await graph.edges_out([state]),
        )
        await connection.close()
        return answers

    with ThreadPoolExecutor(1) as thread:  # the reactor has this thread's loop
        path, into, out = thread.submit(asyncio.run, ask()).result()
    assert (len(path), len(out)) == (deepest["depth"], 3) and path[-1] in into


@pytest.mark.parametrize("budget", ["states", "clicks"])
def test_a_raised_budget_goes_on(explore, budget):
    application = Application(15)
    crawl = explore(application, **{budget: 6})
    assert crawl.db["states" if budget == "states" else "transitions"].count_documents({}) == 6
    assert f"raise -a {budget}" in crawl.err
    assert edges(crawl(crawl.server.url, spider="states")) == application.edges()
    assert crawl.meta["pass"] == 1


def test_every_kind_of_candidate(explore):
    body = """<h1>Home</h1><p>Inert <b>text</b></p><a href="/next" target=_blank>Link</a>
    <div id=listener>Listener</div><span onclick="show('attribute')">Attribute</span>
    <div role=tab id=role>Role</div><ul><li class=row>Delegated</li><li>Not delegated</li></ul>
    <select aria-label=Select onchange="this.value == 'b' && show('select')"><option>a<option>b</select>
    <label><input type=checkbox onchange="show('checkbox')">Checkbox</label>
    <div onmouseenter="show('hover')">Hover</div><div ondblclick="show('double')">Double</div>
    <div class=menu>Menu<div><button onclick="show('css menu')">In a menu</button></div></div>
    <input placeholder=Search onkeydown="event.key == 'Enter' && show('search ' + this.value)">
    <form onsubmit="event.preventDefault(); show(mail.value + ' ' + city.value)">
      <input type=email name=mail required><input name=city><button>Send</button></form>
    <div id=host></div><button disabled onclick="show('no')">Disabled</button>
    <button hidden onclick="show('no')">Hidden</button><button class=danger onclick="show('no')">Avoided</button>"""
    source = """$('listener').addEventListener('click', () => show('listener'));
    const opaque = event => window.route(event); window.route = event => event.target.id == 'role' && show('role');
    document.addEventListener('click', opaque);
    document.addEventListener('click', event => event.target.closest('.row') && show('delegated'));
    $('host').attachShadow({mode: 'open'}).innerHTML = `<button onclick="show('shadow')">Shadow</button>`;"""
    style = "<style>.menu div { display: none } .menu:hover div { display: block }</style>"
    routes = {"/": page(body, SHOW + source, style), "/next": page("<h1>next</h1>")}
    crawl = explore(routes, avoid=".danger")
    assert {label: target for _, label, target in edges(crawl)} == {
        "Link": "next",
        "Listener": "listener",
        "Attribute": "attribute",
        "Role": "role",
        "Delegated": "delegated",
        "Select": "select",
        "Checkbox": "checkbox",
        "Hover": "hover",
        "Double": "double",
        "In a menu": "css menu",
        "Search": "search sample",
        "Send": "sample@example.com sample",
        "Shadow": "shadow",
    }
    assert crawl.pages(crawl.server.url)["/next"]["rendered"]


def test_the_users_own_values(explore, crawl):
    (crawl.folder / "inputs.json").write_text(
        json.dumps({"city": "Oslo", "[type=password]": "hunter2"})
    )
    form = """<h1>Home</h1><form onsubmit="event.preventDefault(); show(city.value + key.value.length)">
    <input name=city><input name=key type=password><button>Go</button></form>"""
    assert edges(explore(page(form, SHOW), inputs="inputs.json")) == [("Home", "Go", "Oslo7")]
    assert "hunter2" not in str([*crawl.db.transitions.find(), *crawl.db.nodes.find(), crawl.meta])


FRAMEWORKS = {
    "react": """const h = React.createElement;
      function App() {
        const [tab, setTab] = React.useState('A'), [ticks, setTicks] = React.useState(0);
        React.useEffect(() => { setInterval(() => setTicks(n => n + 1), 200) }, []);
        return h('div', {id: React.useId()}, h('h1', null, tab), h('p', null, 'ticks ', ticks),
          ['A', 'B', 'C'].map(name => h('span', {key: name, onClick: () => setTab(name)}, 'to ' + name)));
      }
      ReactDOM.createRoot($('app')).render(h(App));""",
    "vue": """Vue.createApp({data: () => ({tab: 'A'}),
      template: `<h1>{{tab}}</h1><span v-for="name in ['A', 'B', 'C']" @click="tab = name">to {{name}}</span>`}).mount('#app');""",
    "jquery": """jQuery('#app').html('<h1>A</h1>' + [...'ABC'].map(name => `<span class=to>to ${name}</span>`).join(''));
      jQuery(document).on('click', '.to', function () { jQuery('h1').text(this.textContent[3]) });""",
}


def test_real_frameworks(crawl, serve, tmp_path):
    routes = install_libraries(tmp_path)
    for name, source in FRAMEWORKS.items():
        files = ["react", "react-dom"] if name == "react" else [name]
        head = "".join(f'<script src="/{file}.js"></script>' for file in files)
        server = serve({**routes, "/": page("<div id=app></div>", f"{{ {source} }}", head)})
        crawl(server.url, spider="states")
        assert edges(crawl) == [(a, f"to {b}", b) for a in "ABC" for b in "ABC" if a != b], name
        assert server.paths[f"/{name}.js"] == 1
        crawl.command("drop", crawl.name)


NOISE = {
    "clock": "const draw = () => $('x').textContent = new Date().toString(); draw(); setInterval(draw, 1000)",
    "stopwatch": "const start = Date.now(); (function draw() { $('x').textContent = Math.round((Date.now() - start) / 1000) + ' s'; setTimeout(draw, 250) })()",
    "animation": "let n = 0; (function draw() { $('x').style.width = n++ % 100 + 'px'; requestAnimationFrame(draw) })()",
    "carousel": "$('x').innerHTML = '<i>a</i><i>b</i><i>c</i>'; let n = 0; setInterval(() => [...$('x').children].forEach((e, i) => e.className = i == n % 3 ? 'on' : '', n++), 300)",
    "polling": "setInterval(async () => $('x').textContent = await (await fetch('/count')).text(), 300)",
    "tokens": "onclick = onload = () => $('x').innerHTML = `<a id=a${Math.random()} name=${Math.random()}>${crypto.randomUUID()}</a>`",
    "visitor counter": "fetch('/count').then(r => r.text()).then(n => $('x').textContent = 'Visitor ' + n)",
}


@pytest.mark.parametrize("name", NOISE)
def test_what_changes_by_itself_makes_no_state(explore, name):
    body = """<h1 id=h>one</h1><button onclick="$('h').textContent = $('h').textContent == 'one' ? 'two' : 'one'">Flip</button><div id=x>0</div>"""
    count = iter(range(10**6))
    crawl = explore(
        {"/": page(body, NOISE[name]), "/count": lambda hit: data(next(count))}, states=10
    )
    assert edges(crawl) == [("one", "Flip", "two"), ("two", "Flip", "one")]


CHANGES = {
    "price": "$('x').textContent = '$12.99'",
    "class": "$('x').className = 'open'",
    "aria": "$('x').ariaExpanded = 'true'",
    "hidden": "$('x').hidden = true",
    "late": "setTimeout(() => setTimeout(() => $('x').append('!'), 300), 300); this.onclick = null",
    "style sheet": "document.styleSheets[0].insertRule('#x { display: none }')",
    "popover": "$('p').showPopover()",
    "module": "import('/late.js')",
    "drawn on a tick": "window.price = '$5'",
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_real_change_makes_a_state(explore, name):
    body = f"""<button onclick="{CHANGES[name]}">Do</button><p id=x>$10.99</p><div popover=manual id=p>More</div>"""
    loop = "setInterval(() => window.price && ($('x').textContent = price), 500)" * (
        name == "drawn on a tick"
    )
    late = Reply("document.getElementById('x').remove()", type="text/javascript")
    crawl = explore({"/": page(body, loop, "<style></style>"), "/late.js": late})
    assert (crawl.db.states.count_documents({}), crawl.db.transitions.count_documents({})) == (2, 1)


def test_a_change_that_removes_a_frame_is_seen(explore):
    body = """<h1>Home</h1><iframe src=/frame></iframe><button onclick="show('Gone')">Go</button>"""
    crawl = explore({"/": page(body, SHOW), "/frame": page("<p>Inside")})
    assert edges(crawl) == [("Home", "Go", "Gone")]


def test_a_growing_list_leaves_the_budget_to_the_rest(explore):
    body = """<button onclick="$('list').insertAdjacentHTML('beforeend', `<li>Item ${$('list').children.length}`)">More</button>
    <ul id=list><li>First</ul><button onclick="show('About')">About</button>"""
    crawl = explore(page(body, SHOW))
    assert "About" in texts(crawl) and len(texts(crawl)) == 4
    crawl(crawl.server.url, spider="states", explore="all")
    assert "About" in texts(crawl) and len(texts(crawl)) == 6
    assert "a list keeps growing" in crawl.err


def test_an_endless_counter_leaves_the_budget_to_the_rest(explore):
    body = """<button onclick="this.innerText++; $('rest')?.remove()">0</button><a id=rest href=/1>Rest</a>"""
    routes = {
        "/": page(body),
        **{f"/{n}": page(f"<h1>Page {n}</h1><a href=/{min(n + 1, 5)}>On</a>") for n in range(1, 6)},
    }
    assert "Page 5\nOn" in texts(explore(routes, states=70))


def test_many_screens_of_one_shape_cost_no_reset_each(explore):
    application = Application(90, seed=13)
    crawl = explore(application)
    assert edges(crawl) == application.edges()
    assert crawl.server.paths["/"] < 2 * 20  # each walk is walked twice


def test_a_reset_clears_storage_and_cookies(explore):
    body = "<h1 id=h></h1>" + "".join(
        f"<button onclick=\"remember(); show('{name}')\">{name}</button>" for name in "abc"
    )
    source = """$('h').textContent = 'Home' + localStorage.length + sessionStorage.length + document.cookie;
    const remember = () => { localStorage.x = sessionStorage.x = document.cookie = 'x=1' };"""
    assert edges(explore(page(body, SHOW + source))) == [("Home00", name, name) for name in "abc"]


def test_errors_are_recorded_on_their_transition(explore):
    body = """<button onclick="missing()">Throw</button><button onclick="console.error('bad', 1)">Log</button>
    <button onclick="fetch('/gone')">Fetch</button><button onclick="Promise.reject(new Error('no'))">Reject</button>"""
    crawl = explore(page(body, "console.error('at load')"), screenshots="true")
    assert {t["element"]["text"]: t["errors"] for t in crawl.db.transitions.find()} == {
        "Throw": [{"kind": "exception", "message": "ReferenceError: missing is not defined"}],
        "Log": [{"kind": "console", "message": "bad 1"}],
        "Fetch": [{"kind": "request", "message": f"GET {crawl.server.url}/gone: 404"}],
        "Reject": [{"kind": "exception", "message": "Error: no"}],
    }
    state = crawl.db.states.find_one()
    assert state["errors"] == [{"kind": "console", "message": "at load"}]
    assert state["screenshot"].startswith(b"\xff\xd8")


def test_a_modal_hides_what_is_beneath_it(explore):
    body = """<button onclick="$('veil').hidden = false">Open</button><button onclick="show('other')">Other</button>
    <div id=veil hidden style="position: fixed; inset: 0"><button onclick="$('veil').hidden = true">Close</button></div>"""
    assert sorted(label for _, label, _ in edges(explore(page(body, SHOW)))) == [
        "Close",
        "Open",
        "Other",
    ]


def test_a_seed_that_redirects(explore):
    routes = {
        "/": Reply(status=302, headers={"Location": "/app"}),
        "/app": html("/two", text="One"),
        "/two": html(text="Two"),
    }
    assert edges(explore(routes)) == [("One", "link", "Two")]
