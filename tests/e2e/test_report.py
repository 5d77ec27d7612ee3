import csv
import random
import re
from base64 import b64decode

import pytest
from playwright.sync_api import expect

from tests.support.reports import DEVICES, browser_tab, in_own_thread, opened_report
from tests.support.stored import (
    HOSTILE,
    SITE,
    link,
    page,
    state,
    store,
    store_application,
    transition,
)


def store_site(crawl):
    """One missing page with 81 referrers, 427 with one, and some of everything else."""
    lost = [f"/lost/{number}" for number in range(427)]
    names = [f"/part-{number % 4}/article-{number}" for number in range(300)]
    read = {"description": "About it", "h1": "Heading", "words": 300}
    links = {name: ["/", *lost[number::300]] for number, name in enumerate(names)}
    for name in names[:81]:
        links[name].append({**link("/missing", HOSTILE), "line": 12})
    links[names[7]] += ["/to-missing", "http://outside.test/", "http://other.test/", "/private"]
    pages = [
        page("/", *names, title=HOSTILE, **read),
        *(page(name, *links[name], **read) for name in names),
        *(page(name, status=404) for name in ["/missing", *lost]),
        page("/to-missing", to="/lost/0"),
        page("/orphan", in_sitemap=True, changed_pass=2, changed=["title"], **read),
        page("http://other.test/", **read | {"h1": None}),
        page("/private", status=None, skipped="robots"),
    ]
    store(crawl, pages, check="assets")
    crawl.db.meta.update_one({}, {"$set": {"pass": 2, "gaps": ["sitemap"]}})


def expect_whole(part, count):
    """A list is as long as its count."""
    part.get_by_role("button", name=f"Show all {count}").click()
    expect(part.locator("li")).to_have_count(count)


@pytest.mark.parametrize("device", DEVICES)
@in_own_thread
def test_the_report_tells_all(crawl, device):
    store_site(crawl)
    with browser_tab(**DEVICES[device]) as tab, opened_report(crawl, tab):
        expect(tab.locator("h2").first).to_have_text("What was checked")
        expect(tab.locator(".coverage .note")).to_contain_text(
            ["incomplete: a sitemap", "-a check=external", "Checked.", "-a check=anchors"]
        )
        expect(tab.locator(".tile").first).to_have_text("428Broken links")
        expect(tab.locator(".finding h3")).to_have_text(
            [
                *("Skipped URLs", "Broken links", "Pages with broken links"),
                *("Orphan pages", "Pages without a main heading", "Redirects"),
            ]
        )
        expect(tab.locator("#changes tbody")).to_contain_text("changed/orphantitle")
        expect(tab.locator("#hosts tbody tr")).to_have_count(2)

        broken = tab.locator("#broken-links")
        expect(broken.locator("tbody tr").first).to_contain_text("</script><img src=x")
        expect_whole(broken.locator("tbody tr").first, 81)
        with tab.expect_download() as download:
            broken.get_by_role("button", name="Download CSV").click()
        lines = list(csv.DictReader(download.value.path().open(encoding="utf-8-sig")))
        assert len(lines) == 81 + 427 + 2 and lines[0]["text"].startswith("'=cmd")
        broken.get_by_role("searchbox").fill(f"{SITE}/part-0/article-80")
        expect(broken.locator("td.of-url")).to_have_text(["/missing", "/lost/380", "/lost/80"])
        expect(broken.locator("li").first).to_contain_text("/part-0/article-80")

        holders = tab.locator("#pages-with-broken-links")
        holders.locator("summary").click()
        expect(holders.locator("tbody tr").first).to_contain_text("/part-3/article-74")
        holders.get_by_role("link", name="/part-3/article-7", exact=True).click()
        facts = tab.locator("dialog")
        expect(facts.locator(".links-to h4")).to_have_text("Links to (8, 4 broken)")
        expect(facts.locator(".links-to .mark")).to_have_text(
            [*["broken: 404"] * 3, "broken, after a redirect", "not checked", "skipped"]
        )
        facts.get_by_role("link", name="/missing", exact=True).click()
        tab.reload()
        expect_whole(facts.locator(".linked-from"), 81)
        facts.get_by_role("button", name="Close").click()
        expect(broken.locator("tbody tr")).to_have_count(3)
        tab.get_by_placeholder("Look up a page").fill("/no-such-page")
        tab.keyboard.press("Enter")
        expect(facts.locator("h3")).to_have_text("Not found")
        tab.go_back()
        expect(facts).to_be_hidden()

        pages = tab.locator("#all-pages")
        pages.get_by_label("Filter by status").select_option("404")
        pages.get_by_role("button", name="url").dblclick()
        pages.get_by_role("button", name="Next").click()
        tab.reload()
        expect(pages.locator(".pager")).to_contain_text("11 to 20 of 428 that match, among 733")
        expect(pages.locator("td").first).to_have_text("/lost/417")
        tab.evaluate("dispatchEvent(new Event('beforeprint'))")
        expect(pages.locator("tbody tr")).to_have_count(428)
        tab.evaluate("dispatchEvent(new Event('afterprint'))")
        pages.get_by_label("Filter by status").select_option("")
        pages.get_by_role("searchbox").fill("404")
        expect(pages.locator(".pager")).to_contain_text("of 428 that")

        folders, graph = tab.locator("#graph-of-folders"), tab.locator("#graph-of-pages")
        folders.get_by_role("searchbox").fill("lost")
        expect(folders.locator(".details .mark")).to_have_text(["broken: 427"])
        expect(folders.locator(".legend .mark")).to_have_text(
            ["ok", "redirect", "broken", "skipped"]
        )
        for wanted, heading in [("/orphan", "Page /orphan"), ("nowhere", "Not found")]:
            graph.get_by_role("searchbox").fill(wanted)
            expect(graph.locator(".details h3")).to_have_text(heading)
        box, result = (graph.locator(part).bounding_box() for part in ("input", ".details h3"))
        assert 0 < result["y"] - box["y"] < 100
        touches = "none" if device == "phone" else "auto"
        expect(graph.locator(".canvas")).to_have_css("pointer-events", touches)
        if device == "phone":
            graph.get_by_role("button", name="Move and zoom").tap()
            expect(graph.locator(".canvas")).to_have_css("pointer-events", "auto")
        assert broken.locator("td.of-url").first.bounding_box()["width"] > 200
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert tab.locator("img").count() == 0


