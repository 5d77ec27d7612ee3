"""Rendering in the links spider."""

import os
import time
from contextlib import suppress

import psutil
import pytest

from tests.support.apps import data, page, script
from tests.support.processes import is_alive, wait_until
from tests.support.servers import Reply, html, in_turn

ADD = "const add = (href, to = document.body) => to.append(Object.assign(document.createElement('a'), {href, text: href}));"
TEXT = (
    "<p>"
    + "Plenty of text, as on any page that is more than a shell. " * 6
    + '<a href="/">Home</a>'
)


def targets(crawl, server, path="/"):
    return {link["url"].removeprefix(server.url) for link in crawl.pages(server.url)[path]["links"]}


def test_links_that_scripts_add_are_found(crawl, serve):
    source = """
    fetch('/api').then(r => r.json()).then(add);
    const xhr = new XMLHttpRequest(); xhr.onload = () => add('/xhr'); xhr.open('GET', '/slow'); xhr.send();
    setTimeout(() => add('/timer'), 400); requestAnimationFrame(() => add('/frame-callback'));
    setInterval(() => document.title = Date.now(), 50); fetch('/long-poll');
    import('/module.js'); add('#/route'); add('#anchor'); open('/popup'); alert('hello');
    add('/shadow', $('host').attachShadow({mode: 'open'})); $('removed').remove();
    let rounds = 0;
    new IntersectionObserver(([seen]) => {
      if (seen.isIntersecting) { add(`/scroll/${rounds++}`); $('tall').style.height = 3000 * (rounds + 1) + 'px' }
    }).observe($('end'));"""
    body = '<a id=removed href=/plain></a><div id=host></div><iframe src=/inner></iframe><img src=/picture.png><div id=tall style="height: 3000px"></div><p id=end>.'
    server = serve(
        {
            "/": page(body, ADD + source),
            "/api": data("/fetched"),
            "/slow": lambda hit: time.sleep(0.5) or "",
            "/long-poll": lambda hit: server.stall(hit),
            "/module.js": script("add('/module')"),
            "/inner": page("", ADD + "add('/in-frame')"),
        }
    )
    settings = {"CRAWL_SETTLE_SECONDS": 3, "CRAWL_SCROLL_ROUNDS": 12}
    found = targets(crawl(server.url, depth=0, settings=settings), server)
    scrolled = {link for link in found if link.startswith("/scroll/")}
    assert found - scrolled == {
        "/",
        "/plain",
        "/fetched",
        "/xhr",
        "/timer",
        "/frame-callback",
        "/module",
        "/#/route",
        "/popup",
        "/shadow",
        "/inner",
        "/in-frame",
    }
    assert 10 < len(scrolled) < 40 and crawl.pages(server.url)["/"]["cut"] == "scrolling"
    assert (
        server.paths["/"] == 1
        and "/picture.png" not in server.paths
        and "/popup" not in server.paths
    )


def test_routes_and_script_redirects_are_crawled(crawl, serve):
    source = "({'': () => add('#/a'), '#/a': () => add('#!b'), '#!b': () => location.replace('/away')})[location.hash]()"
    server = serve({"/": page("", ADD + source), "/away": html()})
    assert crawl(server.url).field("depth", server.url) == {
        "/": 0,
        "/#/a": 1,
        "/#!b": 2,
        "/away": 3,
    }


def mixed_site(needs_script):
    routes = {"/": html(*(f"/page/{n}" for n in range(80))), "/site.js": script(ADD)}
    for n in range(80):
        routes[f"/page/{n}"] = needs_script(n)
    return routes


def test_auto_renders_only_the_pages_that_need_it(crawl, serve):
    def one_in_ten(n):
        widget = f"<div id=related data-page={n}></div>" if n % 10 == 7 else ""
        return page(
            TEXT + widget,
            "if ($('related')) add('/related/' + $('related').dataset.page)",
            "<script src=/site.js></script>",
        )

    server = serve(mixed_site(one_in_ten))
    graph = crawl(server.url).graph()
    assert sum(url.count("/related/") for url in graph) == 8
    assert sum(crawl.field("rendered").values()) < 15
    assert set(server.paths.values()) == {1}
    crawl.command("drop", crawl.name)
    assert crawl(server.url, render="always").graph() == graph


