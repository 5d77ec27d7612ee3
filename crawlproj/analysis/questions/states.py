"""Questions about the state-flow graph."""

from crawlproj.analysis.flow import Flow, describe, name_of
from crawlproj.analysis.questions.answer import Answer
from crawlproj.analysis.subject import Subject
from crawlproj.errors import UsageError
from crawlproj.store.connection import Document

START = "start"


async def errors(subject: Subject, *, limit: int) -> Answer:
    """Each error once for a page load or a transition, those with the fewest clicks first."""
    flow = await Flow.load(subject)
    causes: list[tuple[Document, bytes, list[Document]]] = [
        (state, id, [])
        for id, state in flow.states.items()
        if state["initial"] and state.get("errors")
    ]
    causes += [
        (edge, edge["source"], [*flow.route_to(edge["source"]), edge])
        for edge in flow.transitions
        if edge.get("errors")
    ]
    rows = [
        {
            "kind": kind,
            "message": message,
            "url": flow.states[route[0]["source"] if route else state]["url"],
            "clicks": [*map(describe, route)],
            "state": state.hex(),
        }
        for cause, state, route in sorted(causes, key=lambda cause: len(cause[2]))
        for kind, message in dict.fromkeys((e["kind"], e["message"]) for e in cause["errors"])
    ]
    return Answer(("kind", "message", "url", "clicks", "state"), rows[: limit or None], len(rows))


async def screens(subject: Subject, *, limit: int) -> Answer:
    """Each screen with the way to it, the nearest first."""
    if not subject.has_states:
        raise UsageError(f"{subject.store.name} has no screens: the states spider finds them")
    flow = await Flow.load(subject)
    rows = []
    for screen, (state, *variants) in list(flow.screens.items())[: limit or None]:
        route = flow.route_to(state["_id"])
        rows.append(
            {
                "name": name_of(state),
                "url": state["url"],
                "states": 1 + len(variants),
                "start": flow.states[route[0]["source"]]["url"] if route else state["url"],
                "clicks": [*map(describe, route)],
                "state": state["_id"].hex(),
                "screen": screen.hex(),
            }
        )
    columns = ("name", "url", "states", "start", "clicks", "state", "screen")
    return Answer(columns, rows, len(flow.screens), unprinted=("start", "state", "screen"))


async def path_of_states(subject: Subject, source: str, target: str) -> Answer | None:
    last = (await _states_named(subject, target))[0]
    route = await subject.store.state_graph.shortest_path(
        await _states_named(subject, source), last
    )
    if route is None:
        return None
    ids = [*(edge["source"] for edge in route), last]
    states = await subject.findings.states(ids, ("url", "title"))
    actions = [None, *map(describe, route)]
    rows = [
        {**states.get(id, {}), "clicks": clicks, "action": action, "state": id.hex()}
        for clicks, (id, action) in enumerate(zip(ids, actions, strict=True))
    ]
    return Answer(("clicks", "action", "state", "url", "title"), rows, len(rows))


async def _states_named(subject: Subject, name: str) -> list[bytes]:
    if name == START:
        ids = await subject.store.state_graph.initial_states()
    elif len(ids := await subject.findings.states_starting(name)) > 1:
        raise UsageError(f"{name!r} matches several states: give more digits")
    if not ids:
        raise UsageError(f"crawl {subject.store.name} has no state {name!r}")
    return ids
