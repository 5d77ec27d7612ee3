"""Pages that show their links only after a cookie, a scroll or a click, and what they lack."""

import time

from tests.support.apps import data, page, script
from tests.support.servers import Reply, html, in_turn, redirect

ADD = "const add = (href, to = document.body) => to.append(Object.assign(document.createElement('a'), {href, text: href}));"
ROWS = """const draw = (top, height) => { $('rows').innerHTML = '';
  for (let n = Math.max(0, Math.floor(top / 40)); n < Math.min(100, (top + height) / 40); n++) add(`/to/${n}`, $('rows')) };"""
TALL = '<div style="height: 4000px"><div id=rows style="position: sticky; top: 0"></div></div>'
BOX = f'<div id=box style="height: 300px; overflow: auto">{TALL}</div>'
IN_BOX = "() => draw($('box').scrollTop, 300)"
GRID = '<div id=box style="height: 300px; width: 500px; overflow: auto"><div style="height: 2000px; width: 2000px"></div></div><p id=rows>'
CELLS = """($('box').onscroll = () => { $('rows').innerHTML = ''; const x = Math.abs($('box').scrollLeft), y = $('box').scrollTop;
  for (let n = 0; n < 100; n++) if (Math.abs(n % 10 * 200 - x - 150) < 350 && Math.abs(Math.floor(n / 10) * 200 - y - 50) < 250) add(`/to/${n}`, $('rows')) })()"""
HUNDRED = {f"/to/{n}" for n in range(100)}


def links_by_page(crawl, server):
    return {
        path: {link["url"].removeprefix(server.url) for link in page["links"]}
        for path, page in crawl.pages(server.url).items()
    }


def seeds(server, paths):
    return " ".join(server.url + path for path in paths)


def test_scrolling_and_expanding_find_every_row(crawl, serve):
    more = "let n = 0; $('more').onclick = async () => { await fetch('/rows'); for (const _ of Array(4)) add(`/to/${n++}`); if (n == 100) $('more').remove() };"
    lists = {
        "/window": page(TALL, ADD + ROWS + "(onscroll = () => draw(scrollY, innerHeight))()"),
        "/box": page(BOX, ADD + ROWS + f"$('box').addEventListener('scroll', {IN_BOX}); draw(0, 300)"),
        "/debounced": page(BOX, ADD + ROWS + f"let t; $('box').onscroll = () => {{ clearTimeout(t); t = setTimeout({IN_BOX}, 30) }}; draw(0, 300)"),
        "/observed": page(
            "".join(f'<div style="height: 60px" id={n}></div>' for n in range(100)),
            ADD + "const o = new IntersectionObserver(all => all.forEach(({target, isIntersecting}) => isIntersecting ? add(`/to/${target.id}`, target) : target.replaceChildren())); document.querySelectorAll('div').forEach(row => o.observe(row))",
        ),
        "/grid": page(GRID, ADD + CELLS),
        "/grid-from-right": page(GRID.replace("id=box", "id=box dir=rtl"), ADD + CELLS),
        "/measured": page(BOX.replace("4000", "1000"), ADD + ROWS + f"$('box').onscroll = () => {{ $('rows').parentNode.style.height = Math.max($('box').scrollHeight, Math.min(4000, 1000 + $('box').scrollTop * 0.9)) + 'px'; ({IN_BOX})() }}; draw(0, 300)"),
        "/feed": page("", ADD + "let n = 0; (onscroll = () => { if (n < 100 && (!n || scrollY + innerHeight > document.body.scrollHeight - 50)) { document.body.style.height = innerHeight + 200 + 50 * n + 'px'; for (const _ of Array(5)) add(`/to/${n++}`) } })()", head="<style>body { margin: 0 }</style>"),
        "/shadow": page("<div id=host></div>", ADD + "const root = $('host').attachShadow({mode: 'closed'}); root.innerHTML = '<button id=yes>Accept</button>'; root.firstChild.onclick = () => { for (let n = 0; n < 100; n++) add(`/to/${n}`, root) }"),
        "/more": page("<button id=more>More</button>", ADD + more),
        "/consent": page(
            "<button id=yes>Accept</button><button id=more hidden>More</button>",
            ADD + more + "$('yes').onclick = () => $('more').hidden = false",
        ),
    }  # fmt: skip
    others = {
        "/scriptless": '<a href="/to/0">0</a><button id=more onclick="this.outerHTML = \'<a href=/to/1>1</a>\'">More</button>',
        "/write": page("<button id=more>More</button>", "$('more').onclick = () => fetch('/save', {method: 'POST'})"),
    }  # fmt: skip
    server = serve({**lists, **others, "/rows": data([])})
    crawl(seeds(server, lists | others), depth=0, expand="#yes, #more", sitemaps="false")
    assert links_by_page(crawl, server) == {
        **dict.fromkeys(lists, HUNDRED),
        "/scriptless": {"/to/0", "/to/1"},
        "/write": set(),
    }
    assert set(crawl.field("cut").values()) == {None} and "/save" not in server.paths
    unloaded = crawl.field("unloaded", server.url)["/write"]
    assert unloaded == [{"url": f"{server.url}/save", "reason": "write"}]


