"""Exploring by novelty: one crawl of the small applications in tests/support/screens."""

import re
import time
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.conftest import Crawl
from tests.support.apps import export_tests, page, replay
from tests.support.reports import browser_tab, in_own_thread, opened_report
from tests.support.servers import NameServer, Server
from tests.support.stored import ask

PAGES = {
    f"/{file.stem}": file.read_text()
    for file in (Path(__file__).parent.parent / "support" / "screens").glob("*.html")
}


def answer(hit):
    if hit.path == "/slow":  # so that the page is drawn before it is read
        return time.sleep(0.1) or "slow"
    return PAGES.get(hit.path.partition("?")[0])


@pytest.fixture(scope="module")
def crawled(mongo, tmp_path_factory):
    names = NameServer({})
    crawl = Crawl(*mongo, names, tmp_path_factory.mktemp("screens"))
    crawl.server = Server(answer)
    crawl(" ".join(crawl.server.url + path for path in PAGES), spider="states", ignore=".advert")
    crawl.summary = crawl.err
    yield crawl
    crawl.server.close()
    names.close()
    mongo[0].drop_database(crawl.name)


def states_of(crawl, name):
    return list(crawl.db.states.find({"url": {"$regex": f"/{name}"}}))


def transitions_of(crawl, name):
    ids = [state["_id"] for state in states_of(crawl, name)]
    return list(crawl.db.transitions.find({"source": {"$in": ids}}))


def shown(crawl, name):
    return "\n".join(state["text"] for state in states_of(crawl, name))


@pytest.mark.parametrize(
    ("name", "screens", "most_states"),
    [
        ("independent-toggles", [f"Page {letter}" for letter in "ABCDEF"], 10),
        ("folded-menu", [*(f"Page {letter}" for letter in "ABCDEFGH"), "Page home"], 28),
        ("dialog-over-backgrounds", ["Key?", "t"], 5),
        ("scroll-spy", ["a"], 4),
        ("toast", ["t"], 4),
        ("rows", ["About Order 1", "Orders"], 4),
        ("times-and-ignored", ["t"], 1),
        ("tip-of-the-day", ["About", "Editor", "Help"], 3),
        ("views-in-fragment", ["Board", "Charts", "Logs"], 3),
        ("unmarked-panel", ["Studio", "Studio: Preferences"], 3),
    ],
)
def test_screens_are_what_a_person_would_count(crawled, name, screens, most_states):
    states = states_of(crawled, name)
    first_names = {state["screen"]: state["screen_name"] for state in reversed(states)}
    assert sorted(first_names.values()) == screens
    assert len(states) <= most_states


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("context-menu-and-keys", ["Context menu", "Date picker", "Palette"]),
        ("delegated-double-click", ["Opened data", "Opened notes.txt"]),
        ("toast", ["Invitation sent"]),
        ("wizard", ["Address", "Payment", "Done"]),
        ("trusted-only", ["A real click"]),
        ("generated-ids", ["Menu"]),
        ("hidden-state", ["Details"]),
        ("save-on-load", ["Started"]),
        ("unmarked-panel", ["Align right"]),
    ],
)
def test_each_kind_of_event_finds_its_screen(crawled, name, texts):
    assert [text for text in texts if text not in shown(crawled, name)] == []


def test_an_independent_control_is_tried_once_and_taken_back(crawled):
    fired = Counter(t["element"]["text"] for t in transitions_of(crawled, "independent-toggles"))
    assert fired == {"Theme": 2, "Sidebar": 2, "Bell": 2, "Search": 2, "Next": 5}
    assert shown(crawled, "toast").count("Invitation sent") == 1


def test_a_real_pointer_is_used_only_where_needed_and_rests_on_nothing(crawled):
    trusted = crawled.db.transitions.find({"steps.trusted": True})
    # A style sheet's :hover answers only to a real pointer.
    assert sorted(each["element"]["text"] for each in trusted) == ["Arrange", "Guarded"]
    assert "by accident" not in shown(crawled, "trusted-only")


