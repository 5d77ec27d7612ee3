"""A pytest file that replays every transition of a `states` crawl.

It is `playwright_template.py`, which is never imported, with the source of the crawler's own rules
in place of their imports and a literal in place of the empty `CRAWL`.
"""

import inspect
import re
from collections.abc import Iterator
from importlib.resources import files

from crawlproj.analysis.flow import Flow, describe
from crawlproj.analysis.output import Output
from crawlproj.analysis.subject import Subject
from crawlproj.browser import sockets
from crawlproj.browser.chromium import PROGRAMS
from crawlproj.browser.injection import agent_source
from crawlproj.browser.relay import PICTURE_KINDS, SENT_KINDS
from crawlproj.browser.tab import CONTEXT_OPTIONS
from crawlproj.config.options import Options
from crawlproj.errors import UsageError
from crawlproj.store.connection import Document
from crawlproj.store.states import MAX_TEXT
from crawlproj.web import actions, urls, writes

_PLACE = "CRAWL: Data = {}\n"
_OWN_IMPORT = re.compile(r"^from crawlproj\..*\n", re.MULTILINE)


async def write(subject: Subject, output: Output, table: str | None) -> int:
    flow = await Flow.load(subject, state_fields=["text"], transition_fields=["blocked"])
    if not flow.transitions:
        raise UsageError(f"{subject.store.name} has no transitions: the states spider finds them")
    template = (files(__package__) / "playwright_template.py").read_text("utf-8")
    before, after = _OWN_IMPORT.sub("", template).split(_PLACE)
    file = output.open()
    file.write(f"{before}{_rules()}\n\n".encode())
    file.writelines(f"{line}\n".encode() for line in _literal(subject, flow))
    file.write(after.encode())
    return len(flow.transitions)


def _rules() -> str:
    functions = (
        urls.host_of,
        urls.hostname_of,
        urls.path_and_query,
        sockets.http_url,
        sockets.only_reads,
    )
    sources = [*map(inspect.getsource, (actions, writes)), *map(inspect.getsource, functions)]
    return _OWN_IMPORT.sub("", "\n\n".join(sources))


def _literal(subject: Subject, flow: Flow) -> Iterator[str]:
    """Nothing of the crawl enters the file but through `repr`, here."""
    yield "CRAWL: Data = {"
    for name, value in _settings(subject, flow).items():
        yield f"    {name!r}: {value!r},"
    yield "    'states': {"
    for id, state in sorted(flow.states.items()):
        text = state["text"] + "\u2026" * (len(state["text"]) >= MAX_TEXT)
        fields = {"url": state["url"], "text": text}
        yield f"        {id.hex()!r}: {fields!r},"
    yield "    },\n    'transitions': {"
    for edge in flow.transitions:
        yield f"        {_test_id(edge)!r}: {_transition(edge, flow)!r},"
    yield "    },\n}"


def _settings(subject: Subject, flow: Flow) -> Document:
    stored = subject.meta["options"]
    given = {name: stored[name] for name in stored.keys() & {"writes", "permit", "screenshots"}}
    options = Options.parse("states", "states", {**given, "crawl": subject.store.name})
    # The first seed may have redirected.
    origins = sorted({urls.origin_of(s["url"]) for s in flow.states.values() if s["initial"]})
    seed = urls.origin_of(subject.meta["first_seed"])
    return {
        "origin": origins[0] if origins and seed not in origins else seed,
        "writes": options.writes,
        "permit": options.permit and options.permit.pattern,
        "kinds": SENT_KINDS + PICTURE_KINDS * options.screenshots,
        "programs": PROGRAMS,
        "context": CONTEXT_OPTIONS,
        "agent": agent_source("replay"),
    }


def _transition(edge: Document, flow: Flow) -> Document:
    route, skip = flow.route_to(edge["source"]), None
    if any(error["kind"] == "crash" for error in edge["errors"]):
        skip = "this event hung or crashed the page in the crawl"
    elif not route and not flow.states[edge["source"]]["initial"]:
        skip = "the crawl knows no way to this state"
    return {
        "name": describe(edge),
        "source": edge["source"].hex(),
        "target": edge["target"].hex(),
        "steps": edge["steps"],
        "blocked": [request["url"] for request in edge["blocked"] if request["method"] == "GET"],
        "route": [_test_id(step) for step in route],
        "skip": skip,
    }


def _test_id(edge: Document) -> str:
    words = re.findall(r"[A-Za-z0-9]+", f"{edge['event']} {edge['element']['text']}"[:40])
    return "-".join([*words, edge["_id"].hex()[:12]])
