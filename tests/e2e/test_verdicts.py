"""No guess and no failure of ours is stored as a fact about the site."""

import random
import time
from itertools import count

import psutil
import pytest

from benchmarks.harness import free_port
from tests.support.processes import wait_until
from tests.support.servers import HANG_UP, Reply, html, redirect
from tests.support.stored import ask

SHORT_WAIT = {"CRAWL_HOST_WAIT_SECONDS": 0.5}


def tree(pages):
    """Each page has two children, which only it links to."""
    return {
        f"/{n or ''}": html(
            *(f"/{c}" for c in (2 * n + 1, 2 * n + 2) if c < pages), text=f"Text {n}"
        )
        for n in range(pages)
    }


def outcomes(crawl):
    return {
        row["_id"]: row["count"] for row in crawl.db.pages.aggregate([{"$sortByCount": "$outcome"}])
    }


def fails(crawl, status, *more):
    crawl.command("query", crawl.name, "broken", "--fail", *more, status=status)
    return crawl.err


def test_failing_urls_ahead_of_healthy_ones_are_alone_at_fault(crawl, serve):
    shop = {f"/shop/{n}": Reply(status=503) for n in range(12)}
    healthy = {f"/page/{n}": html(text=f"Page {n}") for n in range(200)}
    server = serve({"/": html(*shop, *healthy), **shop, **healthy})
    broken = [
        path
        for path, outcome in crawl(server.url).field("outcome", server.url).items()
        if outcome != "ok"
    ]
    assert sorted(broken) == sorted(shop) and outcomes(crawl) == {"ok": 201, "broken": 12}


def test_running_out_of_open_files_is_waited_out(crawl, serve):
    """The crawler's limit falls below what it has open, so that it can make no connection."""
    routes = tree(60)
    server = serve(
        lambda hit: (
            (hit.path in routes and Reply(routes[hit.path], headers={"Connection": "close"}))
            or None
        )
    )
    process = crawl.start(server.url, delay=0.02)
    wait_until(lambda: len(server.hits) > 20)
    crawler = psutil.Process(process.pid)
    limits = crawler.rlimit(psutil.RLIMIT_NOFILE)
    crawler.rlimit(psutil.RLIMIT_NOFILE, (3, limits[1]))
    time.sleep(3)
    asked = len(server.paths)
    crawler.rlimit(psutil.RLIMIT_NOFILE, limits)
    assert outcomes(crawl.finish(process)) == {"ok": 60} and asked < 60


def test_a_restart_is_waited_out_however_many_rounds_it_takes(crawl, serve):
    server = serve(routes := tree(60))
    process = crawl.start(server.url, delay=0.02, settings={"CRAWL_HOST_WAIT_SECONDS": 600})
    wait_until(lambda: len(server.hits) > 10)
    server.close()
    time.sleep(4.5)  # with the tests' back-off, as many rounds as 90 s would be
    serve(routes, port=server.port)
    assert outcomes(crawl.finish(process)) == {"ok": 60}


@pytest.mark.parametrize("failure", ["stall", Reply(status=502)])
def test_a_seeds_host_that_stays_down_leaves_the_pass_to_resume(crawl, serve, failure):
    routes = tree(60)

    def answer(hit):
        if server.is_up or len(server.hits) < 10:
            return routes.get(hit.path)
        return server.stall if failure == "stall" else failure

    server = serve(answer)
    server.is_up = False
    settings = {**SHORT_WAIT, "DOWNLOAD_TIMEOUT": 1}
    assert f"{server.url} stays down" in crawl(server.url, settings=settings, status=1).err
    assert set(outcomes(crawl)) == {"ok"} and len(server.hits) < 40
    server.is_up = True
    assert (outcomes(crawl(server.url)), crawl.meta["pass"]) == ({"ok": 60}, 1)


def test_a_pass_ends_though_its_host_never_returns(crawl, serve):
    routes = tree(60)
    server = serve(lambda hit: routes.get(hit.path) if len(server.hits) < 10 else HANG_UP)
    crawl(server.url, settings=SHORT_WAIT, status=1)
    # The sitemap is named too, if the host went down before it was asked for.
    gaps = crawl(server.url, settings=SHORT_WAIT).err.partition("Incomplete: ")[2]
    assert "some URLs in scope are unverified" in gaps
    assert (set(outcomes(crawl)), crawl.meta["state"]) == ({"ok", "unverified"}, "finished")
    assert len(ask(crawl, "unverified")) == outcomes(crawl)["unverified"]


def test_a_failing_resolver_is_waited_out_and_breaks_nothing(crawl, serve, dns):
    other = serve({"/": html()})
    names = {name: other.named(f"{name}.test") + "/" for name in ("late", "never", "absent")}
    dns.failing = {"late.test", "never.test"}
    dns.records["late.test"] = ["127.0.0.1"]
    settings = {"CRAWL_BACKOFF_SECONDS": 0.15}
    process = crawl.start(
        serve({"/": html(*names.values())}).url, check="external", settings=settings
    )
    wait_until(lambda: dns.questions)
    time.sleep(0.5)
    dns.failing = {"never.test"}
    found = crawl.finish(process).field("outcome")
    assert [found[url] for url in names.values()] == ["ok", "unverified", "broken"]


def test_a_dead_host_whose_addresses_rotate_is_given_up(crawl, serve, dns):
    class Rotating(dict):
        def get(self, name, default=None, numbers=count()):  # noqa: B008
            return [f"127.0.5.{next(numbers) % 250 + 1}"]

    dns.records = Rotating({"dead.test": []})
    dead = f"http://dead.test:{free_port()}/"
    crawl(serve({"/": html(dead)}).url, scope="web", private="127.0.0.0/8")
    assert crawl.field("outcome")[dead] == "broken"