def test_our_own_doing_is_no_error(crawled):
    assert ask(crawled, "errors") == []
    for name, text in (("banner-after-held-write", "Apples"), ("held-xhr", "Saving")):
        assert "Error" not in shown(crawled, name)
        marks = {text in state["text"]: state["after_write"] for state in states_of(crawled, name)}
        assert marks == {False: False, True: True}
    assert {hit.method for hit in crawled.server.hits} == {"GET"}


def test_steps_name_no_generated_id(crawled):
    (step,) = crawled.db.transitions.find_one(
        {"element.text": "Open", "element.selector": {"$regex": "main"}}
    )["steps"]
    assert (step["role"], step["name"], step["nth"]) == ("button", "Open", 0)
    assert "radix" not in step["selector"]


def test_coverage_equals_what_is_stored_and_says_what_is_left_out(crawled):
    db, coverage = crawled.db, crawled.meta["coverage"]
    assert coverage["screens"] == len(db.states.distinct("screen")) == len(ask(crawled, "screens"))
    for name in ("states", "transitions"):
        assert coverage[name] == crawled.meta["counters"][name] == db[name].count_documents({})
    assert coverage["controls"] == coverage["fired"] + coverage["sampled"] + coverage["unreachable"]
    # The dialog that opens only the second time cannot be reached from a reset.
    assert set(db.controls.distinct("label", {"status": "unreachable"})) <= {"One", "Two"}
    assert ("controls" in crawled.meta["gaps"]) == bool(coverage["unreachable"])
    assert db.controls.count_documents({"label": "Show", "status": "sampled"}) == 197
    assert (coverage["tests_left_out"], coverage["tests_unverified"]) == (1, 0)
    assert [t["element"]["text"] for t in db.transitions.find({"hidden_state": True})] == ["Open"]
    for words in (
        f"{coverage['screens']} screens, {coverage['states']} states",
        f"{coverage['fired']} of {coverage['controls']} controls fired",
        "others like them all did the same (-a rows",
        "1 tests left out",
        "1 events that led somewhere else",
    ):
        assert words in crawled.summary


def test_the_screens_question_gives_the_way(crawled):
    (row,) = (row for row in ask(crawled, "screens") if row["url"].endswith("folded-menu?C"))
    assert (row["name"], row["start"]) == ("Page C", f"{crawled.server.url}/folded-menu")
    assert row["clicks"][-2:] == ["click Group C", "click Page C"]


def test_the_exported_tests_pass(crawled):
    export_tests(crawled)
    assert "1 tests left out" in crawled.err
    outcomes, out = replay(crawled)
    assert outcomes == {"passed": crawled.meta["coverage"]["tests"]}, out
    assert {hit.method for hit in crawled.server.hits} == {"GET"}


@in_own_thread
def test_the_gallery_folds_variants_and_searches_across_lines(crawled):
    with browser_tab() as tab, opened_report(crawled, tab):
        gallery = tab.locator("#gallery")
        tiles = gallery.locator(".gallery > li")
        expect(tiles).to_have_count(crawled.meta["coverage"]["screens"])
        expect(gallery).to_contain_text("controls fired")
        gallery.get_by_role("searchbox").fill("sign up  payment")
        expect(tiles).to_have_count(1)
        gallery.get_by_role("searchbox").fill("sign up")
        tiles.get_by_text("3 more variants").click()
        tiles.locator(".variants .thumbnail").last.click()
        steps = gallery.locator("dialog ol li")
        expect(steps).to_have_text([re.compile("open .*/wizard"), *["click Next"] * 3])
        gallery.get_by_role("button", name="Close", exact=True).click()
        tab.locator("#map").get_by_role("searchbox").fill("about order 1")
        expect(tab.locator("#map .details ol li").last).to_have_text("click Show")


def test_each_button_of_a_long_toolbar_is_fired_though_the_first_do_nothing(crawl, serve):
    idle = "".join(f"<button>Tool {letter}</button>" for letter in "abcdefghijklmn")
    days = "".join(f"<button>{day}</button>" for day in range(1, 31))
    body = f"""<div>{idle}<button onclick="o.textContent = 'Found'">Help</button></div><p>{days}</p><p id=o>"""
    crawl(serve({"/": page(body)}).url, spider="states")
    assert crawl.db.states.count_documents({"text": {"$regex": "Found"}}) == 1
    assert crawl.db.controls.count_documents({"status": "sampled"}) == 27
