"""Puts the report together."""

from base64 import b64encode
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from hashlib import sha256
from importlib.resources import files
from string import Template

from crawlproj.analysis.report import static
from crawlproj.analysis.report.blocks import Section, to_json
from crawlproj.analysis.report.corpus import corpus
from crawlproj.analysis.report.link_graph import link_graph
from crawlproj.analysis.report.sections import overview, pages, problems
from crawlproj.analysis.report.state_graph import state_graph
from crawlproj.analysis.subject import Subject
from crawlproj.store.outcomes import why_incomplete
from crawlproj.web.urls import host_of

# In the order of the report. One that does not apply to a crawl returns None.
SECTIONS: list[Callable[[Subject], Awaitable[Section | None]]] = [
    corpus,
    problems,
    overview,
    state_graph,
    link_graph,
    pages,
]


async def render(subject: Subject) -> bytes:
    meta, summary = subject.meta, (await subject.analysis(with_edges=True)).summary
    sections = [section for build in SECTIONS if (section := await build(subject))]
    started = meta["passes"][-1]["started_at"] if meta["passes"] else datetime.now(UTC)
    data = {
        "site": host_of(meta["first_seed"]) if meta.get("first_seed") else subject.store.name,
        "crawl": subject.store.name,
        "facts": [
            f"Pages: {summary['pages']:,}",
            f"Links between them: {summary['links']:,}",
            f"Pass {meta['pass']}, begun {started:%d %B %Y, %H:%M} UTC ({meta['state']})",
            *(f"Incomplete: {reason}" for reason in why_incomplete(meta)),
        ],
        "sections": [section._asdict() for section in sections],
    }
    script = _joined(".js", first="elements.js", last="report.js")
    return (
        Template(_read("report.html"))
        .substitute(
            style=_joined(".css", first="report.css"),
            data=to_json(data),
            script=script,
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )
        .encode()
    )


def _read(name: str) -> str:
    return files(static).joinpath(name).read_text(encoding="utf-8")


def _joined(suffix: str, first: str, last: str = "") -> str:
    """All the static files of a kind, so that a new kind of block only has to add its own."""
    names = [file.name for file in files(static).iterdir() if file.name.endswith(suffix)]
    names.sort(key=lambda name: (name != first, name == last, name))
    return "\n".join(map(_read, names))
