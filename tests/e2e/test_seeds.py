from compression import zstd
from urllib.parse import quote

from tests.support.processes import team
from tests.support.servers import Reply, html, redirect


def test_labels_are_inherited(crawl, serve):
    first, second = serve({"/": html("/a"), "/a": html("/b")}), serve({"/": html("/a")})
    (crawl.folder / "seeds.csv").write_text(f"label,url\n$cats,{first.url}\ndogs,{second.url}\n")
    for _ in range(2):
        labels = crawl("seeds.csv").field("label")
        assert (labels[f"{first.url}/b"], labels[f"{second.url}/a"]) == ("$cats", "dogs")


TOKEN = "s3cr3t+t0k/en"
ENCODED = quote(TOKEN, safe="")


def guarded_site(serve, elsewhere):
    """It wants the token in each URL or from its script, and repeats it wherever it can."""
    script = """<script>
      const token = new URLSearchParams(location.search).get("access_token");
      fetch("/api", {headers: {"X-Token": token}}).then(r => r.text()).then(t => document.body.innerHTML += t)
    </script>"""
    query = f"?access_token={ENCODED}"
    routes = {
        f"/{query}": html(f"/moved{query}", "/open", elsewhere + query, title=TOKEN) + script,
        f"/moved{query}": redirect(f"/next{query}"),
        f"/next{query}": html(f"/missing{query}"),
        "/open": html(),
        "/api": lambda hit: html("/from-api") if hit.headers["x-token"] == ENCODED else None,
    }
    return serve(routes), query


def test_a_seeds_token_reaches_its_origin_and_nothing_else(crawl, serve):
    other = serve({}, "127.0.0.2")
    server, query = guarded_site(serve, f"{other.url}/")
    arguments = {"bodies": "true", "scope": "web", "private": "127.0.0.0/8"}
    extra = ["-L", "DEBUG", "-O", "feed.jsonl"]
    seen = crawl(f"{server.url}/{query}", extra=extra, **arguments).err
    pages = crawl.field("status", server.url)
    assert {url.partition("?")[0]: status for url, status in pages.items()} == {
        **dict.fromkeys(("/", "/next", "/open"), 200),
        **dict.fromkeys(("/missing", "/from-api", f"{other.url}/"), 404),
        "/moved": 302,
    }
    seen += crawl.command("report", crawl.name, "-o", "-") + crawl.command("status", crawl.name)
    for kind in ("sitemap", "jsonl"):
        seen += crawl.command("export", crawl.name, "--format", kind, "-o", "-")
    seen += (crawl.folder / "feed.jsonl").read_text() + stored_text(crawl) + str(other.hits)
    assert "s3cr3t" not in seen


def stored_text(crawl):
    rows = [row for name in crawl.db.list_collection_names() for row in crawl.db[name].find()]
    return str(rows) + str([zstd.decompress(row["zstd"]) for row in crawl.db.bodies.find()])


def test_workers_get_the_token_and_a_resume_without_it_stores_no_refusal(crawl, serve):
    server, query = guarded_site(serve, "/open")
    seed = f"{server.url}/{query}"
    crawl(seed, pages=1, render="never")
    assert "CRAWL_SEED_TOKENS" in crawl(pages=100, status=1).err
    assert not any("hidden-" in hit.path for hit in server.hits)
    crawl.finish(team(crawl, 1, seed, pages=100, render="never"))
    assert server.paths[f"/next{query}"] == 1 and crawl.meta["pass"] == 1


def test_a_password_in_a_redirect_is_not_stored(crawl, serve):
    server = serve({"/a": html()})
    target = f"http://ann:hunter2@127.0.0.1:{server.port}/a"
    server.routes["/"] = Reply(html(target), 302, {"Location": target, "Content-Location": target})
    assert crawl(server.url, bodies="true").field("status", server.url) == {"/": 302, "/a": 200}
    assert "hunter2" not in stored_text(crawl)
