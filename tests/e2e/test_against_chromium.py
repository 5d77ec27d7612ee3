"""The crawler and Chromium read the same responses, and must find the same titles and links."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import escape
from urllib.parse import quote, unquote

from playwright.sync_api import Error, sync_playwright

from benchmarks.harness import ROOT
from crawlproj.browser.chromium import find_chromium
from tests.support.odd_responses import COOKIES, RESPONSES
from tests.support.servers import HANG_UP, Reply, html

FAILED = "failed"
ONLY_LOOPBACK = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
SITES = {name: f"site{number}.test" for number, name in enumerate(COOKIES)}


def answer(hit):
    name = unquote(hit.path.partition("?")[2])
    if hit.path.startswith("/odd?"):
        hit.connection.sendall(RESPONSES[name].data)
        return HANG_UP if RESPONSES[name].closes else wait_for_close(hit)
    if hit.path.startswith("/in/set?"):
        cookies, place = COOKIES[name]
        target = place.replace("SITE", f"{SITES[name]}:{hit.host.partition(':')[2]}")
        cookies = [cookie.replace("SITE", SITES[name]) for cookie in cookies]
        return Reply(status=302, headers={"Location": f"http://{target}", "Set-Cookie": cookies})
    if hit.path.endswith("/show"):
        return html(title=escape(f"Cookie: {hit.headers.get('cookie')}"))
    return html("/to/target", title=hit.path) if hit.path.startswith("/target") else None


def wait_for_close(hit):
    """Whoever reuses the connection finds it stale, as after a server's keep-alive time."""
    hit.connection.recv(1)
    return HANG_UP


def read_in_chromium(urls):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=[ONLY_LOOPBACK])
        context = browser.new_context()
        tab = context.new_page()
        for name, url in urls.items():
            yield name, (shown := read_in_tab(tab, url))
            if shown == FAILED:  # its error page could interrupt the next navigation
                tab.close()
                tab = context.new_page()


def read_in_tab(tab, url):
    failures = []
    tab.on("requestfailed", lambda request: request.url == url and failures.append(request))
    try:
        tab.goto(url, wait_until="commit")
        # A document whose body fails never completes.
        while not failures and tab.evaluate("document.readyState") != "complete":
            tab.wait_for_timeout(5)
    except Error:
        return FAILED
    shown = tab.evaluate("[document.title, [...document.links].map(link => link.href)]")
    return FAILED if failures else shown


def last_page(pages, url):
    while pages[url]["redirect_to"] and not pages[url]["error"]:
        url = pages[url]["redirect_to"]
    return pages[url]


def test_the_crawler_reads_what_chromium_reads(crawl, serve, dns):
    server = serve(answer)
    urls = {name: f"{server.url}/odd?{quote(name)}" for name in RESPONSES}
    for name, site in SITES.items():
        urls[name] = f"{server.named(f'www.{site}')}/in/set?{quote(name)}"
        for prefix in ("", "www.", "shop.", "sub.www."):
            dns.records[prefix + site] = [server.address]
    (crawl.folder / "seeds.txt").write_text("\n".join(urls.values()))
    process = crawl.start(
        "seeds.txt",
        scope="web",
        deny="/to/",
        private="127.0.0.1/32",
        render="never",
        sitemaps="false",
        settings={"RETRY_TIMES": 0, "DOWNLOAD_TIMEOUT": 20},
    )
    with ThreadPoolExecutor(1) as thread:  # Playwright's own loop must not meet the reactor's
        shown = thread.submit(dict, read_in_chromium(urls)).result()
    pages = crawl.finish(process).pages()
    ours = {name: last_page(pages, url) for name, url in urls.items()}
    stored = {
        name: FAILED
        if page["error"]
        else [page["title"] or "", [link["url"] for link in page["links"]]]
        for name, page in ours.items()
    }
    assert len(urls) >= 80 and sum(read != FAILED for read in shown.values()) >= 80
    differing = {name for name in urls if stored[name] != shown[name]}
    manual = (ROOT / "docs/http.md").read_text().partition("## Where Chromium differs")[2]
    assert f"serves {len(urls)} responses" in manual
    assert differing == set(re.findall(r"^\| ([a-z][^|]*?) \|", manual, re.MULTILINE))
    assert [name for name in differing if not ours[name]["error"]] == []
