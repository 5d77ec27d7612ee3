"""The report's state-flow graph."""

from base64 import b64encode

from crawlproj.analysis.flow import Flow, describe
from crawlproj.analysis.report.blocks import Section, clip, within
from crawlproj.analysis.subject import Subject

_MOST_STATES = 1000
_LONGEST_TEXT = 1500
_STATE_BYTES = 3_000_000
_TRANSITION_BYTES = 1_000_000
_SCREENSHOT_BYTES = 7_000_000
_SCREENSHOTS_PER_READ = 20


async def state_graph(subject: Subject) -> Section | None:
    flow = await Flow.load(subject)
    if not flow.states:
        return None
    # Nearest first, so that the way to a state that is shown leads through states that are.
    clicks = {id: len(flow.route_to(id)) for id in flow.states}
    ids = sorted(flow.states, key=lambda id: (clicks[id], id))[:_MOST_STATES]
    numbers = {id: number for number, id in enumerate(ids)}
    texts = await subject.findings.states(ids, ["text"])
    faulty = {edge["target"] for edge in flow.transitions if edge.get("errors")}

    def describe_state(id: bytes) -> object:
        state, way_in = flow.states[id], flow.reached_by.get(id)
        return {
            "id": id.hex(),
            "url": clip(state["url"]),
            "title": clip(state["title"], 200),
            "text": clip(texts[id]["text"], _LONGEST_TEXT),
            "initial": state["initial"],
            "faulty": id in faulty or bool(state.get("errors")),
            "parent": way_in and numbers[way_in["source"]],
            "action": way_in and clip(describe(way_in)),
            "label": clip(way_in["element"]["text"] if way_in else state["title"], 60),
        }

    states = list(within(_STATE_BYTES, map(describe_state, ids)))
    numbers = {id: numbers[id] for id in ids[: len(states)]}
    between = (
        (numbers[edge["source"]], numbers[edge["target"]], clip(describe(edge), 200))
        for edge in flow.transitions
        if edge["source"] in numbers and edge["target"] in numbers
    )
    edges = list(within(_TRANSITION_BYTES, between))
    screenshots = await _screenshots(subject, list(numbers))
    note = "Select a screen to see it, with the clicks that reach it. Red ones come with an error."
    for shown, total, what in (
        (len(states), len(flow.states), "the nearest {:,} of {:,} states"),
        (len(edges), len(flow.transitions), "{:,} of {:,} transitions"),
        (len(screenshots), len(states), "the screenshots of {:,} of its {:,} states"),
    ):
        if shown < total:
            note += f" The report has room for {what.format(shown, total)}."
    block = {"kind": "states", "title": "State-flow graph", "note": note}
    return Section(
        "Screens", [{**block, "nodes": states, "edges": edges, "screenshots": screenshots}]
    )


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
