"""What the `states` spider tries first, and how it gets there."""

from crawlproj.browser.injection import agent_source
from crawlproj.config.options import Options
from tests.support.apps import page, texts

SHOW = """const show = name => { $('pane').innerHTML = `<p>About ${name}` };
const toggle = () => { $('menu').hidden = !$('menu').hidden };"""
ENTRIES = ("Import", "Export", "Search", "Settings")


def editor():
    """Its menu has no roles, and lies behind many controls that show nothing new."""
    tools = "".join(
        f'<p><button class=tool onclick="document.body.dataset.tool = {n}">Tool {n}</button>'
        f"<label><input type=checkbox>Option {n}</label><{tag}></{tag}>"
        for n, tag in enumerate(f"x-{letter}" for letter in "abcdefghijklmnopqrst")
    )
    entries = "".join(f"<li onclick=\"toggle(); show('{name}')\">{name}" for name in ENTRIES)
    menu = f"<ul id=menu class=main-menu hidden>{entries}</ul>"
    opener = "<div class=toolbar><span onclick=toggle()>Menu</span></div>"
    intro = "<h1>Editor</h1><p>Draw<p>Paint<p>Print</p>"
    return page(f"{intro}<section>{tools}</section>{opener}{menu}<main id=pane></main>", SHOW)


def test_a_menu_comes_before_plain_controls_and_is_reopened_without_a_reset(crawl, serve):
    crawl(serve({"/": editor()}).url, spider="states", clicks=2 * len(ENTRIES) + 2)
    shown = "\n".join(texts(crawl))
    assert [name for name in ENTRIES if f"About {name}" not in shown] == []
    assert crawl.db.walks.count_documents({}) == 1


def test_neighbours_of_duds_wait_for_other_controls(crawl, serve):
    duds = "".join(
        f"<button class=tool onclick='document.body.dataset.n = {n}'>Tool {n}</button>"
        for n in range(10)
    )
    last = "<p><button onclick=\"show('Help')\">Help</button><main id=pane></main>"
    crawl(serve({"/": page(f"<div>{duds}</div>{last}", SHOW)}).url, spider="states", clicks=4)
    assert "About Help" in "\n".join(texts(crawl))


def test_chance_is_left_alone_where_a_write_may_be_sent():
    def repeats_chance(**arguments):
        options = Options.parse("states", "states", {"crawl": "c", **arguments})
        return 'wrap(Math, "random"' in agent_source(options)

    assert repeats_chance()
    assert not repeats_chance(writes="allow")
    assert not repeats_chance(permit="/save")
