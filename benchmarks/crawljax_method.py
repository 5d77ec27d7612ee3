"""The baseline for `states`: Crawljax's method, on the same browser.

Depth first; 200 ms after each event and each reload; the DOM copied and compared after every
event; and to go back, a reload and a replay of the path. Prints the graph as JSON.
"""

import json
import re
import shutil
import sys

from playwright.sync_api import sync_playwright

WAIT_MS = 200


def explore(page, url):
    def state():
        return re.sub(r' id="[^"]*"', "", page.content())

    def click(index):
        page.locator("a, button").nth(index).click()
        page.wait_for_timeout(WAIT_MS)

    def reach(path):
        page.goto(url)
        page.wait_for_timeout(WAIT_MS)
        for index in path:
            click(index)

    def meet(dom, path):
        known[dom] = (
            page.inner_text("h1"),
            path,
            list(enumerate(page.locator("a, button").all_inner_texts())),
        )

    known, edges = {}, []
    reach([])
    meet(here := state(), [])
    while unfinished := [dom for dom, (_, _, todo) in known.items() if todo]:
        if here not in unfinished:
            here = unfinished[0]
            reach(known[here][1])
        name, path, todo = known[here]
        index, label = todo.pop(0)
        click(index)
        if (after := state()) != here:
            is_new = after not in known
            if is_new:
                meet(after, [*path, index])
            edges.append((name, label, known[after][0]))
            here = after if is_new else None
    return edges


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell"), args=sys.argv[2:]
        )
        print(json.dumps(sorted(explore(browser.new_page(), sys.argv[1]))))
