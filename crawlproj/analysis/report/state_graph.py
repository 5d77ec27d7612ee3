"""The report's gallery of an application's screens, and the map between them."""

from base64 import b64encode
from itertools import zip_longest

from crawlproj.analysis.flow import Flow, describe, name_of, screen_of
from crawlproj.analysis.report.blocks import Section, clip, within
from crawlproj.analysis.subject import Subject
from crawlproj.display.coverage import coverage_lines
from crawlproj.store.connection import Document
from crawlproj.store.coverage import count_coverage

_MOST_STATES = 2000
_LONGEST_TEXT = 5000
_STATE_BYTES = 3_000_000
_TRANSITION_BYTES = 1_000_000
_SCREENSHOT_BYTES = 7_000_000
_SCREENSHOTS_PER_READ = 20


async def state_graph(subject: Subject) -> Section | None:
    flow = await Flow.load(subject, state_fields=["after_write"])
    if not flow.states:
        return None
    ids = _by_importance(flow)
    numbers = {id: number for number, id in enumerate(ids)}
    screens: dict[bytes, int] = {}
    texts = await subject.findings.states(ids, ["text"])
    faulty = {edge["target"] for edge in flow.transitions if edge.get("errors")}

    def describe_state(id: bytes) -> Document:
        state, way_in = flow.states[id], flow.reached_by.get(id)
        return {
            "id": id.hex(),
            "screen": screens.setdefault(screen_of(state), len(screens)),
            "name": clip(name_of(state), 200),
            "url": clip(state["url"]),
            "text": clip(texts[id]["text"], min(_LONGEST_TEXT, _STATE_BYTES // 2 // len(ids))),
            "initial": state["initial"],
            "faulty": id in faulty or bool(state.get("errors")),
            "afterWrite": state.get("after_write", False),
            "parent": way_in and numbers[way_in["source"]],
            "action": way_in and clip(describe(way_in)),
        }

    states = list(within(_STATE_BYTES, map(describe_state, ids)))
    ids = ids[: len(states)]
    screens = {screen_of(flow.states[id]): screens[screen_of(flow.states[id])] for id in ids}
    edges = list(within(_TRANSITION_BYTES, _ways_between(flow, screens)))
    screenshots = await _screenshots(subject, ids)
    note = "Select a screen to enlarge it, and to see the way there."
    if not any(screenshots):
        note += " Crawl with -a screenshots=true for pictures in place of text."
    for shown, total, what in (
        (len(screens), len(flow.screens), "{:,} of {:,} screens"),
        (len(states), len(flow.states), "{:,} of {:,} states"),
        (len(screenshots), len(states), "the screenshots of {:,} of its {:,} states"),
    ):
        if shown < total:
            note += f" The report has room for {what.format(shown, total)}."
    coverage = await count_coverage(subject.store, subject.meta["pass"])
    gallery: Document = {
        "kind": "gallery",
        "title": "Gallery",
        "note": note,
        "screenshots": screenshots,
    }
    gallery.update(
        states=states, coverage=[*coverage_lines(coverage)] if coverage["controls"] else []
    )
    note = "The first way to each screen. A link that is on many screens was followed from one."
    return Section(
        "Screens", [gallery, {"kind": "screenMap", "title": "Map", "note": note, "edges": edges}]
    )


def _by_importance(flow: Flow) -> list[bytes]:
    """Each screen's first state, then each one's second, and so on; each after those on its way."""
    chosen: dict[bytes, None] = {}
    for states in zip_longest(*flow.screens.values()):
        for state in filter(None, states):
            way, id = [], state["_id"]
            while id and id not in chosen:
                way.append(id)
                id = flow.reached_by.get(id, {}).get("source")
            chosen.update(dict.fromkeys(reversed(way)))
    return list(chosen)[:_MOST_STATES]


def _ways_between(flow: Flow, screens: dict[bytes, int]) -> list[tuple[int, int, object]]:
    """One transition for each pair of screens that has any."""
    ways: dict[tuple[int, int], object] = {}
    for edge in flow.transitions:
        source, target = (screen_of(flow.states[edge[end]]) for end in ("source", "target"))
        if source != target and source in screens and target in screens:
            ways.setdefault((screens[source], screens[target]), clip(describe(edge), 200))
    return [(*ends, action) for ends, action in ways.items()]


async def _screenshots(subject: Subject, ids: list[bytes]) -> list[str | None]:
    pictures: list[str | None] = []
    room = _SCREENSHOT_BYTES
    for start in range(0, len(ids), _SCREENSHOTS_PER_READ):
        batch = ids[start : start + _SCREENSHOTS_PER_READ]
        states = await subject.findings.states(batch, ["screenshot"])
        for id in batch:
            picture = b64encode(states[id].get("screenshot") or b"").decode()
            if (room := room - len(picture)) < 0:
                return pictures
            pictures.append(picture or None)
    return pictures
