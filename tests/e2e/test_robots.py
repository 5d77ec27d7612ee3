import pytest

from tests.support.servers import HANG_UP, Reply, html, in_turn, redirect

RULES = "User-agent: *\nDisallow: /private"
SITE = {"/": html("/private", "/public"), "/public": html(), "/private": html()}


@pytest.mark.parametrize(
    "robots",
    [
        RULES,
        "\ufeff" + RULES,
        "User-agent: *\nDisallow: /\n\nUser-agent: CrawlProj\nDisallow: /private",
        "User-agent: *\n" + "# padding\n" * 51_000 + "Disallow: /private\n" + "# more\n" * 100_000,
        in_turn(Reply(status=503), Reply(status=429), RULES),
        in_turn(HANG_UP, RULES),
        in_turn(lambda hit: hit.connection.sendall(Reply(RULES).encode()[:-20]) or HANG_UP, RULES),
        redirect("/elsewhere.txt"),
    ],
    ids=["plain", "bom", "own group", "500 KiB", "5xx", "hang-up", "truncated", "redirect"],
)
def test_rules_are_obeyed(crawl, serve, robots):
    server = serve({**SITE, "/robots.txt": robots, "/elsewhere.txt": RULES})
    assert crawl(server.url).field("skipped", server.url) == {
        "/": None,
        "/public": None,
        "/private": "robots",
    }
    assert "/private" not in server.paths


def test_a_redirect_to_another_host_is_followed(crawl, serve):
    other = serve({"/rules": RULES}, "127.0.0.2")
    server = serve({**SITE, "/robots.txt": redirect(f"{other.url}/rules")})
    assert (
        crawl(server.url, private="127.0.0.2").field("skipped", server.url)["/private"] == "robots"
    )


@pytest.mark.parametrize("robots", [Reply(RULES, 404), Reply(RULES, 403), redirect("/robots.txt")])
def test_an_unavailable_file_allows(crawl, serve, robots):
    server = serve({**SITE, "/robots.txt": robots})
    crawl(server.url)
    assert server.paths.keys() == SITE.keys()


@pytest.mark.parametrize("robots", [Reply(status=500), Reply(status=429), HANG_UP])
def test_an_unreachable_file_is_never_permission(crawl, serve, robots):
    server = serve({**SITE, "/robots.txt": robots})
    assert crawl(server.url, status=1).pages(server.url)["/"]["error"]
    assert not server.paths
    assert len(server.hits_of("/robots.txt")) > 2


def test_ignore_applies_to_the_seeds_hosts_only(crawl, serve):
    other = serve({**SITE, "/robots.txt": RULES})
    own = serve({**SITE, "/public": html(other.url), "/robots.txt": RULES})
    crawl(own.url, robots="ignore", scope="web")
    assert "/private" in own.paths
    assert other.paths.keys() == {"/", "/public"}


@pytest.mark.parametrize(
    "page",
    [
        Reply('<meta name="ROBOTS" content="noindex, NOFOLLOW">' + html("/a")),
        Reply(html("/a"), headers={"X-Robots-Tag": ["otherbot: all", "crawlproj: none"]}),
    ],
)
def test_nofollow_records_the_links_and_follows_none(crawl, serve, page):
    server = serve({"/": page})
    assert crawl(server.url).graph() == {f"{server.url}/": [f"{server.url}/a"]}
    assert crawl.field("noindex", server.url) == {"/": True}
