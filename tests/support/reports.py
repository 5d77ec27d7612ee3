"""Opens a report in a browser."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import wraps

from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 750}, "is_mobile": True, "has_touch": True},
}


def in_own_thread(test):
    """Playwright's synchronous API cannot share a thread with the tests' event loop."""

    @wraps(test)
    def run(**fixtures):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(test, **fixtures).result()

    return run


@contextmanager
def browser_tab(**device):
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser.new_page(offline=True, **device)


@contextmanager
def opened_report(crawl, tab):
    """Also checks that the report ran no crawled code, met no error and requested nothing."""
    crawl.command("report", crawl.name, "-o", "report.html")
    path, trouble = crawl.folder / "report.html", []
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    tab.on(
        "request",
        lambda request: (
            request.url.startswith(("data:", "blob:", path.as_uri())) or trouble.append(request.url)
        ),
    )
    tab.goto(path.as_uri())
    expect(tab.locator("main section").first).to_be_visible(timeout=60_000)
    for canvas in tab.locator(".canvas").all():
        canvas.scroll_into_view_if_needed()
        expect(canvas).to_contain_class("drawn", timeout=60_000)
    yield
    assert trouble == [] and tab.evaluate("window.hacked") is None
    assert path.stat().st_size < 20_000_000