def behind_cookie(name, stub):
    real = html("/to/real", title="Real")
    return lambda hit: real if f"{name}=1" in hit.headers.get("cookie", "") else stub


def test_the_page_behind_a_reloading_stub_is_stored(crawl, serve):
    wordy = "<a href=/to/help>Help</a>" + "Checking your browser. " * 20
    stubs = {
        "/now": behind_cookie("a", page("", "document.cookie = 'a=1'; location.reload()")),
        "/late": behind_cookie("b", page("", "document.cookie = 'b=1'; setTimeout(() => location.reload(), 5000)")),
        **{f"/wordy/{n}": behind_cookie("c", page(wordy, "document.cookie = 'c=1'; location.href = location.href")) for n in range(4)},
        "/stored": page("", ADD + "if (sessionStorage.seen) { add('/to/real'); document.title = 'Real' } else { sessionStorage.seen = 1; location.reload() }"),
    }  # fmt: skip
    endless = page("", "document.cookie = 'd=' + Math.random(); location.reload()")
    server = serve({**stubs, "/endless": endless})
    crawl.env["CRAWL_COOKIES"] = "unrelated=1"
    pages = crawl(seeds(server, [*stubs, "/endless"]), depth=0, sitemaps="false").pages(server.url)
    assert pages.pop("/endless")["error"] == "the page keeps reloading itself"
    assert {path: (page["title"], page["error"]) for path, page in pages.items()} == dict.fromkeys(
        stubs, ("Real", None)
    )
    assert [server.paths[path] for path in ("/now", "/stored", "/endless")] == [2, 1, 3]


def test_the_browser_shares_the_jar(crawl, serve):
    given = ["seen=1", "hidden=2; HttpOnly", "gone=3", "odd=\ttab\there", "__Http-x=1", b"raw=\xff"]
    source = "document.title = document.cookie; document.cookie = 'made=4'; document.cookie = 'gone=; max-age=0'; fetch('/api').then(() => add('/plain'));"
    other = serve({"/api": data(1)})
    server = serve(
        {
            "/": redirect("/app", **{"Set-Cookie": given}),
            "/app": page(
                "", ADD + source + f"fetch('{other.url}/api', {{credentials: 'include'}})"
            ),
            "/api": Reply(headers={"Set-Cookie": "fetched=5"}),
            "/plain": html(),
        }
    )
    pages = crawl(server.url, settings={"CRAWL_COOKIES": "mine=0"}).pages(server.url)
    shown = set(pages["/app"]["title"].split("; "))
    assert {"seen=1", "gone=3", "mine=0"} <= shown and "hidden=2" not in shown
    assert "hidden=2" in server.hits_of("/api")[0].headers["cookie"]
    sent = set(server.hits_of("/plain")[0].headers["cookie"].split("; "))
    assert {"mine=0", "seen=1", "hidden=2", "made=4", "fetched=5", "raw=\xff"} <= sent
    assert "gone=3" not in sent and "mine" not in other.hits_of("/api")[0].headers["cookie"]


def test_refused_parts_are_recorded_and_cached_ones_respect_vary(crawl, serve):
    def by_referer(hit):
        source = ADD + f"add('/to{hit.headers['referer'].removeprefix(server.url)}')"
        return Reply(source, type="text/javascript", headers={"Vary": "Accept-Encoding, Referer"})

    varying = page(
        "", head="<script defer src=/same.js></script><script defer src=/vary.js></script>"
    )
    pages = {
        "/a": varying,
        "/b": varying,
        "/bundle": page("", head="<script src=/closed/app.js></script>"),
        "/call": page("", "fetch('/closed/api')"),
    }
    robots = "User-agent: *\nDisallow: /closed"
    server = serve({**pages, "/vary.js": by_referer, "/same.js": script(""), "/robots.txt": robots})
    found = links_by_page(crawl(seeds(server, pages), depth=0, sitemaps="false"), server)
    assert (found["/a"], found["/b"], server.paths["/same.js"]) == ({"/to/a"}, {"/to/b"}, 1)
    assert crawl.field("unloaded", server.url) == {
        "/a": None,
        "/b": None,
        "/bundle": [{"url": f"{server.url}/closed/app.js", "reason": "robots"}],
        "/call": [{"url": f"{server.url}/closed/api", "reason": "robots"}],
    }
    assert "rendering" in crawl.meta["gaps"]


