from base64 import b64decode

from playwright.sync_api import expect

from tests.support.reports import browser_tab, in_own_thread, opened_report
from tests.support.stored import HOSTILE, link, page, state, store, store_application, transition


@in_own_thread
def test_problems_come_first_in_tables_that_sort_and_search(crawl):
    lost = [page(f"/lost-{number}", status=404) for number in range(20)]
    store(crawl, [page("/", *(link(each["url"], HOSTILE) for each in lost), title=HOSTILE), *lost])
    with browser_tab() as tab, opened_report(crawl, tab):
        expect(tab.locator("h2")).to_have_text(["Problems", "Overview", "Link graph", "Pages"])
        expect(tab.locator(".tile").first).to_have_text("20Broken links")
        expect(tab.locator("#status .bars")).to_have_text("200140420")
        table = tab.locator("#broken-links")
        expect(table.locator("tbody tr").first).to_contain_text("</script><img src=x")
        table.get_by_role("button", name="url").dblclick()
        expect(table.locator("td").first).to_have_text("/lost-19")
        table.get_by_role("button", name="Next").click()
        expect(table).to_contain_text("Rows 13 to 20 of 20")
        table.get_by_role("searchbox").fill("LOST-7")
        expect(table.locator("tbody tr")).to_have_count(1)
        tab.locator("#pages").get_by_role("searchbox").fill("lost-7")
        expect(tab.locator("#pages .details h3")).to_have_text("Page /lost-7")
        assert tab.locator("img").count() == 0


@in_own_thread
def test_a_state_shows_its_text_screenshot_and_clicks(crawl):
    with browser_tab() as tab:
        picture = tab.evaluate("document.createElement('canvas').toDataURL('image/jpeg')")
        store_application(crawl, b64decode(picture.partition(",")[2]))
        with opened_report(crawl, tab):
            expect(tab.locator("#javascript-errors")).to_contain_text("save is not defined")
            details = tab.locator("#state-flow-graph .details")
            details.get_by_role("button", name="Menu").click()
            details.get_by_role("button", name="Settings").click()
            expect(details.locator("ol li")).to_have_text(
                ["open /", 'click "Menu" (#menu)', 'click "Settings" (#settings)']
            )
            expect(details).to_contain_text("The settings screen")
            expect(details.locator("img")).to_have_js_property("naturalWidth", 300)
            tab.locator("#state-flow-graph").get_by_role("searchbox").fill("onerror")
            expect(details.locator("h3")).to_contain_text("</script>")


@in_own_thread
def test_a_large_crawl_is_grouped_and_says_what_it_left_out(crawl):
    names = [f"/folder-{number % 7}/{number}" for number in range(3000)]
    store(
        crawl, [page("/", *names), *(page(name, "/", title="<" * 1000) for name in names)], "states"
    )
    crawl.db.states.insert_many(
        state(str(number), initial=not number, screenshot=bytes(200_000)) for number in range(120)
    )
    crawl.db.transitions.insert_many(
        transition(str(number // 3), str(number), "Next") for number in range(120)
    )
    with browser_tab() as tab, opened_report(crawl, tab):
        expect(tab.locator("#folders .details")).to_contain_text("pages: 429")
        expect(tab.locator("#pages")).to_contain_text("200 of 3,001 pages")
        expect(tab.locator("#pages-by-pagerank")).to_contain_text("of 3,001. For all, run")
        expect(tab.locator("#state-flow-graph")).to_contain_text(
            "screenshots of 26 of its 120 states"
        )


@in_own_thread
def test_a_crawl_without_pages_gets_a_report(crawl):
    store(crawl, [])
    with browser_tab() as tab, opened_report(crawl, tab):
        expect(tab.locator(".tile").first).to_have_text("0Broken links")