@in_own_thread
def test_a_state_shows_its_text_screenshot_and_clicks(crawl):
    with browser_tab() as tab:
        picture = tab.evaluate("document.createElement('canvas').toDataURL('image/jpeg')")
        store_application(crawl, b64decode(picture.partition(",")[2]))
        with opened_report(crawl, tab):
            expect(tab.locator("#javascript-errors")).to_contain_text("save is not defined")
            details = tab.locator("#map .details")
            details.get_by_role("button", name="menu", exact=True).click()
            details.get_by_role("button", name="settings", exact=True).click()
            expect(details.locator("ol li")).to_have_text(
                ["open /", "click Menu", "click Settings"]
            )
            details.locator(".thumbnail").click()
            enlarged = tab.locator("#gallery dialog")
            expect(enlarged).to_contain_text("The settings screen")
            expect(enlarged.locator("img")).to_have_js_property("naturalWidth", 300)
            tab.keyboard.press("Escape")
            tab.locator("#gallery").get_by_role("searchbox").fill("onerror")
            expect(tab.locator(".gallery .thumbnail b")).to_contain_text("</script>")


@in_own_thread
def test_a_crawl_past_the_size_limit_says_where_it_was_cut(crawl):
    noise = random.Random(1)
    names = [f"/folder-{number % 7}/{number}" for number in range(6000)]
    pages = [
        page(name, link("/lost", noise.randbytes(900).hex()), title=noise.randbytes(900).hex())
        for name in names
    ]
    store(crawl, [page("/", *names), page("/lost", status=404), *pages], "states")
    crawl.db.states.insert_many(
        state(str(number), initial=not number, screenshot=noise.randbytes(200_000))
        for number in range(60)
    )
    crawl.db.transitions.insert_many(
        transition(str(number // 3), str(number), "Next") for number in range(60)
    )
    with browser_tab() as tab, opened_report(crawl, tab):
        expect(tab.locator("#graph-of-folders .details")).to_contain_text("Pages: 858")
        expect(tab.locator("#graph-of-pages")).to_contain_text("200 of 6,002 pages")
        expect(tab.locator("#gallery")).to_contain_text(re.compile(r"of \d+ of its 60"))
        for device in DEVICES.values():
            tab.set_viewport_size(device["viewport"])
            cut = tab.locator("#all-pages .cut").inner_text()
            (held,) = re.findall(r"room for ([\d,]+) of these 6,002 rows\. For all, run", cut)
            expect(tab.locator("#all-pages .pager")).to_contain_text(f"of {held}")
            referrers = tab.locator("#broken-links .nested")
            (listed,) = re.findall(r"room for ([\d,]+) of these 6,000", referrers.inner_text())
            expect(referrers.get_by_role("button")).to_have_text(f"Show all {listed}")
            tab.locator("#broken-links").get_by_role("link", name="/lost").click()
            expect(tab.locator("dialog .linked-from")).to_contain_text("of these 6,000. For all")
            tab.keyboard.press("Escape")


@in_own_thread
def test_a_crawl_without_pages_gets_a_report(crawl):
    store(crawl, [])
    with browser_tab() as tab, opened_report(crawl, tab):
        expect(tab.locator(".tile").first).to_have_text("0Broken links")
