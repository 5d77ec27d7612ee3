"""The agent's source, as it is injected before a page's own scripts."""

from functools import cache
from importlib.resources import files

_PARTS = (
    "activity",
    "containment",
    "listeners",
    "screen",
    "candidates",
    "actions",
    "links",
    "api",
)


@cache
def agent_source(*more_parts: str) -> str:
    folder = files(__package__) / "agent"
    parts = ((folder / f"{name}.js").read_text("utf-8") for name in (*_PARTS, *more_parts))
    return "(() => {\n'use strict';\n" + "\n".join(parts) + "\n})();"