def test_a_late_sample_sends_auto_back_to_earlier_pages(crawl, serve):
    server = serve(
        mixed_site(
            lambda n: page(
                TEXT, f"if ({n} > 1) add('/extra/{n}')", "<script src=/site.js></script>"
            )
        )
    )
    pages = crawl(server.url, connections=1).pages(server.url)
    assert {path for path in pages if "extra" in path} == {f"/extra/{n}" for n in range(2, 80)}
    assert pages["/extra/2"]["depth"] == 2


def test_a_rendered_page_is_rendered_again_and_a_failure_erases_no_link(crawl, serve):
    shell = Reply(
        page("", ADD + "fetch('/api').then(r => r.json()).then(add)"), headers={"ETag": '"1"'}
    )
    server = serve(
        {"/": shell, "/api": in_turn(data("/first"), data("/second"), Reply(status=500))}
    )
    assert targets(crawl(server.url), server) == {"/first"}
    assert targets(crawl(server.url), server) == {"/second"}
    assert targets(crawl(server.url), server) == {"/second"}
    assert not any("if-none-match" in hit.headers for hit in server.hits)


def test_without_a_browser(crawl, serve):
    crawl.env.update(PATH="/nonexistent", PLAYWRIGHT_BROWSERS_PATH=str(crawl.folder))
    static, shell = serve({"/": html("/a"), "/a": html()}), serve({"/": page("", "1")})
    crawl(static.url)
    crawl(shell.url, render="never")
    assert "apt install chromium-headless-shell" in crawl(shell.url, status=1).err


def family_of(process, word):
    family = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # Chromium's helpers come and go
            if word(" ".join(child.cmdline())):
                family.append(child)
    return family


VICTIMS = {
    "tab": lambda command: "--type=renderer" in command,
    "browser": lambda command: "--remote-debugging-pipe" in command and "--type=" not in command,
    "driver": lambda command: "run-driver" in command,
}


@pytest.mark.parametrize("fault", ["loop", *VICTIMS])
def test_a_browser_fault_costs_at_most_its_page(crawl, serve, fault):
    family = []

    def strike(hit):
        family.extend(family_of(process, bool))
        for victim in family_of(process, VICTIMS.get(fault, lambda command: False)):
            with suppress(psutil.NoSuchProcess):
                victim.kill()
        return data(1)

    routes = {f"/{n}": page("", ADD + f"add('/found/{n}')") for n in range(4)}
    bad = page(
        "<a href=/0></a><a href=/1></a><a href=/2></a><a href=/3></a>",
        f"fetch('/strike').then(() => {{ while ({int(fault == 'loop')}); }})",
    )
    server = serve({**routes, "/": bad, "/strike": in_turn(strike, data(1))})
    process = crawl.start(server.url, render="always", settings={"CRAWL_SETTLE_SECONDS": 3})
    pages = crawl.finish(process).pages(server.url)
    assert {f"/found/{n}" for n in range(4)} <= pages.keys()
    assert pages["/"]["rendered"] or pages["/"]["error"].startswith("could not be rendered")
    assert pages["/"]["rendered"] == (fault in ("browser", "driver"))
    assert family and wait_until(lambda: not any(map(is_alive, family)))


@pytest.mark.parametrize("render", ["always", "auto"])
def test_a_driver_that_dies_as_it_starts_is_replaced_quietly(crawl, serve, render):
    server = serve({"/": page("", ADD + "add('/found')")})
    process = crawl.start(server.url, render=render)
    (driver,) = wait_until(lambda: family_of(process, VICTIMS["driver"]))
    driver.suspend()
    wait_until(lambda: server.hits_of("/"))  # by now the driver has been sent its first call
    driver.kill()
    assert targets(crawl.finish(process), server) == {"/found"}


