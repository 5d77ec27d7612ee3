"""Puts the report together."""

from base64 import b64encode
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from hashlib import sha256
from importlib.resources import files
from string import Template

from crawlproj.analysis.report import static
from crawlproj.analysis.report.all_pages import all_pages
from crawlproj.analysis.report.blocks import Section, to_json
from crawlproj.analysis.report.corpus import corpus
from crawlproj.analysis.report.coverage import coverage
from crawlproj.analysis.report.link_graph import link_graph
from crawlproj.analysis.report.packing import pack_all
from crawlproj.analysis.report.problems import problems
from crawlproj.analysis.report.sections import overview, pages
from crawlproj.analysis.report.state_graph import state_graph
from crawlproj.analysis.subject import Subject
from crawlproj.store.connection import Document
from crawlproj.web.urls import origin_of

# In the order of the report. One that does not apply to a crawl returns None.
SECTIONS: list[Callable[[Subject], Awaitable[Section | None]]] = [
    coverage,
    corpus,
    problems,
    overview,
    state_graph,
    link_graph,
    pages,
]
_MOST_BYTES = 20_000_000
_SPARE_BYTES = 10_000  # for the names and notes around the packed rows


async def render(subject: Subject) -> bytes:
    meta, summary = subject.meta, (await subject.analysis(with_edges=True)).summary
    sections = [section for build in SECTIONS if (section := await build(subject))]
    started = meta["passes"][-1]["started_at"] if meta["passes"] else datetime.now(UTC)
    data = {
        "origin": origin_of(meta["first_seed"]) if meta.get("first_seed") else "",
        "crawl": subject.store.name,
        "facts": [
            f"Pages: {summary['pages']:,}",
            f"Links between them: {summary['links']:,}",
            f"Pass {meta['pass']}, begun {started:%d %B %Y, %H:%M} UTC ({meta['state']})",
        ],
        "sections": [section._asdict() for section in sections],
    }
    # The tables may take half of the room that the rest leaves. The pages get what remains.
    tables = [block for each in sections for block in each.blocks if block["kind"] == "table"]
    rows = [block.pop("rows") for block in tables]
    room = _MOST_BYTES - _SPARE_BYTES - len(_html(data))
    for block, pack in zip(tables, pack_all(rows, room // 2), strict=True):
        block["packed"] = {"rows": pack.chunks}
        room -= pack.cost
    sections[-1].blocks.insert(0, await all_pages(subject, room))
    return _html(data)


def _html(data: Document) -> bytes:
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