def test_loops_are_broken_and_outside_refusals_are_blocked(crawl, serve):
    statuses = (401, 403, 429, 999, 404)
    other = serve({f"/{status}": Reply(status=status) for status in statuses})
    index = html(
        "/into",
        "/members",
        "/cdn-cgi/l/email-protection#1a",
        *(f"{other.url}/{n}" for n in statuses),
    )
    loop = {"/into": redirect("/a"), "/a": redirect("/b"), "/b": redirect("/a")}
    server = serve({"/": index, "/members": Reply(status=403), **loop})
    assert crawl(server.url, check="external").field("outcome", server.url) == {
        "/": "ok",
        **dict.fromkeys([*loop, "/members", f"{other.url}/404"], "broken"),
        **{f"{other.url}/{status}": "blocked" for status in statuses[:-1]},
    }
    assert "5 broken, 4 blocked" in crawl.err and "Incomplete" not in crawl.err


def test_an_unreadable_robots_txt_is_the_cause(crawl, serve):
    server = serve({"/robots.txt": Reply(status=500), "/": html()})
    assert "robots.txt answered 500" in crawl(server.url, status=1).err
    assert "disallowed" not in crawl.err and outcomes(crawl) == {"unverified": 1}
    assert "seed" in fails(crawl, 3)


def test_a_resume_by_name_asks_for_the_seeds_password(crawl, serve):
    routes = tree(6)
    server = serve(
        lambda hit: routes.get(hit.path) if "authorization" in hit.headers else Reply(status=401)
    )
    crawl(server.url.replace("//", "//ann:secret@"), pages=2)
    assert "CRAWL_AUTH" in crawl(pages=10, status=2).err
    assert outcomes(crawl(pages=10, settings={"CRAWL_AUTH": "ann:secret"})) == {"ok": 6}


@pytest.mark.parametrize("directive", ["nofollow", "NONE"])
def test_nofollow_at_the_seed_is_named_and_can_be_lifted(crawl, serve, directive):
    server = serve({"/": f"<meta name=robots content={directive}>{html('/a')}", "/a": html()})
    assert "a seed says nofollow" in crawl(server.url).err and "robots=ignore" in fails(crawl, 3)
    assert outcomes(crawl(server.url, robots="ignore")) == {"ok": 2}
    fails(crawl, 0)


@pytest.mark.parametrize(
    ("limit", "words"),
    [({"pages": 3}, "-a pages"), ({"time_limit": 1, "delay": 0.5}, "unfinished")],
)
def test_a_partial_crawl_does_not_pass_a_gate(crawl, serve, limit, words):
    crawl(serve(tree(60)).url, **limit)
    assert words in fails(crawl, 3)
    fails(crawl, 0, "--partial")


def test_a_seeds_redirect_may_pass_through_another_host_and_return(crawl, serve):
    consent = serve({})
    home = serve({"/a": html(), "/accept": redirect("/", **{"Set-Cookie": "ok=1"})})
    home.routes["/"] = lambda hit: (
        html("/a", f"{consent.url}/terms")
        if "cookie" in hit.headers
        else redirect(f"{consent.url}/ask")
    )
    consent.routes["/ask"] = redirect(f"{home.url}/accept")
    assert crawl(home.url).field("outcome", home.url)["/a"] == "ok"
    assert set(consent.paths) == {"/ask"}


def test_a_sitemap_on_another_host_is_read_and_kept_to_the_scope(crawl, serve):
    cdn, home = serve({}), serve({"/": html(), "/orphan": html()})
    cdn.routes["/map.txt"] = Reply(f"{home.url}/orphan\n{cdn.url}/theirs", type="text/plain")
    home.routes["/robots.txt"] = f"Sitemap: {cdn.url}/map.txt"
    assert crawl(home.url).field("outcome", home.url) == {"/": "ok", "/orphan": "ok"}


@pytest.mark.parametrize("seed", [1, 2])
def test_random_outages_make_no_healthy_url_broken_or_gone(crawl, serve, seed):
    rng, routes, outage = random.Random(seed), tree(80), []

    def answer(hit):
        if not outage and len(server.hits) > 3 and rng.random() < 0.06:
            failure = rng.choice(
                [HANG_UP, *(Reply(status=status) for status in (429, 500, 502, 503))]
            )
            outage.extend([failure] * rng.randint(1, 9))
        return outage.pop() if outage else routes.get(hit.path)

    server = serve(answer)
    for _ in range(2):
        crawl(server.url, settings={"CRAWL_BACKOFF_SECONDS": 0.01})
        assert outcomes(crawl) == {"ok": 80} and not any(crawl.field("gone").values())


def test_our_parsers_exception_is_our_error(crawl, serve):
    (crawl.folder / "sitecustomize.py").write_text(
        "import sys\n"
        "if 'crawlproj.reading.sandbox_child' in sys.orig_argv:\n"
        "    from crawlproj.web import html\n"
        "    read = html.read_html\n"
        "    html.read_html = lambda body, *rest: read(body, *rest) if b'bug' not in body else {}[0]\n"
    )
    crawl.env["PYTHONPATH"] += f":{crawl.folder}"
    server = serve({"/": html("/a", "/b"), "/a": html(text="bug"), "/b": html()})
    process = crawl.start(server.url)
    assert "crawlproj's parser raised KeyError" in process.communicate(timeout=120)[1]
    assert (process.returncode, outcomes(crawl)) == (1, {"ok": 2, "unverified": 1})