def test_a_request_that_a_dead_driver_left_open_is_awaited_on_the_next_attempt(crawl, serve):
    def strike(hit):
        time.sleep(0.5)  # for the tab to be doing nothing but wait
        family_of(process, VICTIMS["driver"])[0].kill()
        return data("/found")

    server = serve({"/": page("", ADD + "fetch('/api').then(r => r.json()).then(add)")})
    server.routes["/api"] = in_turn(strike, lambda hit: time.sleep(1) or data("/found"))
    process = crawl.start(server.url)
    assert targets(crawl.finish(process), server) == {"/found"}
    assert "ERROR" not in crawl.err


def test_the_idle_tabs_of_a_dead_driver_use_up_no_attempt(crawl, serve):
    def strike(hit):
        wait_until(lambda: crawl.db.pages.count_documents({"rendered": True}) == 4)
        family_of(process, VICTIMS["driver"])[0].kill()
        return page("", ADD + "add('/found')")

    routes = {f"/{n}": page("", "setTimeout(() => 0, 500)") for n in range(3)}
    server = serve({"/": html(*routes, "/last"), "/last": strike, **routes})
    process = crawl.start(server.url, render="always")
    assert crawl.finish(process).pages(server.url)["/last"]["error"] is None
    assert "/found" in server.paths


def test_an_event_that_hangs_its_page_costs_only_itself(crawl, serve):
    server = serve(
        {
            "/": page('<button onclick="while (true);">Hang</button><a href=/next>Next</a>'),
            "/next": html(),
        }
    )
    crawl(server.url, spider="states", settings={"CRAWL_SETTLE_SECONDS": 2})
    assert {
        t["element"]["text"]: [error["kind"] for error in t["errors"]]
        for t in crawl.db.transitions.find()
    } == {"Hang": ["crash"], "Next": []}


@pytest.mark.parametrize("spider", ["links", "states"])
@pytest.mark.parametrize("signal", [2, 9])
def test_a_stopped_crawl_leaves_no_process_and_resumes(crawl, serve, spider, signal):
    server = serve({"/": page("", ADD + "fetch('/api').then(r => r.json()).then(add)")})
    server.routes["/api"] = in_turn(server.stall, data("/found"))
    process = crawl.start(server.url, spider=spider, settings={"CRAWL_SETTLE_SECONDS": 1000})
    wait_until(lambda: "/api" in server.paths)
    family = family_of(process, bool)
    (os.killpg if signal == 2 else os.kill)(process.pid, signal)
    crawl.finish(process, 0 if signal == 2 else -9)
    assert wait_until(lambda: not any(map(is_alive, family)))
    assert targets(crawl(server.url, spider=spider), server) == {"/found"}
    assert crawl.meta["pass"] == 1


def test_a_plain_link_to_another_sites_route_is_no_gain(crawl, serve):
    body = "".join(f"<a href=/{n}>{n}</a>" for n in range(12))
    server = serve(
        lambda hit: page(f"{body}<a href='http://forum.test/#!topic'>Forum</a>", "go = 1")
    )
    crawl(server.url, sitemaps="false")
    rendered = list(crawl.field("rendered").values())
    assert (len(rendered), sum(rendered)) == (13, 2)


@pytest.mark.parametrize("has_login", [False, True])
def test_the_crawl_goes_on_while_a_sample_is_rendered_unless_logged_in(crawl, serve, has_login):
    def api(hit):
        if not has_login:
            wait_until(lambda: "/deep" in server.paths, 60)
        return data("/added")

    home = page(
        TEXT + "<a href=/plain>Plain</a>", ADD + "fetch('/api').then(r => r.json()).then(add)"
    )
    server = serve({"/": home, "/plain": html("/deep"), "/api": api})
    settings = {"CRAWL_SETTLE_SECONDS": 90, "CRAWL_COOKIES": "session=1" if has_login else ""}
    assert targets(crawl(server.url, settings=settings), server) == {"/", "/plain", "/added"}
    order = [hit.path for hit in server.hits]
    assert not has_login or order.index("/api") < order.index("/plain")
    assert crawl.field("depth", server.url) == {"/": 0, "/plain": 1, "/added": 1, "/deep": 2}