def test_a_page_without_links_is_given_its_next_seconds(crawl, serve):
    pages = {
        "/splash": page("", "setTimeout(() => location = '/to/home', 5000)"),
        "/countdown": page("", ADD + "let n = 8; setInterval(() => --n || add('/to/file'), 1000)"),
        "/dashboard": page("All is well", "setTimeout(() => location.reload(), 5000)"),
        "/idle": page("<a href=/to/home>Home</a>", "setTimeout(() => location = '/to/lock', 9000)"),
    }
    server = serve(pages)
    crawl(seeds(server, pages), depth=0, sitemaps="false", render="always")
    assert links_by_page(crawl, server) == {
        "/splash": {"/to/home"},
        "/countdown": {"/to/file"},
        "/dashboard": set(),
        "/idle": {"/to/home"},
    }
    assert set(crawl.field("error").values()) == {None}


def test_one_slow_answer_costs_no_page_and_a_missing_one_is_listed(crawl, serve):
    def once_slow(reply):
        return in_turn(lambda _: time.sleep(3) or reply, lambda _: time.sleep(0.2) or reply)

    calling = page("", ADD + "fetch('/api').then(r => r.json()).then(add)")
    pages = {
        **{f"/call/{n}": calling for n in range(4)},
        "/bundle": page("", head="<script defer src=/app.js></script>"),
        "/never": page("", "fetch('/stalled')"),
    }
    bundle = script(ADD + "add('/to/row')")
    server = serve({**pages, "/api": once_slow(data("/to/row")), "/app.js": once_slow(bundle)})
    server.routes["/stalled"] = server.stall
    settings = {"CRAWL_SETTLE_SECONDS": 2, "CRAWL_TABS": 2}
    crawl(seeds(server, pages), depth=0, sitemaps="false", settings=settings)
    assert links_by_page(crawl, server) == {
        **{path: {"/to/row"} for path in pages},
        "/never": set(),
    }
    assert {
        path: parts for path, parts in crawl.field("unloaded", server.url).items() if parts
    } == {"/never": [{"url": f"{server.url}/stalled", "reason": "unanswered"}]}
    assert "rendering" in crawl.meta["gaps"]


def test_an_outage_on_another_origin_erases_no_link_and_a_dead_widget_keeps_none(crawl, serve):
    def rows(link):
        return Reply(f'"{link}"', headers={"Access-Control-Allow-Origin": "*"})

    api = serve({"/rows": in_turn(rows("/to/1"), Reply(status=502), rows("/to/2"))})
    source = ADD + f"fetch('{api.url}/rows').then(r => r.json()).then(add)"
    server = serve({"/": page("", source, head="<script src=//dead.test/widget.js></script>")})
    for expected, reasons in ("/to/1", 1), ("/to/1", 2), ("/to/2", 1):
        crawl(server.url, depth=0, sitemaps="false")
        assert links_by_page(crawl, server) == {"/": {expected}}
        widget, *_ = parts = crawl.field("unloaded", server.url)["/"]
        assert len(parts) == reasons and "name" in widget["reason"]


def test_a_heading_within_a_route_is_no_page(crawl, serve):
    source = """const route = location.hash.split('?')[0] || '#/';
    if (!/item|list/.test(route)) document.body.innerHTML = ['intro', 'setup'].map(id => `<h2 id=${id}><a href="${route}?id=${id}">${id}</a></h2>`).join('');
    ['#/guide', '#/api?id=setup', '#/faq#why', '#/item?id=7', '#/list?sort=name'].forEach(href => add(href))"""
    server = serve({"/": page("", ADD + source)})
    routes = {"/", "/#/guide", "/#/api", "/#/faq", "/#/item?id=7", "/#/list?sort=name"}
    assert crawl(server.url).pages(server.url).keys() == routes


def test_a_timer_does_not_run_ahead_of_the_script_that_it_waits_for(crawl, serve):
    source = """setTimeout(() => document.head.append(Object.assign(document.createElement('script'), {src: '/menu.js'})), 50);
    setTimeout(() => document.body.innerHTML = `<a href=${window.target ?? '/gave-up'}>link</a>`, 1000)"""
    menu = script("window.target = '/menu'")
    server = serve({"/": page("", source), "/menu.js": lambda hit: time.sleep(0.03) or menu})
    assert crawl(server.url).pages(server.url).keys() == {"/", "/menu"}
