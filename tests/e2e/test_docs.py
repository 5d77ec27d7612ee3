"""The manual against the product."""

import re

from benchmarks.harness import ROOT
from tests.support.servers import html


def quoted(page):
    return set(re.findall(r"`(\w+)", (ROOT / "docs" / page).read_text()))


def test_every_field_is_listed_and_the_queries_run(crawl, serve):
    server = serve({"/": html("/a")})
    crawl(server.url).command("analyze", crawl.name)
    assert set(crawl.db.pages.find_one()) - quoted("data.md") == set()
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/data.md").read_text(), re.S)
    scope = {"db": crawl.db, "url": f"{server.url}/a"}
    linking, missing, hosts = (list(eval(line, scope)) for line in code.splitlines())
    assert [page["url"] for page in linking + missing] == [f"{server.url}/", f"{server.url}/a"]
    assert [host["count"] for host in hosts] == [2]
