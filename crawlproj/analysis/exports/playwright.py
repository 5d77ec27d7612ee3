"""A pytest file that replays the verified walks of a `states` crawl, as a test for each control.

It is `playwright_template.py`, which is never imported, with the source of the crawler's own rules
in place of their imports and a literal in place of the empty `CRAWL`.
"""

import inspect
import re
from collections.abc import Iterator
from importlib.resources import files

from crawlproj.analysis.exports.rules import without_own_imports, write_rules_source
from crawlproj.analysis.flow import Flow, describe, name_of
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject
from crawlproj.browser import held, sockets, trusted
from crawlproj.browser.chromium import PROGRAMS
from crawlproj.browser.device import CONTEXT_OPTIONS, blink_settings
from crawlproj.browser.injection import agent_source
from crawlproj.browser.relay import PICTURE_KINDS, SENT_KINDS
from crawlproj.config.options import Options
from crawlproj.display.coverage import tests_not_exported
from crawlproj.display.terminal import say
from crawlproj.errors import UsageError
from crawlproj.states.walker import agent_settings
from crawlproj.store.connection import Document
from crawlproj.store.coverage import count_coverage
from crawlproj.store.exploration import read_verified_walks
from crawlproj.store.states import MAX_TEXT
from crawlproj.web import urls

_PLACE = "CRAWL: Data = {}\n"
_ARGUMENTS = {"writes", "permit", "screenshots", "avoid", "ignore"}


async def write(subject: Subject, output: Output, table: str | None) -> int:
    flow = await Flow.load(subject, state_fields=["text"], transition_fields=["blocked"])
    if not flow.transitions:
        raise UsageError(f"{subject.store.name} has no transitions: the states spider finds them")
    walks = await _walks(subject, flow)
    template = (files(__package__) / "playwright_template.py").read_text("utf-8")
    before, after = without_own_imports(template).split(_PLACE)
    file = output.open()
    file.write(f"{before}{_rules()}\n\n".encode())
    file.writelines(f"{line}\n".encode() for line in _literal(subject, flow, walks))
    file.write(after.encode())
    return sum(len(walk["tests"]) for walk in walks)


async def _walks(subject: Subject, flow: Flow) -> list[Document]:
    store, number = subject.store, subject.meta["pass"]
    if not any("screen" in state for state in flow.states.values()):
        say("This crawl is older than verified routes, so some tests may fail: crawl again.")
        return _unverified_walks(flow)
    for line in tests_not_exported(await count_coverage(store, number)):
        say(line)
    known = {edge["_id"] for edge in flow.transitions}
    walks = [
        walk
        for walk in await read_verified_walks(store, number)
        if walk["start"] in flow.states and known.issuperset(walk["transitions"])
    ]
    if not walks:
        raise UsageError(f"{store.name} has no verified route: resume the crawl, and let it end")
    return walks


def _unverified_walks(flow: Flow) -> list[Document]:
    """For a crawl of format 1: each transition that did not crash the page, by a shortest route."""
    walks = []
    for edge in flow.transitions:
        route = [*flow.route_to(edge["source"]), edge]
        start = flow.states[route[0]["source"]]
        if start["initial"] and all(error["kind"] != "crash" for error in edge["errors"]):
            ids = [step["_id"] for step in route]
            beginning = {"url": start["url"], "start": start["_id"], "noise": []}
            walks.append({**beginning, "transitions": ids, "tests": [len(ids) - 1]})
    return walks


def _rules() -> str:
    parts = (urls.host_of, urls.hostname_of, urls.path_and_query, sockets.http_url)
    sources = [*map(inspect.getsource, (*parts, sockets.only_reads))]
    sources += map(inspect.getsource, (held, trusted))
    return "\n\n".join([write_rules_source(), *sources])


def _literal(subject: Subject, flow: Flow, walks: list[Document]) -> Iterator[str]:
    """Nothing of the crawl enters the file but through `repr`, here."""
    used = {id for walk in walks for id in walk["transitions"]}
    edges = {edge["_id"]: edge for edge in flow.transitions if edge["_id"] in used}
    states = {edge[end] for edge in edges.values() for end in ("source", "target")}
    yield "CRAWL: Data = {"
    for name, value in _settings(subject, flow).items():
        yield f"    {name!r}: {value!r},"
    yield "    'states': {"
    for id in sorted(states):
        text = flow.states[id]["text"]
        text += "\u2026" * (len(text) >= MAX_TEXT)
        yield f"        {id.hex()!r}: { {'screen': name_of(flow.states[id]), 'text': text}!r},"
    yield "    },\n    'transitions': {"
    for edge in edges.values():
        yield f"        {_test_id(edge, flow)!r}: {_transition(edge)!r},"
    yield "    },\n    'walks': ["
    for walk in walks:
        fields = {name: walk[name] for name in ("url", "tests", "noise")}
        fields["transitions"] = [_test_id(edges[id], flow) for id in walk["transitions"]]
        yield f"        {fields!r},"
    yield "    ],\n}"


def _settings(subject: Subject, flow: Flow) -> Document:
    given = {name: text for name, text in subject.meta["options"].items() if name in _ARGUMENTS}
    options = Options.parse("states", "states", {**given, "crawl": subject.store.name})
    # The first seed may have redirected.
    origins = sorted({urls.origin_of(s["url"]) for s in flow.states.values() if s["initial"]})
    seed = urls.origin_of(subject.meta["first_seed"])
    return {
        "origin": origins[0] if origins and seed not in origins else seed,
        "origins": sorted({urls.origin_of(state["url"]) for state in flow.states.values()}),
        "writes": options.writes,
        "permit": options.permit and options.permit.pattern,
        "kinds": SENT_KINDS + PICTURE_KINDS * options.screenshots,
        "programs": PROGRAMS,
        "arguments": [blink_settings(images=options.screenshots)],
        "context": CONTEXT_OPTIONS,
        "settings": agent_settings(options, []),
        "agent": agent_source(options),
    }


def _transition(edge: Document) -> Document:
    return {
        "name": describe(edge),
        "source": edge["source"].hex(),
        "target": edge["target"].hex(),
        "steps": edge["steps"],
        "blocked": [request["url"] for request in edge["blocked"] if request["method"] == "GET"],
    }


def _test_id(edge: Document, flow: Flow) -> str:
    screen, control = name_of(flow.states[edge["source"]]), edge["element"]["text"]
    words = re.findall(r"[A-Za-z0-9]+", f"{screen[:30]} {edge['event']} {control[:30]}")
    return "-".join([*words, edge["_id"].hex()[:12]])
